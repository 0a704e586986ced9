#!/usr/bin/env bats
# sbxctl suspend and resume, and what sbxctl sessions tells of a running agent.

load helpers
load managed/helpers

setup_file() { managed_host; }

setup() {
    audit_setup
    at_teardown as_root sbxctl resume agent
}

ticks() {
    as_root cat /home/agent/work/ticks 2>/dev/null | wc -l
}

ticks_pass() {
    (($(ticks) > $1))
}

# A job under a shell with job control, which would report it as stopped if it saw that.
start_agent() {
    background H 'set -m; cd work; (until [[ -e done ]]; do echo >>ticks; sleep 0.02; done); echo "status $?"' \
        >"$OUTSIDE/said" 2>&1
    wait_for ticks_pass 2
}

assert_held_and_released() {
    local before
    before=$(ticks)
    run H -o LogLevel=INFO true
    assert_failure
    assert_output_has "this account is suspended"
    run A -c true
    assert_output_has "this account is suspended"
    assert_has "$(as_root sbxctl sessions)" suspended
    assert_equal "$(ticks)" "$before"

    as_root sbxctl resume agent
    wait_for ticks_pass "$before"
    H 'touch work/done'
    wait_for gone "$PID"
    assert_file "$OUTSIDE/said" "status 0"
}

@test "a suspended account runs nothing and cannot log in, and goes on unharmed when it is resumed" {
    start_agent
    as_root sbxctl suspend agent
    as_root sbxctl suspend agent
    ssh plain true
    assert_held_and_released
    assert_equal "$(events admin .action | xargs)" "suspend suspend resume"
}

@test "without cgroups the processes are stopped, and no shell notices" {
    start_agent
    run as_root unshare --mount sh -c 'mount -t tmpfs -o ro none /sys/fs/cgroup && sbxctl suspend agent'
    assert_output_has SIGSTOP
    assert_held_and_released
}

@test "a suspended account's sessions can be ended" {
    start_agent
    as_root sbxctl suspend agent
    as_root sbxctl kill --user agent
    wait_for gone "$PID"
    as_root sbxctl resume agent
    H true
}

@test "only root suspends, and only an enrolled account" {
    run sbxctl suspend agent
    assert_output_has "only root"
    run as_root sbxctl suspend plain
    assert_status 1
    assert_output_has "not enrolled"
}

@test "sbxctl sessions shows what runs, and whose key started it" {
    start_agent
    key=$(ssh-keygen -lf "$SSH_KEY" | cut -d ' ' -f 2)
    run as_root sbxctl sessions
    assert_output_has "sshd from 127.0.0.1:"
    assert_output_has "with key $key"
    assert_output_has "set -m; cd work"
    assert_equal "$(as_root sbxctl sessions --json | jq -r '.steps[].login')" "$(events login .id)"
    assert_has "$(as_root sbxctl sessions --json | jq -c .programs)" '"bash"'
}

@test "a command that writes all the time loses nothing to a suspension, whatever it calls itself" {
    background A -c 'printf sbxsh-guard >/proc/self/comm
        until [[ -e done ]]; do echo $((++n)) >>ticks || exit; done; echo $n' >"$OUTSIDE/said" 2>&1
    for _ in 1 2 3; do
        wait_for ticks_pass "$(ticks)"
        as_root sbxctl suspend agent
        assert_equal "$(ps -o cgroup= -p "$(pgrep -ou agent -x sbxsh-guard)" | grep -c suspended)" 0
        as_root sbxctl history --user agent
        before=$(ticks)
        as_root sbxctl diff --stat --user agent
        assert_equal "$(ticks)" "$before"
        as_root sbxctl resume agent
    done
    A -c 'touch done'
    wait "$PID"
    assert_file "$OUTSIDE/said" "$(ticks)"
}
