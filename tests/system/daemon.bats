#!/usr/bin/env bats
# sbxpolicyd, and the shell of an enrolled account.

load helpers
load managed/helpers

setup_file() {
    make_account agent
    make_account other
    enroll agent
    enroll other
    daemon_start
}

setup() {
    common_setup
    default_policy
    as_root find /home/agent/work -mindepth 1 -delete
}

caller() {
    as_account "$1" python3 "$CHECKOUT/tests/system/daemon/caller.py" "${@:2}"
}

allow() {
    managed_policy policy.d/hosts.conf <<<"sandbox = { network = { allowedDomains = [ $1 ]; }; };"
}

# For a test that stops the file's daemon.
restart_afterwards() {
    daemon_stop "$@"
    at_teardown sbxpolicyd_again
}

sbxpolicyd_again() {
    as_root sbxpolicyd 3>&-
    # It has written its pid by the time that it answers.
    caller agent say 2,1 >/dev/null
    as_root cat /run/sbxsh/lock >"$MANAGED_STATE/daemon.pid"
}

@test "an enrolled account writes its workspace, and no flag or variable widens that" {
    A -c 'touch made'
    allow '"ok.test"'
    as_account agent mkdir -p other
    run as_account agent env HOME=/home/agent/other SBXSH_WORKSPACE=/home/agent/other \
        sbxsh --add-dir other \
        --settings '{"sandbox": {"enabled": false, "filesystem": {"allowWrite": ["/home/agent"]},
            "network": {"allowedDomains": ["no.test"]}}}' \
        -c 'touch other/a a; curl -fsS http://ok.test/ http://no.test/'
    assert_output_has "hello from ok.test"
    assert_heard_nothing no.test
    assert_equal "$(as_root find /home/agent -name sbxsh-home -prune -o \( -name a -o -name made \) -print)" /home/agent/work/made
}

@test "a shell with no command starts in the workspace, and -c keeps the caller's folder" {
    assert_equal "$(as_account agent sbxsh <<<'echo $PWD $(pwd -P)')" "/home/agent/work /home/agent/work"
    assert_equal "$(as_account agent sbxsh -c pwd)" /home/agent
    A -c 'mkdir sub'
    assert_equal "$(as_account agent env --chdir work/sub sbxsh <<<pwd)" /home/agent/work/sub
}

@test "a command string that is one call of sbxsh is read as its flags" {
    A -c 'echo secret >file'
    hide="sbxsh --settings '{\"sandbox\": {\"filesystem\": {\"denyRead\": [\"file\"]}}}'"
    run A -c "$hide -c 'cat file'"
    assert_output_has "file: Permission denied"
    refute_output_has secret
    run A -c "$hide -c 'cat file'; true"
    assert_output_has "options are not applied"
    assert_output_has secret
}

@test "policy is resolved for the caller's user and groups" {
    as_root groupadd builders
    at_teardown as_root groupdel builders
    as_root usermod --append --groups builders other
    managed_policy policy.d/accounts.conf <<'END'
accounts = (
  { users = [ "agent" ]; sandbox = { network = { allowedDomains = [ "ok.test" ]; }; }; },
  { groups = [ "builders" ]; sandbox = { network = { allowedDomains = [ "inj.test" ]; }; }; }
);
END
    both='curl -fs http://ok.test/; curl -fs http://inj.test/; true'
    assert_equal "$(A -c "$both" 2>/dev/null)" "hello from ok.test"
    assert_equal "$(as_account other sbxsh -c "$both" 2>/dev/null)" "hello from inj.test"
}

@test "the proxy runs confined under its own user, and follows a change of the host rules" {
    allow '"ok.test"'
    background A -c 'while :; do curl -fs http://ok.test/ >ok || echo blocked >gone; curl -fs http://inj.test/ >>inj; sleep 0.05; done' 2>/dev/null
    wait_for assert_heard ok.test
    proxy=$(pgrep -x sbxproxy)
    shell=$(pgrep -o -u agent -x sbxsh)
    at_teardown as_root kill "$shell"
    assert_equal "$(ps -o user:20=,supgrp= -p "$proxy" | xargs)" "sbxproxy -"
    assert_has "$(<"/proc/$proxy/status")" $'Seccomp:\t2'
    assert_heard_nothing inj.test

    allow '"inj.test"'
    wait_for assert_heard inj.test
    wait_for as_root test -e /home/agent/work/gone
    assert_equal "$(pgrep -x sbxproxy)" "$proxy"
    end_sessions
    wait_for gone "$proxy"
}

