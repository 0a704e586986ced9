#!/usr/bin/env bats
# The layers of the native backend, and what happens when one cannot be set up.

load helpers
load tampering

PROBE="python3 $BATS_TEST_DIRNAME/probe.py"
SOCKETS="python3 $BATS_TEST_DIRNAME/unix_sockets.py"

refuses_to_run() {
    assert_status 125
    assert_output_has "sbxsh: "
    assert_output_has "$1"
    assert_equal "$(ls -A)" $'.git\nREADME.md'
}

@test "a command has its own namespaces, no capabilities and no way to gain any" {
    for kind in user mnt pid net ipc; do
        refute_has "$(S "readlink /proc/self/ns/$kind")" "$(readlink "/proc/self/ns/$kind")"
    done
    assert_equal "$(S 'grep -E "^(Cap|NoNewPrivs|Seccomp:)" /proc/self/status | cut -f 2 | uniq | xargs')" \
        "0000000000000000 1 2"
    # An exec would take a user's capabilities away anyhow, but the monitor makes none.
    assert_equal "$(S 'grep ^Cap /proc/$PPID/status | cut -f 2 | uniq')" 0000000000000000
    assert_equal "$(S 'ps -e -o comm=; true' | xargs)" "sbxsh-spawner sbxsh-monitor bash ps"
    as_root true
    not S 'as_root true'
}

@test "root is confined too" {
    as_root mkdir /var/tmp/roots
    at_teardown as_root rm -r /var/tmp/roots
    cd /var/tmp/roots
    run as_root sbxsh -c 'touch here && grep CapEff /proc/self/status
        touch /etc/new || chmod 666 /dev/null || { : >>/proc/sys/kernel/core_pattern; }'
    assert_failure
    assert_output_has $'CapEff:\t0000000000000000'
    assert_exists here
}

@test "/dev holds only the basics" {
    assert_equal "$(S 'ls /dev' | xargs)" \
        "fd full null ptmx pts random shm stderr stdin stdout tty urandom zero"
    assert_equal "$(S 'head -c 9 /dev/urandom | tee /dev/null | wc -c')" 9
}

@test "io_uring, keyrings, bpf, mounts and user namespaces are refused" {
    calls="io_uring keyctl bpf mount open_tree open_tree_attr clone_user clone3"
    # shellcheck disable=SC2086
    refute_has "$($PROBE keyctl mount open_tree open_tree_attr clone_user clone3)" EPERM
    assert_equal "$(S "$PROBE $calls")" "EPERM EPERM EPERM EPERM EPERM EPERM EPERM ENOSYS"
    unshare --user true
    not S 'unshare --user true'
}

@test "32-bit calls are refused" {
    [[ $(uname -m) == x86_64 && $($PROBE i386) == ok ]] || skip "needs a kernel that runs i386 calls"
    assert_equal "$(S "$PROBE i386")" ENOSYS
}

@test "of the socket families, only those that the network namespace contains are left" {
    assert_equal "$($PROBE uevent unix_high)" "ok ok"
    assert_equal "$(S "$PROBE inet route uevent vsock packet unix_high")" \
        "ok ok EPROTONOSUPPORT EAFNOSUPPORT EAFNOSUPPORT EAFNOSUPPORT"
}

@test "of the protocols over IP, only TCP, UDP and ICMP are left, with errors that make programs fall back" {
    local runner
    # Only inside: to try them outside would load their modules into the machine's kernel.
    for runner in S 'with_landlock 2'; do
        assert_equal "$($runner "$PROBE tcp udp sctp smc mptcp sctp_by_type dccp inet_pair")" \
            "ok ok EPROTONOSUPPORT EPROTONOSUPPORT EPROTONOSUPPORT ESOCKTNOSUPPORT ESOCKTNOSUPPORT ENOTSUP"
        assert_equal "$($runner "$PROBE no_other_socket")" ok
    done
}

@test "no protocol can be put on a socket or terminal, and no bridge asked for" {
    assert_equal "$($PROBE nodelay ulp_empty line_discipline)" "ok EINVAL ok"
    assert_equal "$(S "$PROBE nodelay ulp_empty udp_encap line_discipline bridge vlan")" \
        "ok ENOENT ENOPROTOOPT EPERM EPERM EPERM"
}

@test "a command can profile itself where the host allows that, but never a whole processor" {
    assert_equal "$(S "$PROBE perf_self")" "$($PROBE perf_self)"
    # With no attributes, a call that gets as far as the kernel fails with EFAULT.
    [[ $($PROBE perf_processor perf_cgroup) == "EFAULT EFAULT" ]] || skip "needs a host that allows profiling"
    assert_equal "$(S "$PROBE perf_processor perf_cgroup")" "EACCES EACCES"
}

