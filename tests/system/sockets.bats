#!/usr/bin/env bats
# Unix sockets, as this kernel fences them and as the guard does for an older Landlock.

load helpers

CALLS=$BATS_TEST_DIRNAME/sockets/calls.py
PLAIN=$BATS_TEST_DIRNAME/sockets/plain.py
SOCKETS=$BATS_TEST_DIRNAME/unix_sockets.py

# Where every sandbox has a guard, no tracer has to bring one about.
setup() {
    common_setup
    RUNNERS=(S) CAPPING=()
    # 444 is landlock_create_ruleset, here asked for its version.
    if python3 -c 'import ctypes; exit(ctypes.CDLL(None).syscall(444, 0, 0, 1) < 9)' &&
        [[ $(realpath "$(command -v sbxsh)") != */capped/* ]]; then
        RUNNERS+=(guarded)
        CAPPING=(strace -f -o /dev/null --seccomp-bpf -e trace=landlock_create_ruleset
            -e inject=landlock_create_ruleset:retval=2:when=1)
    fi
}

guarded() {
    "${CAPPING[@]}" sbxsh --isolated ${SETTINGS:+--settings "$SETTINGS"} -c "$@"
}

# as_plain CHECK...: it passes with no sandbox, and then in each kind.
as_plain() {
    assert_equal "$(python3 -B "$PLAIN" "$@")" ok
    for runner in "${RUNNERS[@]}"; do
        assert_equal "$($runner 'exec python3 -B "$@"' plain "$PLAIN" "$@")" ok
    done
}

# calls RUNNER ARG...
calls() {
    "$1" 'exec python3 "$@"' calls "$CALLS" "${@:2}"
}

# serve PATH...: the host listens there, and logs to $OUTSIDE/log.
serve() {
    background python3 "$CALLS" serve "$@" >"$OUTSIDE/log"
    wait_for grep -q ready "$OUTSIDE/log"
}

@test "multiprocessing.Manager and tmux work inside" {
    for runner in "${RUNNERS[@]}"; do
        run $runner 'python3 -c "import multiprocessing as m; print(m.Manager().list([1]))"'
        assert_output "[1]"
        $runner 'tmux -S tmux new-session -d "touch made; tmux wait-for -S made; exec sleep 99" &&
            tmux -S tmux wait-for made && kill -KILL $(tmux -S tmux display -p "#{pid}")'
        rm made
        # The next round finds the socket that this one has left.
        assert_exists tmux
    done
}

@test "PostgreSQL runs inside, and knows who calls" {
    guest_unpack postgresql
    PATH=$(echo /usr/lib/postgresql/*/bin | tr " " :):$PATH
    S 'initdb --no-sync -A peer data >/dev/null'
    for runner in "${RUNNERS[@]}"; do
        run $runner 'pg_ctl -s -D data -l /tmp/log -o "-k /tmp -F" start &&
            psql -h /tmp -Atc "select user" postgres && pg_ctl -s -D data stop'
        assert_output "$TEST_USER"
    done
}

@test "a socket made inside is reached by every kind of name, and errors are the kernel's" {
    for runner in "${RUNNERS[@]}"; do
        run calls "$runner" spellings
        assert_output "ok ok ok ok ok ok ok ok ok
EACCES ENOENT ECONNREFUSED
ECONNREFUSED
EFAULT
EINVAL
EBADF"
    done
}

@test "allowUnixSockets opens one socket or a folder of them, also in /tmp, and no other" {
    local hidden
    hidden=$(mktemp -d -p /tmp)
    mkdir "$OUTSIDE/all"
    ln -s "$OUTSIDE/other" "$OUTSIDE/all/link"
    serve "$OUTSIDE"/{one,all/a,other,one.more} "$hidden"/{one,other}
    sandbox '{"network": {"allowUnixSockets": ["'"$OUTSIDE"'/one", "'"$OUTSIDE"'/all", "'"$hidden"'/one"]}}'
    for runner in "${RUNNERS[@]}"; do
        run calls "$runner" call "$OUTSIDE"/{one,all/a} "$hidden/one"
        assert_output "ok ok ok"
        run calls "$runner" call "$OUTSIDE"/{other,one.more,all/link} "$hidden/other"
        assert_output "EACCES EACCES EACCES ENOENT"
    done
    refute_has "$(<"$OUTSIDE/log")" other
}

@test "allowUnixSockets follows no link that a command could have made, and a project cannot set it" {
    serve "$OUTSIDE/one"
    ln -s "$OUTSIDE/one" link
    sandbox '{"network": {"allowUnixSockets": ["./link", "/run/absent"]}}'
    run S "python3 $CALLS call link; test -S /run/absent"
    assert_output_has EACCES
    assert_output_has "is not followed through the link $REPO/link"
    assert_output_has "grants nothing until /run/absent exists"

    end_sessions
    mkdir .claude
    echo '{"sandbox": {"network": {"allowUnixSockets": ["'"$OUTSIDE"'"]}}}' >.claude/settings.json
    run --separate-stderr calls S call "$OUTSIDE/one"
    assert_output EACCES
    assert_file "$OUTSIDE/log" ready
}

@test "an ssh agent is kept where its socket is allowed" {
    export SSH_AUTH_SOCK=$OUTSIDE/agent
    background ssh-agent -D -a "$SSH_AUTH_SOCK" >/dev/null
    wait_for test -S "$SSH_AUTH_SOCK"
    assert_equal "$(S 'echo "${SSH_AUTH_SOCK-unset}"')" unset
    sandbox '{"network": {"allowUnixSockets": ["'"$SSH_AUTH_SOCK"'"]}}'
    for runner in "${RUNNERS[@]}"; do
        run $runner 'ssh-add -l'
        assert_output "The agent has no identities."
    done
}

@test "the network works under the guard, with the proxy variables and without" {
    allow_hosts ok.test
    run guarded 'curl -fsS https://ok.test/ && curl -fsS --noproxy "*" https://ok.test/ &&
        head -n 1 </dev/tcp/ok.test/7 && : </dev/tcp/127.0.0.1/9'
    assert_equal "${lines[*]:0:3}" "hello from ok.test hello from ok.test hello from ok.test"
    assert_output_has "Connection refused"
}

@test "datagram sockets made inside work, by each call that sends" {
    as_plain datagrams
}

@test "descriptors and credentials pass through a socket, and none but the sender's own" {
    as_plain passing
}

@test "a server learns its client's process id, also once the client has gone" {
    as_plain peers
}

@test "a server that has called its own name in vain can bind that very socket" {
    as_plain successor
}

@test "a socket can be bound after a connect that was denied, of the wrong type or too soon" {
    as_plain turned_away
}

@test "sendmsg on a stream sends all, or what fits, or raises SIGPIPE" {
    as_plain streams
}

@test "a call that waits holds up no other, and ends with its caller" {
    as_plain waiting
}

@test "a signal interrupts, restarts or stops a call that waits, and a timeout ends it" {
    as_plain signals
}

@test "no message is lost or sent twice under a storm of signals" {
    as_plain storm 0.005
    # The guard takes more care on a kernel that seems older.
    run setarch --uname-2.6 "${CAPPING[@]}" sbxsh --isolated -c 'python3 -B "$0" storm 0.005' "$PLAIN"
    assert_output ok
}

# Only a kernel that drops answers can make one twice. On others this tries the guard's remedy.
@test "no connection is made twice under a storm of signals" {
    as_plain restarts 0.005
    run setarch --uname-2.6 "${CAPPING[@]}" sbxsh --isolated -c 'python3 -B "$0" restarts 0.005' "$PLAIN"
    assert_output ok
}

@test "init mends a cover while the guard is stuck in a caller's memory" {
    local ask='import socket
server = socket.create_server("s", family=socket.AF_UNIX)
client = socket.socket(socket.AF_UNIX)
client.connect("s")
server.accept()[0].getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)'
    local watch='until test -e replaced; do sleep 0.05; done
        while grep -qs new hidden; do sleep 0.05; done; echo mended'
    echo old >hidden
    # The delay stands for a page fault, which a command can make last.
    background strace -f -o "$OUTSIDE/trace" -e trace=landlock_create_ruleset,process_vm_writev \
        -e inject=landlock_create_ruleset:retval=2:when=1 -e inject=process_vm_writev:delay_enter=600s \
        sbxsh --isolated --settings '{"sandbox": {"filesystem": {"denyRead": ["./hidden"]}}}' \
        -c 'python3 -c "$0" & eval "$1"' "$ask" "$watch" >"$OUTSIDE/log"
    wait_for grep -q process_vm_writev "$OUTSIDE/trace"
    echo new >saved && mv saved hidden
    touch replaced
    wait_for grep -q mended "$OUTSIDE/log"
}

