#!/usr/bin/env bats

load helpers
load guide/helpers

blur() {
    sed -E "s|$HOME/|/home/ann/|g; s/ $TEST_USER / ann /; s/\b[0-9a-f]{12}\b/ID/g
        s/[0-9]{4}-[0-9]{2}-[0-9]{2}/DAY/; s/[0-9]{2}:[0-9]{2}:[0-9]{2}/TIME/; s/ +/ /g" "$@"
}

@test "the README's transcript shows what happens" {
    replay "$CHECKOUT/README.md" >"$OUTSIDE/shown"
    diff -u <(blur "$CHECKOUT/README.md") <(blur "$OUTSIDE/shown") || fail "$(head -n 30 "$OUTSIDE/shown")"
    git diff --quiet HEAD
}