@test "the host's Unix sockets hear nothing, also ones made later in the workspace" {
    for runner in S 'with_landlock 2'; do
        name=$REPO/${runner// /}
        $runner "touch ready; until grep -qs ready $name.log; do sleep 0.02; done; $SOCKETS call $name" \
            >"$name.reached" 3>&- &
        inside=$!
        wait_for test -e ready
        # shellcheck disable=SC2086
        background $SOCKETS listen "$name" >"$name.log"
        wait "$inside"
        assert_file "$name.reached" ""
        assert_file "$name.log" ready
        assert_equal "$($SOCKETS call "$name" | xargs)" "stream datagram abstract"
        rm ready
    done
    sandbox '{"network": {"allowAllUnixSockets": true}}'
    assert_equal "$(S "$SOCKETS call $name" | xargs)" "stream datagram"
}

@test "with an older Landlock, Unix sockets can be made and files linked across folders" {
    assert_equal "$(with_landlock 2 "$PROBE stream_pair unix datagram_pair")" "ok ok ok"
    with_landlock 2 'mkdir a b && touch a/x && ln a/x b/x && ! touch $0/x 2>/dev/null' "$OUTSIDE"
}

@test "asyncio, threads and node's child processes work on any kernel" {
    cat >check.sh <<'END'
python3 -c 'import asyncio; print(asyncio.run(asyncio.to_thread(lambda: "asyncio")))'
node -e 'require("fs").promises.readFile("README.md").then(() =>
    console.log(require("child_process").spawnSync("echo", ["node"]).stdout.toString().trim()))'
END
    assert_equal "$(S 'bash check.sh')" $'asyncio\nnode'
    assert_equal "$(with_landlock 2 'bash check.sh')" $'asyncio\nnode'
}

@test "without user namespaces the command does not run" {
    run unshare --user --map-current-user --keep-caps bash -c \
        'echo 0 >/proc/sys/user/max_user_namespaces && sbxsh -c "touch ran"'
    refuses_to_run user.max_user_namespaces
}

@test "a quota of namespaces that is used up is no reason to run without a sandbox" {
    managed_policy <<<'sandbox = { failIfUnavailable = false; };'
    run tampered clone:error=ENOSPC:when=1 'exec touch $0/ran' "$OUTSIDE"
    assert_status 125
    assert_output_has "used up"
    refute_exists "$OUTSIDE/ran"
}

@test "a command can set its own limits, but not those of the spawner" {
    S 'prlimit --nofile=64:64 true && prlimit --pid 1 --nofile >/dev/null'
    run S 'for thread in /proc/1/task/*; do prlimit --pid "${thread##*/}" --nofile=64:64; done'
    assert_equal "$(grep -c "Operation not permitted" <<<"$output")" "$(S 'ls /proc/1/task | wc -l')"
}

@test "a link put in the place of the current folder during set-up is not followed" {
    mkdir sub other && cd sub
    background strace -Df -qq -o "$OUTSIDE/trace" -e trace=seccomp -e inject=seccomp:delay_enter=60s \
        sbxsh --workspace .. -c 'touch ran' 2>"$OUTSIDE/err"
    wait_for grep -qs seccomp "$OUTSIDE/trace"
    cd .. && mv sub moved && ln -s other sub
    # Set-up goes on once its tracer is gone.
    tracer=$(awk '$1 == "TracerPid:" && $2 { print $2 }' "/proc/$PID/status")
    kill -KILL "$tracer"
    not wait "$PID"
    assert_has "$(<"$OUTSIDE/err")" "cannot enter"
    refute_exists other/ran
}

@test "where parts of /proc are covered, as in a container, the command does not run" {
    run as_root unshare --mount bash -c 'mount --bind /dev/null /proc/keys &&
        setpriv --reuid "$0" --regid "$0" --init-groups sbxsh -c "touch ran"' "$TEST_USER"
    refuses_to_run "cannot mount a new /proc"
}

@test "when any layer cannot be set up, the command does not run" {
    tampered getxattr:error=EIO 'touch ran && rm ran'
    while read -r injection cause; do
        run tampered "$injection" 'touch ran'
        refuses_to_run "$cause"
    done <<'END'
clone:error=EPERM unprivileged user namespaces
landlock_create_ruleset:error=EIO cannot use Landlock
landlock_add_rule:error=ENOMEM cannot give Landlock
landlock_restrict_self:error=E2BIG cannot switch Landlock on
seccomp:error=EINVAL seccomp filter
capset:error=EPERM privileges
mount:error=EACCES apparmor
mount_setattr:error=EPERM cannot set up /
move_mount:error=ENOSPC:when=5 cannot set up /
mknodat:error=EIO:when=4 Input/output error
chroot:error=EPERM sandbox's root
listen:error=EADDRINUSE cannot listen
END
}

@test "only managed policy can let a command run where there is no sandbox" {
    sandbox '{"failIfUnavailable": false}'
    run tampered clone:error=EPERM:when=1 'exec touch $0/ran' "$OUTSIDE"
    assert_status 125
    managed_policy <<<'sandbox = { failIfUnavailable = false; };'
    SETTINGS=
    run tampered seccomp:error=EINVAL 'exec touch $0/ran' "$OUTSIDE"
    assert_status 125
    refute_exists "$OUTSIDE/ran"
    run tampered clone:error=EPERM:when=1 'exec touch $0/ran' "$OUTSIDE"
    assert_output_has "running with no sandbox"
    assert_exists "$OUTSIDE/ran"
}
