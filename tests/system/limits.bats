#!/usr/bin/env bats
# `limits` where there is no cgroup.

load helpers
load limits/helpers

limit() {
    sandbox "{\"limits\": {$1}}"
}

@test "a session has only so many processes, whatever the account has outside, and is told so" {
    run S "$STORM 40; exit"
    assert_output 40
    for _ in {1..25}; do
        background sleep 60
    done
    limit '"processes": 20'
    run S "exec $STORM 40"
    assert_failure
    assert_equal "${lines[0]}" 19
    assert_output_has "sbxsh: limits.processes = 20 (--settings) was reached"
}

@test "a command cannot raise its limits, and one that stays within them hears nothing" {
    limit '"processes": 20, "memory": "256M", "timeout": "1m"'
    run S "! ulimit -u 100 && ! ulimit -d unlimited && $STORM 5"
    assert_success
    refute_output_has sbxsh:
}

@test "at the limit a cover is mended, a further command starts, and all is cleaned up" {
    limit '"processes": 20'
    background S "exec $STORM 40 full" >"$OUTSIDE/said" 2>&1
    wait_for test -e full
    git config user.name Somebody
    wait_for not S ': >>.git/config'
    assert_equal "$(S 'echo builtin')" builtin
    wait_for grep -q "limits.processes = 20" "$OUTSIDE/said"
    assert_equal "$(S 'echo ran; kill -KILL -1' 2>&1 | head -n 1)" ran
    rm full
    wait_for not test -e .mcp.json
    assert_equal "$(ls -A)" $'.git\nREADME.md'
}

@test "the shipped policy stops a fork storm, and the next command runs" {
    managed_policy </usr/share/sbxsh/policy.conf
    gcc -x c -o storm - <<EOF
#include <stdio.h>
#include <unistd.h>
int main(void)
{
    int count = 0;
    for (pid_t pid; count < 6000 && (pid = fork()) >= 0; count++)
        if (!pid)
            return 0;
    printf("%d\n", count);
    return 1;
}
EOF
    assert_equal "$(S 'exec ./storm' 2>/dev/null)" 4095
    wait_for S 'ls README.md; true'
}

@test "with no cgroup, memory is limited for each process, node still runs, and a failure says so" {
    assert_equal "$(S "$(eat 300)")" ate
    limit '"memory": "256M"'
    run S "$(eat 50) && node -p 'new WebAssembly.Memory({initial: 1}).buffer.byteLength'"
    assert_output $'ate\n65536'
    run S "$(eat 300)"
    assert_failure
    assert_output_has MemoryError
    assert_output_has "sbxsh: limits.memory = 256M (--settings) fails any allocation past it"
}

@test "a limit that cannot be enforced is reported by the command and by doctor" {
    echo 'sandbox = { limits = { cpu = "50%"; memory = "1G"; }; };' | managed_policy
    run S 'echo ran'
    assert_success
    assert_output_has "sbxsh: limits.cpu = 50% (/etc/sbxsh/policy.conf:1) is not enforced: only an"
    run sbxctl doctor
    assert_output_has "limits.cpu = 50% (/etc/sbxsh/policy.conf:1) is not enforced"
    assert_output_has "holds for each process, not their sum"
    run as_root sbxsh --settings '{"sandbox": {"limits": {"processes": 9}}}' -c true
    assert_output_has "limits.processes = 9 (--settings) is not enforced: the kernel exempts root"
}

@test "a timeout ends the command and its children, but not what it has set free" {
    limit '"timeout": 1'
    run S 'setsid sleep 61 &>/dev/null & trap "echo trapped; exit 0" TERM; set -m; sleep 62 & wait'
    assert_status 143
    assert_output_has "sbxsh: limits.timeout = 1s (--settings) was reached"
    assert_output_has trapped
    S 'pgrep -fx "sleep 61"'
    wait_for not pgrep -fx "sleep 62"
}

@test "a command that ignores the timeout's signal is killed" {
    limit '"timeout": "1s"'
    run S 'trap "" TERM; kill -STOP $PPID; sleep 60'
    assert_status 137
    assert_output_has "limits.timeout = 1s"
}

@test "another scope can lower a managed limit, and cannot raise it" {
    echo 'sandbox = { limits = { processes = 20; }; };' | managed_policy
    limit '"processes": 10'
    assert_equal "$(S "exec $STORM 40" 2>/dev/null)" 9
    limit '"processes": 30'
    run S "exec $STORM 40"
    assert_output_has "limits.processes is ignored: /etc/sbxsh/policy.conf:1 decides it"
    assert_equal "${lines[1]}" 19
}
