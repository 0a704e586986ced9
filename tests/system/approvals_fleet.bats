#!/usr/bin/env bats
# Approvals across a fleet: who and where, for a time, and by a program that is not root.

# shellcheck disable=SC2016,SC2154 # The sandbox expands these, and flows.bash sets the variables.

load helpers
load managed/helpers
load approvals/flows

setup_file() {
    as_root groupadd approvers
    make_account agent
    make_account other
    make_account boss --groups approvers
    make_account notifier
    enroll agent
    enroll other
    daemon_start
}

setup() {
    common_setup
    PROGRAMS=/run/approver-programs
    at_teardown as_root rm -rf "$PROGRAMS"
    at_teardown as_root find /run/sbxsh -name 'timed-*' -delete
}

policy() { managed_policy <<<"sandbox = { $1 };"; }
invoke() { A "$@"; }
admin() { as_root "$@"; }

@test "an approval names the machine and the person behind sudo, whom only root can name" {
    policy "$ASK approverGroups = [ \"approvers\" ];"
    start -c 'curl -fsS http://ok.test/ http://inj.test/ http://no.test/'
    asked
    assert_equal "$(request .machine)" "\"$(uname -n)\""
    assert_has "$(admin env SUDO_USER=ann sbxctl approve "$ID" --always)" "approved by ann"
    assert_has "$(</etc/sbxsh/policy.d/approved.conf)" ", by ann"
    asked 2
    wait_for eval '[[ $(echo /run/sbxsh/approvals/*.*) != *" "* ]]'
    as_account boss python3 "$RAW_ANSWER" /run/sbxsh/approvals/*.* ann
    asked 3
    as_account boss sbxctl deny "$ID"
    finish
    assert_equal "$(events answer '[.by, .machine]' | tail -3 | uniq | xargs)" "[ann,$(uname -n)] [boss,$(uname -n)]"
    assert_equal "$(events admin '[.action, .by]' | tail -3 | xargs)" "[approve,ann] [approve,boss] [deny,boss]"
}

@test "an approval for a time outlasts its session, and covers one account, host and port" {
    policy "$ASK approvalTimeout = 20;"
    start -c 'curl -fsS http://ok.test/'
    asked
    for time in 0 31d soon; do
        run admin sbxctl approve "$ID" --for $time
        assert_status 2
    done
    assert_has "$(admin sbxctl approve "$ID" --for 1h)" "approved by root until 20"
    finish
    end_sessions
    assert_equal "$(invoke -c 'curl -fsS http://ok.test/' 2>&1)" "hello from ok.test"

    policy "$ASK approvalTimeout = 1;"
    not invoke -c 'curl -fsS http://ok.test:8080/'
    not as_account other sbxsh -c 'curl -fsS http://ok.test/'
    policy 'network = { unlisted = "ask"; deniedDomains = [ "ok.test" ]; };'
    not invoke -c 'curl -fsS http://ok.test/'
}

@test "when the time is up its connections end, and the next one asks again" {
    policy "$ASK"
    start -c 'cat </dev/tcp/ok.test/7; head -1 </dev/tcp/ok.test/7'
    asked
    admin sbxctl approve "$ID" --for 2s
    asked 2
    assert_has "$(<"$STARTED")" "hello from ok.test"
    assert_has "$(<"$STARTED")" "its approval has run out"
}

@test "the approver runs as approverUser, which cannot be an enrolled or unknown account" {
    approver <<<'[ "$(id -un) $(id -Gn)" = "notifier notifier" ] && echo allow >/dev/stdout || echo deny'
    policy "$ASK $APPROVER"
    not invoke -c 'curl -fsS http://ok.test/'
    policy "$ASK $APPROVER approverUser = \"notifier\";"
    invoke -c 'curl -fsS http://ok.test/'
    approver <<<'echo allow'
    for name in other sbxproxy absent; do
        policy "$ASK $APPROVER approverUser = \"$name\";"
        run invoke -c 'curl -fsS http://no.test/'
        assert_output_has "approverUser \"$name\""
    done
    assert_heard_nothing no.test
}

@test "the example posts a request to a webhook as plain text, and leaves the answer to a person" {
    background python3 "$CHECKOUT/tests/system/approvals/webhook.py" 8099 >"$OUTSIDE/posted"
    wait_for grep -q listening "$OUTSIDE/posted"
    as_root install -D -m 600 -o notifier /dev/stdin /etc/sbxsh/webhook.curlrc <<<'url = "http://127.0.0.1:8099/hook"'
    policy 'commands = { ask = [ "echo *" ]; }; approverUser = "notifier";
        approver = "/usr/share/sbxsh/approver-webhook";'
    start -c 'echo "<!channel> `true`"'
    asked
    wait_for grep -q "sbxctl approve $ID" "$OUTSIDE/posted"
    assert_has "$(tail -1 "$OUTSIDE/posted" | jq -r .text)" \
        "agent on $(uname -n) asks "'`to run a command`: `echo "&lt;!channel&gt;  true "`'
    admin sbxctl approve "$ID"
    finish
    assert_success
}
