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

@test "a variable whose name says secret is gone, unless credentials.pass spares it" {
    export MY_API_TOKEN=SECRET TEST_DB_PASSWORD=spared REMOTE=postgres://app:SECRET@db.test/app
    export LOCAL=postgres://app:dev@localhost/app MAX_TOKENS=9
    assert_equal "$(S 'echo "$MY_API_TOKEN|$TEST_DB_PASSWORD|$REMOTE|$LOCAL|$MAX_TOKENS"')" "|||$LOCAL|9"
    sandbox '{"credentials": {"pass": ["TEST_*"]}}'
    assert_equal "$(S 'echo "$MY_API_TOKEN|$TEST_DB_PASSWORD"')" "|spared"
}

@test "a failing command that names a removed variable is told of credentials.pass, and no other is" {
    export MY_API_TOKEN=SECRET
    run S 'test -n "$MY_API_TOKEN"'
    assert_output_has "sbxsh: MY_API_TOKEN is unset here"
    assert_output_has credentials.pass
    refute_output_has SECRET
    for command in false ': $MY_API_TOKEN' 'MY_API_TOKEN=x false' 'test "$MY_API_TOKEN_2$UNSET_TOKEN"'; do
        run S "$command"
        assert_output ""
    done

    echo 'import os; os.environ["MY_API_TOKEN"]' >app.py
    not S 'python3 app.py' 2>"$OUTSIDE/errors"
    assert_has "$(<"$OUTSIDE/errors")" credentials.pass

    sandbox '{"credentials": {"scrub": ["MY_*"]}}'
    run S 'test -n "$MY_API_TOKEN"'
    assert_output_has "MY_API_TOKEN is unset here, as the policy denies it"
    refute_output_has credentials.pass
}

@test "init, which has the caller's environment and the host's files, cannot be looked into" {
    S 'cat /proc/$$/environ >/dev/null && ls /proc/$$/fd/ /proc/$$/root/ >/dev/null'
    for attempt in 'cat /proc/1/environ' 'cat /proc/1/maps' 'ls /proc/1/fd/' 'ls /proc/1/root/' \
        'ls /proc/1/cwd/' 'strace -p 1'; do
        run S "$attempt"
        assert_ran_and_failed
    done
}
