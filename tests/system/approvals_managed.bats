#!/usr/bin/env bats
# Approvals for an enrolled account: an admin answers.

# shellcheck disable=SC2016 # The sandbox expands these.

load helpers
load managed/helpers
load approvals/flows

setup_file() {
    managed_host
    as_root groupadd approvers
    as_root usermod --append --groups approvers agent
    make_account boss --groups approvers
}

setup() {
    managed_setup
    WORKSPACE=/home/agent/work
    PROGRAMS=/run/approver-programs
    at_teardown as_root rm -rf "$PROGRAMS"
}

policy() {
    managed_policy policy.d/test.conf <<<"sandbox = { $1 };"
}

invoke() { A "$@"; }

admin() { as_root "$@"; }

# Prints these fields of each audit record about request $ID.
audited() {
    audit_log | jq --compact-output "select(.id == \"$ID\") | [$1]" | paste -sd ' '
}

@test "a connection waits unresolved for its answer, which counts once" { flow_once; }

@test "every way to connect asks, and a lookup alone does not" { flow_every_way; }

@test "an approval for the session covers one host and port, and ends with it" { flow_session; }

@test "an approval for good is saved, and nothing of its file is lost" {
    flow_always /etc/sbxsh/policy.d/approved.conf
}

@test "a request names the secrets that its host would get" { flow_secrets; }

@test "no answer in time is a no" { flow_timeout; }

@test "denied hosts, reserved addresses and locks are beyond approval" { flow_never_asked; }

@test "a change of policy settles a request, and ends an approved connection" { flow_policy_changes; }

@test "connections share a request, and a session has only so many" { flow_bounds; }

@test "a command runs only on approval, and its text cannot drive a terminal" { flow_command; }

@test "nothing inside a sandbox can answer" { flow_from_inside /run/sbxsh/approvals; }

@test "the approver program allows, denies, or leaves it to a person" { flow_program; }

@test "an approver that fails, hangs or could be changed allows nothing" { flow_broken_program; }

@test "watch puts each request to a person" { flow_watch as_root; }