@test "an allowed socket that appears during a session answers the next command" {
    sandbox '{"network": {"allowUnixSockets": ["'"$OUTSIDE"'/late"]}}'
    keep_session
    serve "$OUTSIDE"/{late,other}
    run calls S call "$OUTSIDE"/{late,other}
    assert_output "ok EACCES"
    S 'pgrep -fx "sleep 98765"'
}

@test "the host's sockets hear nothing while address, path and descriptor change under a call" {
    background python3 "$SOCKETS" listen "$REPO/host" >"$OUTSIDE/log"
    wait_for grep -q ready "$OUTSIDE/log"
    for runner in "${RUNNERS[@]}"; do
        run $runner 'python3 -B "$@"' race "$BATS_TEST_DIRNAME/sockets/race.py" "$REPO/host"
        assert_output $'stream\ndatagram'
    done
    assert_file "$OUTSIDE/log" ready
    python3 -B "$BATS_TEST_DIRNAME/sockets/race.py" "$REPO/host"
    wait_for grep -q stream "$OUTSIDE/log"
    wait_for grep -q datagram "$OUTSIDE/log"
}

@test "a datagram goes to a socket of the host's that is allowed" {
    background python3 "$SOCKETS" listen "$OUTSIDE/host" >"$OUTSIDE/log"
    wait_for grep -q ready "$OUTSIDE/log"
    sandbox '{"network": {"allowUnixSockets": ["'"$OUTSIDE"'/host.datagram"]}}'
    for runner in "${RUNNERS[@]}"; do
        assert_equal "$($runner 'python3 "$@"' call "$SOCKETS" call "$OUTSIDE/host")" datagram
    done
}

