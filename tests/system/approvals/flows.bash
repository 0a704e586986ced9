# Approvals as they go in both modes. The test file defines:
#
#   policy SETTINGS     makes these, in libconfig syntax, the body of the policy's `sandbox`
#   invoke ARG...       sbxsh ARG..., in $WORKSPACE
#   admin COMMAND...    runs it as one who may answer
#   $PROGRAMS           a folder for approver programs, which `admin` can write

# shellcheck disable=SC2154,SC2016 # `run` sets status and output; the sandbox expands commands.

ASK='network = { unlisted = "ask"; };'
RAW_ANSWER=$CHECKOUT/tests/system/approvals/answer.py

# Starts sbxsh ARG...; `finish` then sets status and output, as `run` does.
start() {
    STARTED=$(mktemp "$TEST_FOLDER/output.XXXXXX")
    background invoke "$@" >"$STARTED" 2>&1
}

finish() {
    status=0
    wait "$PID" || status=$?
    output=$(<"$STARTED")
}

waiting() {
    [[ $(admin sbxctl pending --json | wc -l) == "$1" ]]
}

# Waits until the started command has been told of its Nth request, and sets $ID.
asked() {
    wait_for told "${1:-1}" || fail "it said:" "$(<"$STARTED")"
}

told() {
    ID=$(sed -n 's/.*run: sbxctl approve \([0-9a-f]*\)$/\1/p' "$STARTED" | uniq | sed -n "$1p")
    [[ $ID ]]
}

request() {
    admin sbxctl pending --json | jq --compact-output "select(.id == \"$ID\") | $1"
}

# Makes stdin the body of a script, and sets $APPROVER to the setting that names it.
approver() {
    { echo '#!/bin/sh' && cat; } | admin install -D /dev/stdin "$PROGRAMS/approver"
    APPROVER="approver = \"$PROGRAMS/approver\";"
}

flow_once() {
    policy "$ASK"
    start -c 'curl -fsS https://ok.test/; curl -fsS https://ok.test/'
    asked
    assert_has "$(<"$STARTED")" "sbxsh: waiting up to 60 s for approval to connect to ok.test:443"
    assert_equal "$(request '[.kind, .host, .port]')" '["connection","ok.test",443]'
    refute_looked_up ok.test
    admin sbxctl approve "$ID"
    not admin sbxctl approve "$ID"
    asked 2
    forget_logs
    admin sbxctl deny "$ID"
    finish
    assert_status 22
    assert_output_has "hello from ok.test"
    assert_output_has "blocked ok.test:443: not in network.allowedDomains, and request $ID was denied by"
    assert_heard_nothing ok.test
    waiting 0
}