@test "a bad edit keeps the last good policy, and is logged" {
    allow '"ok.test"'
    A -c 'curl -fsS http://ok.test/'
    allow '"no.test" oops'
    A -c 'curl -fsS http://ok.test/'
    run as_root sbxctl reload
    assert_status 1
    assert_output_has "policy.d/hosts.conf:1"
    assert_output_has "last good policy"
    assert_has "$(<"$DAEMON_LOG")" "policy.d/hosts.conf:1"
    assert_has "$(audit_log | jq -r 'select(.event == "reload" and .ok == false).error')" hosts.conf:1
    allow '"no.test"'
    as_root sbxctl reload
    A -c 'curl -fsS http://no.test/'
}

@test "policy that others than root could change is not taken" {
    for spoil in "chown agent policy.d/hosts.conf" "chmod g+w policy.d/hosts.conf" \
        "chmod o+w policy.d" "chown agent ."; do
        allow '"ok.test"'
        A -c 'curl -fsS http://ok.test/'
        # shellcheck disable=SC2086 # It is a command with its words.
        as_root env --chdir /etc/sbxsh $spoil
        as_root sed -i s/ok.test/no.test/ /etc/sbxsh/policy.d/hosts.conf
        # shellcheck disable=SC2086 # sed has made a new file.
        as_root env --chdir /etc/sbxsh $spoil
        not A -c 'curl -fsS http://no.test/'
        run as_root sbxctl reload
        assert_status 1
        assert_output_has "root"
        as_root sed -i s/no.test/ok.test/ /etc/sbxsh/policy.d/hosts.conf
        as_root chown -R root /etc/sbxsh
        as_root chmod -R go-w /etc/sbxsh
    done
    assert_heard_nothing no.test
}

@test "the last good policy outlasts a restart, and only root can read its copy" {
    allow '"ok.test"'
    A -c true
    restart_afterwards
    allow oops
    daemon_start
    assert_equal "$(A -c 'curl -fsS http://ok.test/')" "hello from ok.test"
    not A -c 'curl -fsS http://no.test/'
    run as_root sbxctl reload
    assert_status 1
    assert_output_has "the last good policy stays in force"
    not cat /var/lib/sbxsh/last-good-policy
}

@test "a daemon that has never had a good policy runs nothing until it is mended" {
    restart_afterwards
    as_root rm /var/lib/sbxsh/last-good-policy
    allow oops
    daemon_start
    run A -c 'touch ran'
    assert_status 125
    assert_output_has "hosts.conf:1"
    allow ''
    A -c 'test ! -e ran'
}

@test "without the daemon an enrolled account is refused, and any other is not" {
    for signal in TERM KILL; do
        restart_afterwards "$signal"
        run A -c 'touch ran'
        assert_status 125
        assert_output_has "sbxpolicyd is not running"
        S true
        daemon_start
    done
    A -c 'test ! -e ran'
}

@test "a running command keeps its network and its audit through a restart of the daemon" {
    allow '"ok.test"'
    background A -c 'touch started; until [ -e go ]; do sleep 0.05; done; curl -fsS http://ok.test/; exit 7'
    wait_for as_root test -e /home/agent/work/started
    restart_afterwards
    daemon_start
    A -c 'touch go'
    wait_for gone "$PID"
    assert_heard ok.test
    assert_equal "$(audit_log | jq 'select(.text // "" | startswith("touch started")).exit')" 7
}

@test "only one daemon runs, and only as root" {
    run as_root sbxpolicyd --foreground
    assert_output_has "another sbxpolicyd is running"
    run sbxpolicyd --foreground
    assert_output_has "only root"
    A -c true
}

@test "a daemon that is started with its input closed serves, and stops when told" {
    restart_afterwards
    as_root sh -c 'exec sbxpolicyd <&-' 3>&-
    A -c true
    pid=$(as_root cat /run/sbxsh/lock)
    as_root kill "$pid"
    wait_for gone "$pid" || { as_root kill -KILL "$pid" && false; }
}