@test "root and approverGroups answer, and never the account, whatever its groups" {
    policy "$ASK approverGroups = [ \"approvers\" ];"
    start -c 'curl -fsS http://ok.test/'
    asked
    for account in agent plain; do
        assert_equal "$(as_account "$account" sbxctl pending --json)" ""
        not as_account "$account" sbxctl approve "$ID"
        run as_account "$account" python3 "$RAW_ANSWER" /run/sbxsh/approvals/*.0
        assert_failure
        assert_output_has "enrolled account"
    done
    as_account boss sbxctl approve "$ID" --always
    finish
    assert_success
    assert_equal "$(audited '.event, .account, .asks, .verdict, .scope, .by')" \
        '["request","agent","to connect to ok.test:80",null,null,null] ["unauthorized","agent","to connect to ok.test:80",null,null,"agent"] ["unauthorized","agent","to connect to ok.test:80",null,null,"plain"] ["answer","agent","to connect to ok.test:80","approved","always","boss"]'
    not as_account plain sbxctl why connect ok.test:80

    policy "$ASK"
    start -c 'curl -fsS http://inj.test/'
    asked
    not as_account boss sbxctl approve "$ID"
    admin sbxctl approve "$ID"
    wait_for audit_has "\"allowed\",\"rule\":\"request $ID was approved by root"
}

@test "the account's own settings neither start asking nor name an approver" {
    approver <<<'echo allow'
    own="{\"sandbox\": {\"approver\": \"$PROGRAMS/approver\", \"network\": {\"unlisted\": \"ask\"}}}"
    run invoke --settings "$own" -c 'curl -fsS http://ok.test/'
    assert_status 22
    refute_output_has waiting

    policy 'userSettings = "merge";'
    start --settings "$own" -c 'curl -fsS http://ok.test/'
    asked
    assert_has "$(<"$STARTED")" "only managed policy may set it for an enrolled account"
    waiting 1
    assert_heard_nothing ok.test
}

@test "--allow-host gives hosts to one command, on approval" {
    start --allow-host ok.test --allow-host '*.ok.test' -c 'touch ran; curl -fsS http://ok.test/ http://sub.ok.test/
        until [ -e done ]; do sleep 0.05; done'
    asked
    assert_equal "$(request '[.kind, .hosts]')" '["hosts",["ok.test","*.ok.test"]]'
    refute_exists "$WORKSPACE/ran"
    admin sbxctl approve "$ID"
    wait_for grep -q "hello from sub.ok.test" "$STARTED"
    not invoke -c 'curl -fsS http://ok.test/'
    invoke -c 'touch done'
    finish
    assert_success
    refute_output_has ignored
    assert_equal "$(as_root find /run/sbxsh/approvals -name 'hosts-*')" ""

    background H "sbxsh --allow-host ok.test -c 'touch work/again'" &>"$STARTED"
    asked
    admin sbxctl deny "$ID"
    finish
    assert_status 126
    refute_exists "$WORKSPACE/again"
    assert_equal "$(audited '.text, .verdict')" '["touch work/again",null] [null,"denied"]'
}

@test "--allow-host asks nothing where policy has settled it" {
    policy 'network = { allowedDomains = [ "ok.test" ]; deniedDomains = [ "no.test" ]; };'
    assert_equal "$(invoke --allow-host ok.test:80 -c 'curl -fsS http://ok.test/' 2>&1)" "hello from ok.test"
    run invoke --allow-host no.test -c true
    assert_status 126
    assert_output_has "which no approval lifts"

    policy 'network = { allowManagedDomainsOnly = true; };'
    run invoke --allow-host inj.test -c 'curl -fsS http://inj.test/'
    assert_status 22
    refute_output_has waiting
}

@test "a request goes when its caller does, and the log says so" {
    policy 'autoAllowBashIfSandboxed = false;'
    STARTED=$TEST_FOLDER/said
    background as_account agent sh -c 'echo $$ >work/pid; exec sbxsh -c "touch work/ran"' 2>"$STARTED"
    asked
    as_root kill "$(<"$WORKSPACE/pid")"
    wait_for audit_has "\"$ID\".*\"withdrawn\""
    waiting 0
    refute_exists "$WORKSPACE/ran"
}

@test "the walk-through in the manual is what happens" {
    sudo() { as_root "$@"; }
    page=$(sed -n '/^```console/,/^```$/{/^```/!p}' /usr/share/doc/sbxsh/reference/approvals.md)
    STARTED=$TEST_FOLDER/said
    ID=3fa85c01
    as_root mkdir -p /etc/sbxsh/policy.d
    while read -r -u 4 line; do
        echo "\$ $line"
        if [[ $line == *'&' ]]; then
            eval "background ${line%&}" &>"$STARTED"
            asked
            head -1 "$STARTED"
        elif [[ $line == wait ]]; then
            finish
            tail -n +2 "$STARTED"
        else
            eval "${line//3fa85c01/$ID}" 2>&1 || true
        fi
    done 4< <(sed -n 's/^\$ //p' <<<"$page") >"$TEST_FOLDER/shown"
    diff - <(sed -E "s/$ID/3fa85c01/g; s/machine  .*/machine  build-7/; s/[0-9T:-]{19}Z/2026-03-02T10:15:42Z/" "$TEST_FOLDER/shown") <<<"$page"
}

@test "a protected write waits for an admin, who sees its diff" {
    policy 'filesystem = { protectedWrites = "ask"; allowWrite = [ "/var/tmp/shared" ]; };'
    as_root install -d -o agent /var/tmp/shared /var/tmp/shared/.vscode
    at_teardown as_root rm -rf /var/tmp/shared
    start -c 'echo new >/var/tmp/shared/.vscode/a'
    asked
    assert_equal "$(request '[.kind, .path]')" '["write","/var/tmp/shared/.vscode/a"]'
    assert_has "$(admin sbxctl pending)" "| +new"
    admin sbxctl approve "$ID"
    finish
    assert_status 0
    assert_file /var/tmp/shared/.vscode/a new
    assert_equal "$(audited '.event, .verdict')" '["request",null] ["answer","approved"]'
}
