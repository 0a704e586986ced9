#!/usr/bin/env bats
# The process in which sbxpolicyd has policy and hosts parsed.

load helpers
load managed/helpers

setup_file() {
    make_account agent
    enroll agent
    daemon_start
}

setup() {
    common_setup
    default_policy
    A -c 'echo secret >file'
}

# Follows the daemon and all that it starts, until `untrace`.
trace() {
    as_root strace -f -qq -o "$OUTSIDE/trace" -p "$(daemon_pid)" "$@" 3>&- &
    tracer=$!
    at_teardown as_root kill "$tracer"
    wait_for grep -q "TracerPid:.[1-9]" "/proc/$(daemon_pid)/status"
}

untrace() {
    as_root kill "$tracer"
    wait_for gone "$tracer"
}

hide_file() {
    managed_policy policy.d/hide.conf <<<'sandbox = { filesystem = { denyRead = [ "~/work/file" ]; }; };'
}

assert_file_is_hidden() {
    run A -c 'cat file'
    assert_output_has "file: Permission denied"
}

find_waiting_parser() {
    parser=$(pgrep -P "$(daemon_pid)" -f '^sbxpolicyd-parser$') &&
        as_root grep -q "^$parser .*recvmsg" "$OUTSIDE/trace"
}

@test "policy is parsed by a process that has no rights, and of the daemon's only a socket" {
    filters=$(sed -n 's/^Seccomp_filters:\t//p' "/proc/$(daemon_pid)/status")
    # The parser is held before it reads its question, and the daemon before it waits for an answer.
    trace -e trace=recvmsg -e inject=recvmsg:delay_enter=600s
    hide_file
    wait_for find_waiting_parser
    assert_equal "$(ps -o euid=,fsuid=,egid=,supgid= -p "$parser" | xargs)" "65534 65534 65534 -"
    run as_root setpriv --reuid 65534 kill -0 "$parser"
    assert_output_has "Operation not permitted"
    assert_has "$(<"/proc/$parser/status")" $'Seccomp_filters:\t'"$((filters + 1))"
    assert_has "$(<"/proc/$parser/status")" $'CapPrm:\t0000000000000000'
    assert_equal "$(as_root ls "/proc/$parser/fd" | xargs)" 0
    assert_equal "$(as_root cat "/proc/$parser/environ")" ""
    untrace
    assert_file_is_hidden
}

@test "while the parser fails a changed policy runs nothing, and then it is in force" {
    # libseccomp's first call is a probe, without which it would go by prctl.
    for fault in execve:error=ENOMEM capset:error=EPERM seccomp:error=EPERM:when=2+ setresuid:signal=KILL; do
        A -c 'cat file'
        trace -e "trace=${fault%%:*}" -e "inject=$fault"
        hide_file
        run A -c 'cat file'
        assert_status 125
        assert_output_has "no answer from its parser"
        run as_root sbxctl reload
        assert_status 1
        assert_output_has "no answer from its parser"
        untrace
        assert_file_is_hidden
        as_root rm /etc/sbxsh/policy.d/hide.conf
    done
}

@test "a daemon whose program has been replaced still takes a new policy" {
    program=$(as_root readlink "/proc/$(daemon_pid)/exe")
    as_root cp -a "$program" "$program.kept"
    at_teardown as_root mv "$program.kept" "$program"
    as_root install /bin/false "$program"
    hide_file
    assert_file_is_hidden
}