@test "a datagram socket that a command inherits reaches none of the host's" {
    local send='import socket, sys
for name in "\0" + sys.argv[1], sys.argv[1]:
    try: print(socket.socket(fileno=socket.dup(0)).sendto(b"x", name))
    except OSError: print("refused")'
    local lend='import socket, subprocess, sys
own = [socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) for _ in range(3)]
own[1].bind(sys.argv[-1]), own[2].bind("\0" + sys.argv[-1])
subprocess.run(sys.argv[1:], stdin=own[0])'
    assert_equal "$(python3 -c "$lend" python3 -c "$send" "$REPO/a" | xargs)" "1 1"
    run python3 -c "$lend" "${CAPPING[@]}" sbxsh --isolated -c 'python3 -c "$0" "$1"' "$send" "$REPO/b"
    assert_output $'refused\nrefused'
}

@test "the guard lends a command none of its rights over the network" {
    run guarded 'ip -brief link show lo && ip link set lo down'
    assert_output_has LOOPBACK
    assert_output_has "Operation not permitted"
}

@test "a connect takes no process" {
    run guarded 'for i in {1..200}; do : </dev/tcp/127.0.0.1/3128; done; echo $(($(sh -c "echo \$\$") - $$))'
    ((output < 50)) || fail_last_run "a few process ids"
}

@test "the guard forgets unused sockets first" {
    ulimit -n 600
    assert_equal "$(calls guarded many | xargs)" "ok ok ok ok"
}

@test "the guard finds a calling thread on a kernel that has no descriptors for threads" {
    local older=(python3 "$BATS_TEST_DIRNAME/without_thread_pidfds.py")
    not "${older[@]}" python3 -c 'import os; os.pidfd_open(os.getpid(), os.O_EXCL)'
    run "${older[@]}" "${CAPPING[@]}" sbxsh --isolated -c 'python3 -B "$0" peers && python3 -B "$0" passing' "$PLAIN"
    assert_output $'ok\nok'
}

@test "where the host allows no guard, Unix sockets are refused and TCP works" {
    local older=(strace -f -o /dev/null -e inject=landlock_create_ruleset:retval=2:when=1)
    local probe=(sbxsh --isolated -c 'python3 "$0" unix datagram_pair stream_pair && : </dev/tcp/127.0.0.1/3128 >written'
        "$BATS_TEST_DIRNAME/probe.py")
    assert_equal "$("${older[@]}" -e inject=pidfd_getfd:error=EPERM "${probe[@]}")" "EPERM EPERM ok"
    rm written
    assert_equal "$(python3 "$BATS_TEST_DIRNAME/sockets/supervised.py" "${older[@]}" "${probe[@]}")" "EPERM EPERM ok"
    assert_exists written
}
