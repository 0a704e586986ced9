#!/usr/bin/env bats
# sbxctl status.

load helpers
load managed/helpers

@test "status succeeds inside a sandbox and fails outside" {
    run S 'sbxctl status'
    assert_success
    assert_output_has "This process is confined"
    run sbxctl status
    assert_status 1
    assert_output_has "This process is not confined"
    assert_output_has "tester, standalone"
    run sbxctl status extra
    assert_status 2
}

@test "no variable changes the answer" {
    S 'env -i /usr/bin/sbxctl status'
    S 'env -0' >"$OUTSIDE/variables"
    mapfile -d '' variables <"$OUTSIDE/variables"
    run env "${variables[@]}" setpriv --no-new-privs sbxctl status
    assert_status 1
    assert_output_has "This process is not confined"
}

@test "inside, status shows the workspace and the policy that is in force" {
    sandbox '{"network": {"allowedDomains": ["ok.test"], "deniedDomains": ["no.test"]},
              "filesystem": {"denyRead": ["~/private"], "allowWrite": ["'"$OUTSIDE"'"]}}'
    run S 'cd / && sbxctl status'
    assert_success
    for line in "workspace: +$REPO" "allowed hosts: +ok.test" "denied hosts: +no.test" \
        "hidden: +~/private" "also writable: +$OUTSIDE"; do
        grep -Eqx "$line" <<<"$output" || fail_last_run "the line <$line>"
    done
}

@test "a long list is cut short, and a path stays text" {
    allow_hosts host{1..20}.test
    mkdir "$HOME/"$'a\e[2Jb' && cd "$HOME/"$'a\e[2Jb'
    run S 'sbxctl status'
    assert_output_has "host6.test and 14 more"
    assert_output_has 'a\x1b[2Jb'
    refute_output_has $'\e'
}

@test "outside, status shows the account's mode and whether the daemon answers" {
    make_account agent
    make_account person
    enroll agent
    enroll --keep-shell person
    run as_account agent sbxctl status
    assert_status 1
    assert_output_has "agent, enrolled with sbxsh as its login shell"
    assert_output_has "sbxpolicyd is not running"

    daemon_start
    run as_account person sbxctl status
    assert_output_has "person, enrolled with its own shell"
    assert_output_has "sbxpolicyd answers"
    run as_account agent sbxsh -c 'sbxctl status'
    assert_success
    assert_output_has "/home/agent/work"

    managed_policy <<<'sandbox = {'
    run as_account agent sbxctl status
    assert_output_has "older policy"
}
