#!/usr/bin/env bats
# Approvals, standalone: the user answers from outside.

load helpers
load approvals/flows

setup() {
    common_setup
    WORKSPACE=$REPO
    PROGRAMS=$OUTSIDE/programs
}

policy() {
    install -D -m 644 /dev/stdin "$HOME/.config/sbxsh/policy.conf" <<<"sandbox = { $1 };"
}

invoke() { sbxsh "$@"; }

admin() { "$@"; }

@test "a connection waits unresolved for its answer, which counts once" { flow_once; }

@test "every way to connect asks, and a lookup alone does not" { flow_every_way; }

@test "an approval for the session covers one host and port, and ends with it" { flow_session; }

@test "an approval for good is saved, and nothing of its file is lost" {
    flow_always "$HOME/.config/sbxsh/approved.conf"
}

@test "a request names the secrets that its host would get" { flow_secrets; }

@test "no answer in time is a no" { flow_timeout; }

@test "denied hosts, reserved addresses and locks are beyond approval" { flow_never_asked; }

@test "a change of policy settles a request, and ends an approved connection" { flow_policy_changes; }

@test "connections share a request, and a session has only so many" { flow_bounds; }

@test "a command runs only on approval, and its text cannot drive a terminal" { flow_command; }

@test "nothing inside a sandbox can answer" { flow_from_inside "/tmp/sbxsh-$UID/approvals"; }

@test "the approver program allows, denies, or leaves it to a person" { flow_program; }

@test "an approver that fails, hangs or could be changed allows nothing" { flow_broken_program; }

@test "watch puts each request to a person" { flow_watch; }

@test "watch with no terminal prints a request, which goes when its caller does" {
    sandbox '{"autoAllowBashIfSandboxed": false}'
    background sbxctl watch </dev/null >"$OUTSIDE/watched"
    background S 'touch ran'
    wait_for grep -q "command  touch ran" "$OUTSIDE/watched"
    kill -KILL "$PID"
    wait_for waiting 0
    refute_exists ran
}

@test "an account has only so many requests" {
    sandbox '{"autoAllowBashIfSandboxed": false}'
    for _ in {1..32}; do
        background S true 2>/dev/null
    done
    wait_for waiting 32
    run S true
    assert_status 126
    assert_output_has "32 others of this account wait already"
}

@test "a sandbox cannot change an approver in its workspace, nor a project name one" {
    PROGRAMS=$REPO/tools
    approver <<<'echo deny'
    S 'echo >>tools/approver'
    policy "$ASK $APPROVER"
    not S 'echo "echo allow" >tools/approver'
    not S 'mv tools other'

    policy "$ASK"
    end_sessions
    approver <<<'echo allow'
    mkdir -p .claude
    echo "{\"sandbox\": {\"approver\": \"$PROGRAMS/approver\"}}" >.claude/settings.json
    start -c 'curl -fsS http://ok.test/'
    asked
}

@test "an approved host is still held to its request rules" {
    approver <<<'echo allow'
    policy "$APPROVER"' network = { unlisted = "ask"; requests = ( { host = "ok.test"; deny = [ "GET /headers" ]; } ); };'
    assert_equal "$(S 'curl -fsS https://ok.test/')" "hello from ok.test"
    not S 'curl -fsS https://ok.test/headers'
    refute_has "$(server_log ok.test)" /headers
}

@test "the example approver sorts requests as it says" {
    example() { /usr/share/sbxsh/approver-example <<<"$1"; }
    assert_equal "$(example '{"kind": "connection", "host": "docs.rs", "port": 443}')" "allow session"
    assert_equal "$(example '{"kind": "connection", "host": "docs.rs", "port": 22}')" ask
    assert_equal "$(example '{"kind": "connection", "host": "docs.rs", "port": 443, "secrets": ["A"]}')" ask
    assert_equal "$(example '{"kind": "command"}')" ask
    policy "$ASK approver = \"/usr/share/sbxsh/approver-example\";"
    run S "curl -fsS http://$(address_of ok.test)/"
    assert_output_has "was denied by /usr/share/sbxsh/approver-example"
}

@test "root calls nothing in a folder of its name that another user has made" {
    as_root rm -rf /tmp/sbxsh-0
    mkdir -p /tmp/sbxsh-0/approvals
    at_teardown as_root rm -r /tmp/sbxsh-0
    touch /tmp/sbxsh-0/approvals/0.0
    run as_root strace -qq -e trace=connect sbxctl pending
    refute_output_has approvals/0.0
    as_root chown root /tmp/sbxsh-0
    run as_root strace -qq -e trace=connect sbxctl pending
    assert_output_has approvals/0.0
}
