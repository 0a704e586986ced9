#!/usr/bin/env bats
# `limits` by cgroups. The daemon runs in cgroups that this file makes below its own, and removes.

load helpers
load managed/helpers
load limits/helpers

# Sets $TREES to the new cgroups, and $DAEMON_IN to those for the daemon.
make_cgroups() {
    local own
    TREES='' DAEMON_IN=''
    if [[ -f /sys/fs/cgroup/cgroup.controllers ]]; then
        own=/sys/fs/cgroup$(sed -n 's/^0:://p' /proc/self/cgroup)
        [[ $(<"$own/cgroup.subtree_control") == *cpu*memory*pids* ]] || return 1
        TREES=$(as_root mktemp -d "$own/sbxsh-test.XXXXXX") || return
        as_root mkdir "$TREES/daemon"
        as_root tee "$TREES/cgroup.subtree_control" <<<"+cpu +memory +pids" >/dev/null
        DAEMON_IN=$TREES/daemon
    else
        for controller in cpu memory pids; do
            own=$(sed -En "s/^[0-9]+:(.*,)?$controller(,.*)?://p" /proc/self/cgroup)
            [[ $own ]] || return
            TREES+=" $(as_root mktemp -d "/sys/fs/cgroup/$controller$own/sbxsh-test.XXXXXX")" || return
        done
        DAEMON_IN=$TREES
    fi
    # shellcheck disable=SC2086 # A list.
    as_root chmod 755 $TREES
}

move_daemon() {
    for folder in $DAEMON_IN; do
        as_root tee "$folder/cgroup.procs" <<<"$(daemon_pid)" >/dev/null
    done
}

setup_file() {
    export TREES DAEMON_IN USABLE=
    make_cgroups || return 0
    USABLE=yes
    make_account agent
    enroll agent
    daemon_start
    move_daemon
}

# shellcheck disable=SC2086 # A list.
teardown_file() {
    end_sessions
    daemon_stop
    [[ -z ${TREES// /} ]] || wait_for as_root find $TREES -depth -type d -delete
}

setup() {
    [[ $USABLE ]] || skip "no cgroup with the cpu, memory and pids controllers can be made here"
    common_setup
}

limit() {
    echo "sandbox = { workspaces = [ \"~/work\" ]; limits = { $1 }; };" | managed_policy
}

# shellcheck disable=SC2086 # A list.
no_cgroups() {
    [[ -z $(as_root find $TREES -name sbxsh-sessions) ]]
}

@test "the shipped policy needs no cgroup" {
    default_policy
    refute_has "$(A -c 'cat /proc/self/cgroup')" sbxsh-sessions
    no_cgroups
}

@test "memory is limited for all processes together, and the user hears what killed the command" {
    limit 'memory = "128M";'
    run A -c "ulimit -d; $(eat 80)"
    assert_output $'unlimited\nate'
    # The first keeps its memory until the second has ended, as it cannot finish writing.
    run A -c "set -o pipefail; $(eat 80 'os.write(1, a); exit(1)') | { read -rn 1 && $(eat 80); }"
    assert_failure
    assert_output_has "limits.memory = 128M (/etc/sbxsh/policy.conf:1) was reached: the kernel killed"
    run A -c "exec $(eat 200)"
    assert_status 137
    assert_output_has "limits.memory = 128M"
    run A -c false
    refute_output_has limits.
}

@test "memory that waits in Unix sockets is limited, though any amount may pass through them" {
    local unread=$BATS_TEST_DIRNAME/limits/unread.py
    limit 'memory = "64M";'
    assert_equal "$(A -c "python3 $unread read 200")" 200
    assert_equal "$(A -c "python3 $unread keep 20")" 20
    for way in keep close; do
        run A --isolated -c "python3 $unread $way 200"
        assert_failure
        [[ $output == *"No buffer space"* || $output == *"limits.memory = 64M"* ]] ||
            fail_last_run "a lack of memory"
    done
}

@test "init is outside the cgroups, and cleans up after memory has run out" {
    limit 'memory = "32M"; cpu = 1; processes = 20;'
    as_account agent git init --quiet work
    at_teardown as_account agent rm -rf work/.git
    refute_has "$(A -c 'cat /proc/1/cgroup')" sbxsh-sessions
    run A -c 'cat /dev/zero >/dev/shm/fill'
    assert_output_has "limits.memory = 32M"
    end_sessions
    wait_for no_cgroups
    assert_equal "$(ls -A /home/agent/work)" .git
}

@test "managed limits hold for all of an account's sessions together" {
    limit 'memory = "512M"; processes = 30;'
    background A --isolated -c "exec $STORM 20 full" >/dev/null
    wait_for test -e /home/agent/work/full
    assert_equal "$(A --isolated -c "exec $STORM 20" 2>/dev/null)" 8
    as_root rm /home/agent/work/full
}

@test "a session's own settings lower its limit" {
    limit 'memory = "512M";'
    assert_equal "$(A -c "$(eat 80)")" ate
    run A --settings '{"sandbox": {"limits": {"memory": "64M"}}}' -c "$(eat 80)"
    assert_status 137
    assert_output_has "limits.memory = 64M (--settings) was reached"
}

@test "a busy command is throttled" {
    limit 'cpu = "5%";'
    run A -c 'for ((i = 0; i < 30000; i++)); do :; done'
    assert_output ""
    # shellcheck disable=SC2086 # A list.
    as_root find $TREES -path "*/$(id -u agent)/cpu.stat" -exec cat {} + | grep '^nr_throttled [1-9]'
}

@test "only managed policy gets an account a cgroup" {
    limit ''
    run A --settings '{"sandbox": {"limits": {"cpu": 1, "memory": "64M"}}}' -c 'cat /proc/self/cgroup; ulimit -d'
    refute_output_has sbxsh-sessions
    assert_output_has "limits.cpu = 1 (--settings) is not enforced: an account has a cgroup only if"
    assert_equal "${lines[-1]}" 65536
}

@test "where no cgroup can be made, commands and doctor say why" {
    limit 'memory = "256M"; cpu = 1;'
    refute_has "$(as_root sbxctl doctor)" limits.
    end_sessions
    wait_for no_cgroups
    for tree in $TREES; do
        as_root mount --bind -o ro "$tree" "$tree"
        at_teardown as_root umount "$tree"
    done
    run A -c 'ulimit -d'
    assert_output_has "limits.cpu = 1 (/etc/sbxsh/policy.conf:1) is not enforced: sbxpolicyd cannot make"
    assert_equal "${lines[-1]}" 262144
    assert_has "$(as_root sbxctl doctor)" "Read-only file system"
}

@test "limits outlast the daemon, and the next one removes the cgroups" {
    limit 'memory = "64M";'
    A -c "setsid sleep 60 &>/dev/null &"
    daemon_stop KILL
    assert_has "$(cat "/proc/$(pgrep -u agent -x sleep)/cgroup")" "sbxsh-sessions/$(id -u agent)/"
    end_sessions
    not no_cgroups
    daemon_start
    move_daemon
    wait_for no_cgroups
}
