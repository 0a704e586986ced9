#!/usr/bin/env bats
# Unix sockets, as this kernel fences them and as the supervisor does for an older Landlock.

load helpers
load tampering

CALLS=$BATS_TEST_DIRNAME/sockets/calls.py
RUNNERS=(S supervised)

supervised() {
    with_landlock 7 "$@"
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
        assert_output "ok ok ok ok ok ok ok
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
    run S "python3 $CALLS call link; false"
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

@test "the network works under the supervisor, with the proxy variables and without" {
    allow_hosts ok.test
    run supervised 'curl -fsS https://ok.test/ && curl -fsS --noproxy "*" https://ok.test/ &&
        head -n 1 </dev/tcp/ok.test/7 && : </dev/tcp/127.0.0.1/9'
    assert_equal "${lines[*]:0:3}" "hello from ok.test hello from ok.test hello from ok.test"
    assert_output_has "Connection refused"
}

@test "a supervised call that waits holds up no other, and ends with its caller" {
    assert_equal "$(calls supervised waiting | xargs)" "ok ok ok ok"
}

@test "the supervisor forgets unused sockets first" {
    assert_equal "$(calls supervised many | xargs)" "ok ok"
}

@test "the supervisor finds a calling thread on a kernel that has no descriptors for threads" {
    run strace -f -o "$OUTSIDE/trace" -e inject=landlock_create_ruleset:retval=4:when=1 \
        -e inject=pidfd_open:error=EINVAL:when=2 sbxsh -c 'python3 -c "$0"' '
import socket, threading
threading.Thread(target=lambda: print(socket.socket().connect_ex(("127.0.0.1", 3128)))).start()'
    assert_output 0
    grep -E 'pidfd_open\([0-9]+, (0x80|PIDFD_THREAD).*INJECTED' "$OUTSIDE/trace"
}

@test "where the host allows no supervisor, Unix sockets are refused and TCP works" {
    for fault in pidfd_getfd:error=EPERM seccomp:error=EBUSY:when=1; do
        run strace -f -o /dev/null -e inject=landlock_create_ruleset:retval=7:when=1 -e "inject=$fault" \
            sbxsh -c 'python3 "$0" unix && : </dev/tcp/127.0.0.1/3128' "$BATS_TEST_DIRNAME/probe.py"
        assert_success
        assert_output EPERM
    done
}