@test "the socket cannot be reached from inside, even where the host's sockets can" {
    status_call="python3 $CHECKOUT/tests/system/daemon/caller.py say 2,1"
    assert_equal "$(caller agent say 2,1)" "answer 4"
    for files in false true; do
        managed_policy policy.d/sockets.conf <<END
sandbox = { network = { allowAllUnixSockets = true; }; filesystem = { disabled = $files; allowRead = [ "/run/sbxsh" ]; }; };
END
        run A -c "$status_call"
        assert_failure
        assert_output_has FileNotFoundError
    done
    # shellcheck disable=SC2086 # It is a command with its words.
    run as_account agent unshare --user --map-current-user $status_call
    assert_output_has "serves no caller in a sandbox"
}

@test "each request is open only to those it is meant for" {
    assert_equal "$(caller agent say 5,1)" "answer 6"
    assert_has "$(caller "$TEST_USER" say 5,1)" "not enrolled"
    assert_has "$(caller "$TEST_USER" say 9,1)" "not enrolled"
    assert_has "$(caller agent say 3,1)" "only root"
    assert_has "$(caller agent say 23,1,0)" "only root"
    assert_has "$(caller agent say 24,1,0,1)" "only root"
    run sbxctl reload
    assert_status 1
}

@test "a message of another version, size or order gets a clear refusal" {
    assert_has "$(caller agent say 5,3)" "speaks protocol 2, not 3"
    assert_has "$(caller agent say 99,1)" "malformed"
    assert_has "$(caller agent say 5,1,7)" "malformed"
    assert_has "$(caller agent say x20000)" "at most 8192 bytes"
    assert_has "$(caller agent say 5,1 8)" "untimely"
    assert_has "$(caller agent say 5,1 7)" "malformed"
    A -c true
}

@test "a daemon of 0.1.0, which could not log a command, lets none run and nobody log in" {
    as_root su agent -c 'touch /home/agent/work/before'
    restart_afterwards
    background caller root serve_as_first_release >"$OUTSIDE/pid"
    wait_for test -s "$OUTSIDE/pid"
    at_teardown as_root kill "$(<"$OUTSIDE/pid")"
    run A -c 'touch ran'
    assert_output_has "speaks protocol 1, not 2"
    run as_root su agent -c 'touch /home/agent/work/ran'
    assert_output_has "speaks protocol 1, not 2"
    not as_root test -e /home/agent/work/ran
    as_root sbxctl reload
}

@test "a call does not wait behind those of another account that came before it" {
    at_teardown as_root kill -CONT "$(daemon_pid)"
    as_root kill -STOP "$(daemon_pid)"
    wait_for grep -q "State:.T" "/proc/$(daemon_pid)/status"
    place=$(caller root overtake other agent "$(daemon_pid)")
    ((place <= 2)) || fail "it was served as number $place"
}

@test "an account that floods the daemon, or holds all its connections, shuts out no other" {
    ulimit -Sn 2048
    WAIT_SECONDS=120
    for way in flood "hold 1000"; do
        # shellcheck disable=SC2086 # It is a command with its words.
        background caller other $way >"$OUTSIDE/said"
        wait_for test -s "$OUTSIDE/said"
        hog=$(<"$OUTSIDE/said")
        at_teardown as_root kill "$hog"
        if [[ $way == flood ]]; then
            # sbxsh waits five seconds for an answer. That this is enough is for tests/stress.
            wait_for A -c true
        else
            A -c true
            assert_has "$(as_account other sbxsh -c true 2>&1)" "too many calls"
        fi
        as_root kill "$hog"
        wait_for as_account other sbxsh -c true
        end_sessions
    done
}

# Sets `said` to the pids that caller.py prints, the last of which is its own.
linger() {
    background as_root python3 "$CHECKOUT/tests/system/daemon/caller.py" "$@" >"$OUTSIDE/pids"
    wait_for test -s "$OUTSIDE/pids"
    mapfile -t said <"$OUTSIDE/pids"
    at_teardown as_root kill "${said[-1]}"
}

@test "a call that holds a socket whose closing waits holds up no other" {
    linger linger_at_door other "$(daemon_pid)"
    A -c true
    A -c true
}

@test "such a socket does not keep a session's worker from its proxy" {
    linger linger_in_session other
    wait_for gone "${said[0]}"
}
