#!/usr/bin/env bats
# Credentials that are kept from a command.
# shellcheck disable=SC2088 # "~" is expanded inside the sandbox.

load helpers

@test "well-known credential files are hidden unless credentials.defaults is false" {
    for name in .ssh/id_ed25519 .aws/credentials .netrc .npmrc .config/gh/hosts.yml \
        .docker/config.json .claude/.credentials.json; do
        install -D /dev/stdin "$HOME/$name" <<<SECRET
    done
    search='grep -rl SECRET ~ 2>/dev/null | wc -l'
    assert_equal "$(S "$search")" 0
    sandbox '{"credentials": {"defaults": false}}'
    assert_equal "$(S "$search")" 7
}

@test "the account's credentials stay hidden when HOME points elsewhere" {
    own=$(getent passwd "$TEST_USER" | cut -d : -f 6)/.pgpass
    echo SECRET >"$own"
    at_teardown rm "$own"
    assert_equal "$(S 'cat $0; echo ran' "$own")" ran
    sandbox '{"credentials": {"defaults": false}}'
    assert_equal "$(S 'cat $0' "$own")" SECRET
}

@test "allowRead overrides the built-in list, but not a deny entry" {
    mkdir "$HOME/.ssh" && echo known >"$HOME/.ssh/known_hosts" && echo SECRET >"$HOME/.ssh/id"
    sandbox '{"filesystem": {"allowRead": ["~", "~/.ssh/known_hosts"]}}'
    assert_equal "$(S 'cat ~/.ssh/*')" known
    sandbox '{"filesystem": {"allowRead": ["~/.ssh", "~/.ssh/id"]},
        "credentials": {"files": [{"path": "~/.ssh", "mode": "deny"}]}}'
    run S 'cat ~/.ssh/id'
    assert_ran_and_failed
    refute_output_has SECRET
}

@test "well-known, denied and scrubbed variables are gone, and others stay" {
    export GITHUB_TOKEN=SECRET DENIED=SECRET MY_CORP_KEY=SECRET PLAIN=$'two\nlines'
    sandbox '{"credentials": {"defaults": false}}'
    assert_equal "$(S 'env | grep -c =SECRET')" 3
    sandbox '{"credentials": {"envVars": [{"name": "DENIED", "mode": "deny"}], "scrub": ["MY_*_KEY"]}}'
    run S 'env; cat /proc/*/environ'
    refute_output_has SECRET
    assert_equal "$(S 'echo "$PLAIN"')" "$PLAIN"
}

@test "the keeper, which has the caller's environment and the host's files, cannot be looked into" {
    S 'cat /proc/$$/environ >/dev/null && ls /proc/$$/fd/ /proc/$$/root/ >/dev/null'
    for attempt in 'cat /proc/1/environ' 'cat /proc/1/maps' 'ls /proc/1/fd/' 'ls /proc/1/root/' \
        'ls /proc/1/cwd/' 'strace -p 1'; do
        run S "$attempt"
        assert_ran_and_failed
    done
}