flow_every_way() {
    policy "$ASK"
    local ways=('curl -fsS http://ok.test/' 'curl -fsS --noproxy "*" https://ok.test/'
        'curl -fsS --noproxy "*" http://ok.test/' 'head -1 </dev/tcp/ok.test/7'
        'curl -fsS --proxy "socks5h://localhost:1080" http://ok.test/')
    start -c "getent hosts no.test >/dev/null && $(printf '%s && ' "${ways[@]}") true"
    for index in "${!ways[@]}"; do
        asked $((index + 1))
        refute_looked_up ok.test
        admin sbxctl approve "$ID" --once
        ((index + 1 == ${#ways[@]})) || asked $((index + 2))
        forget_logs
    done
    finish
    assert_success
    assert_equal "$(grep -c 'hello from ok.test' <<<"$output")" "${#ways[@]}"
    refute_output_has no.test
}

flow_session() {
    policy "$ASK"
    start -c 'curl -fsS http://ok.test/ && curl -fsS http://ok.test/ && curl -fsS http://ok.test:8080/'
    asked
    admin sbxctl approve --session "$ID"
    asked 2
    assert_equal "$(request .port)" 8080
    admin sbxctl deny "$ID"
    finish
    # An agent thinks between its commands, and its session has no process meanwhile.
    sleep 2
    assert_equal "$(invoke -c 'curl -fsS http://ok.test/')" "hello from ok.test"
    end_sessions
    wait_for waiting 0

    start -c 'curl -fsS http://ok.test/'
    asked
}

# Takes the file that approvals are saved in.
flow_always() {
    policy "$ASK"
    start -c 'echo kept >/tmp/note; curl -fsS http://ok.test/ http://inj.test/'
    asked
    assert_has "$(admin sbxctl approve "$ID" --always)" "saved in $1"
    asked 2
    admin sed -i '$a# my own remark' "$1"
    before=$(<"$1")
    admin sbxctl approve "$ID" --always
    finish
    assert_success
    assert_equal "$(diff <(echo "$before") "$1" | grep -c '^<')" 0
    end_sessions
    assert_equal "$(invoke -c 'cat /tmp/note; curl -fsS http://ok.test/ http://inj.test/' 2>&1)" \
        $'kept\nhello from ok.test\nhello from inj.test'

    start -c 'curl -fsS http://no.test/'
    asked
    echo '# emptied' | admin tee "$1"
    run admin sbxctl approve "$ID" --always
    assert_status 1
    assert_output_has "$1 has lost its"
    assert_file "$1" '# emptied'
    admin sbxctl approve "$ID"
    finish
    assert_success
}

flow_secrets() {
    policy 'network = { unlisted = "ask"; tlsTerminate = {}; }; credentials = { envVars = (
        { name = "ANYWHERE"; mode = "mask"; },
        { name = "HERE"; mode = "mask"; injectHosts = [ "*.ok.test" ]; },
        { name = "ELSEWHERE"; mode = "mask"; injectHosts = [ "inj.test" ]; } ); };'
    start -c 'curl -fsS https://sub.ok.test/'
    asked
    assert_equal "$(request '.secrets | sort')" '["ANYWHERE","HERE"]'
    assert_has "$(admin sbxctl pending)" "secrets  it can then be sent "
}

flow_timeout() {
    policy "$ASK approvalTimeout = 1; commands = { ask = [ \"touch *\" ]; };"
    start -c 'curl -fsS http://ok.test/'
    run invoke -c 'touch ran'
    assert_status 126
    assert_output_has "got no answer in 1 s (approvalTimeout)"
    refute_exists "$WORKSPACE/ran"
    finish
    assert_status 22
    assert_output_has "got no answer in 1 s (approvalTimeout)"
    refute_looked_up ok.test
    asked
    not admin sbxctl approve "$ID"
}

flow_never_asked() {
    policy 'network = { unlisted = "ask"; deniedDomains = [ "no.test" ]; };'
    run invoke -c 'curl -fsS http://no.test/; getent hosts no.test; curl -fsS --noproxy "" http://localhost:81/'
    assert_output_has 'blocked no.test:80: network.deniedDomains'
    assert_output_has 'blocked localhost:81'
    refute_output_has waiting

    start -c 'curl -fsS http://self.test/'
    asked
    admin sbxctl approve "$ID"
    finish
    assert_output_has "blocked self.test:80: it resolves to $HOST_IPV4"

    for lock in strictAllowlist allowManagedDomainsOnly; do
        managed_policy policy.d/lock.conf <<<"sandbox = { network = { $lock = true; }; };"
        run invoke -c 'curl -fsS http://ok.test/; getent hosts ok.test'
        assert_failure
        assert_output_has 'blocked ok.test:80: not in network.allowedDomains;'
        refute_output_has waiting
    done
    refute_looked_up ok.test
}

flow_policy_changes() {
    policy "$ASK"
    start -c 'curl -fsS http://ok.test/; exec 3</dev/tcp/inj.test/7; cat <&3'
    asked
    policy 'network = { unlisted = "ask"; allowedDomains = [ "ok.test" ]; };'
    invoke -c true
    asked 2
    wait_for waiting 1
    admin sbxctl approve "$ID"
    wait_for grep -q "hello from inj.test" "$STARTED"
    policy 'network = { unlisted = "ask"; deniedDomains = [ "inj.test" ]; };'
    invoke -c true
    finish
    assert_output_has "hello from ok.test"
    assert_output_has "blocked inj.test:7: network.deniedDomains"
}

flow_bounds() {
    policy "$ASK"
    start -c 'curl -fsS --parallel --parallel-immediate "http://ok.test/?[1-20]"'
    asked
    waiting 1
    admin sbxctl approve "$ID" --session
    finish
    assert_equal "$(grep -o 'hello from ok.test' <<<"$output" | wc -l)" 20

    start -c 'curl -fsS --parallel --parallel-immediate "http://host[1-20].test/"'
    wait_for grep -q "too many others wait for an approval" "$STARTED"
    wait_for waiting 16
    end_sessions
    wait_for waiting 0
}

flow_command() {
    policy 'allowUnsandboxedCommands = true; commands = { ask = [ "touch *" ]; };'
    start -c $'touch ran # \e[2J\r\nall is well \xe2\x80\xae\xc2\x9b\xff\xe2\x80\x8f\xf3\xa0\x81\x81'
    asked
    assert_equal "$(request '[.kind, .directory]')" "[\"command\",\"$WORKSPACE\"]"
    run admin sbxctl pending
    assert_output_has 'touch ran # \x1b[2J\x0d\x0aall is well \xe2\x80\xae\xc2\x9b\xff'
    assert_output_has '"touch *" in commands.ask'
    not grep -P '[^ -~]' <<<"$output$(admin sbxctl pending --json)"
    run admin sbxctl approve "$ID" --always
    assert_output_has "only once"
    admin sbxctl deny "$ID"
    finish
    assert_status 126
    refute_exists "$WORKSPACE/ran"

    start -c 'touch ran'
    asked
    admin sbxctl approve "$ID"
    finish
    assert_success
    assert_exists "$WORKSPACE/ran"

    start --unsandboxed -c 'curl -fsS http://no.test/; exit 3'
    asked
    assert_equal "$(request .kind)" '"unsandboxed"'
    assert_heard_nothing no.test
    admin sbxctl approve "$ID"
    finish
    assert_status 3
    assert_output_has "hello from no.test"
}

# Takes the folder of the requests' sockets.
flow_from_inside() {
    policy "$ASK"
    start -c 'curl -fsS http://ok.test/'
    asked
    socket=$(echo "$1"/*.0)
    for command in pending "approve $ID" "deny $ID" watch; do
        run invoke -c "sbxctl $command"
        assert_status 1
        assert_output_has "from inside a sandbox"
    done
    run invoke -c "python3 $RAW_ANSWER $socket"
    assert_output_has FileNotFoundError
    run admin unshare --user --map-current-user python3 "$RAW_ANSWER" "$socket"
    assert_failure
    assert_output_has sandbox
    waiting 1
    admin python3 "$RAW_ANSWER" "$socket"
    finish
    assert_success
}

flow_program() {
    approver <<EOF
tee -a $PROGRAMS/heard | jq -r '{"ok.test": "allow", "inj.test": "allow session", "no.test": "deny"}[.host // ""] // "ask"'
EOF
    policy "$ASK $APPROVER commands = { ask = [ \"touch *\" ]; };"
    run invoke -c 'for host in ok ok inj inj no; do curl -fsS http://$host.test/; done'
    assert_equal "$(grep -c "^hello from" <<<"$output")" 4
    assert_output_has "was denied by $PROGRAMS/approver"
    assert_equal "$(admin jq -r .host "$PROGRAMS/heard" | xargs)" "ok.test ok.test inj.test no.test"
    assert_heard_nothing no.test

    start -c 'touch ran'
    asked
    admin sbxctl approve "$ID"
    finish
    assert_success
}

flow_broken_program() {
    local cases=(
        'echo allowed' 'did not answer allow, deny or ask'
        'printf "allow\ndeny\n"' 'did not answer allow, deny or ask'
        'printf "allow%99s" no' 'did not answer allow, deny or ask'
        'true' 'did not answer allow, deny or ask'
        'echo allow; exit 1' 'exited with status 1'
        'echo allow; kill -KILL $$' 'killed by signal 9'
    )
    approver <<<'echo allow'
    policy "$APPROVER autoAllowBashIfSandboxed = false;"
    invoke -c true
    set -- "${cases[@]}"
    while (($#)); do
        approver <<<"$1"
        run invoke -c 'touch ran'
        assert_status 126
        assert_output_has "$2"
        shift 2
    done

    approver <<<'echo allow'
    admin chmod o+w "$PROGRAMS"
    run invoke -c 'touch ran'
    assert_output_has "others can change $PROGRAMS"
    admin chmod o-w "$PROGRAMS"

    approver <<<"echo allow; sleep 600 & echo \$! >$PROGRAMS/pid; wait"
    policy "$APPROVER autoAllowBashIfSandboxed = false; approvalTimeout = 1;"
    run invoke -c 'touch ran'
    assert_output_has "got no answer in 1 s"
    wait_for gone "$(admin cat "$PROGRAMS/pid")"

    admin rm "$PROGRAMS/approver"
    run invoke -c 'touch ran'
    assert_output_has "No such file or directory"
    refute_exists "$WORKSPACE/ran"
}

# Takes the words that run a program as one who may answer.
flow_watch() {
    policy "$ASK"
    terminal_start "$@" sbxctl watch
    terminal_wait "Waiting for requests"
    start -c 'curl -fsS http://ok.test/ http://ok.test/; curl -fsS http://no.test/'
    asked
    terminal_wait "$ID: allow it?"
    terminal_type maybe
    wait_for prompted 2
    waiting 1
    terminal_type s
    asked 2
    terminal_wait "$ID: allow it?"
    terminal_type n
    finish
    assert_equal "$(grep -c "^hello from ok.test" <<<"$output")" 2
    assert_output_has "request $ID was denied"
    assert_has "$(terminal_screen)" "asks to connect to no.test:80"
}

prompted() {
    [[ $(terminal_screen | grep -c "$ID: allow it?") == "$1" ]]
}
