#!/usr/bin/env bats
# Many commands, and many connections.

load helpers

@test "10,000 commands, 50 at a time, all work and leave nothing: standalone" {
    stage plain
    load_test 10000 50
}

@test "10,000 commands, 50 at a time, all work and leave nothing: managed" {
    stage agent
    load_test 10000 50
}

proxy_has() {
    (($(as_root ls "/proc/$1/fd" | wc -l) == $2))
}

proxy_memory() {
    awk '/^RssAnon/ { print $2 }' "/proc/$1/status"
}

@test "2,000 open connections all answer, and leave nothing in the proxy" {
    for account in plain agent; do
        stage "$account"
        crowd=(as_account "$account" env --chdir work sbxsh -c "python3 $FAULTS/crowd.py \$0")
        as_account "$account" env --chdir work sbxsh -c 'sleep 1000 &>/dev/null &' 3>&-
        "${crowd[@]}" 0
        proxy=$(pgrep -nx sbxproxy)
        "${crowd[@]}" 1
        idle=$(as_root ls "/proc/$proxy/fd" | wc -l)
        memory=()
        for _ in 1 2 3 4; do
            assert_equal "$("${crowd[@]}" 2000)" 2000
            wait_for proxy_has "$proxy" "$idle"
            memory+=("$(proxy_memory "$proxy")")
        done
        echo "# $account: $idle descriptors; kB after each round: ${memory[*]}" >&3
        ((memory[3] < memory[0] + 2048))
        end_sessions
    done
}

@test "a client that does not read its download costs the proxy next to no memory" {
    stage plain
    background as_account plain env --chdir work sbxsh -c \
        'curl -sS https://inj.test/bytes/2000000000 | { head -c 1 >begun; sleep 100; }'
    wait_for test -s begun
    sleep 5
    used=$(proxy_memory "$(pgrep -nx sbxproxy)")
    echo "# $used kB" >&3
    ((used < 8192))
}

@test "the proxy hangs up on a client that never ends its request, and keeps a quiet tunnel" {
    allow_hosts ok.test
    run S 'python3 "$0"' "$BATS_TEST_DIRNAME/dawdle.py"
    assert_success
    assert_output $'head: cut off\nSOCKS: cut off\nidle: cut off\ntunnel: open'
}

@test "past 256 connections to a published port a client waits, until one closes" {
    sandbox '{"network": {"publishPorts": [8101]}}'
    background S 'exec python3 -uc "$0"' '
import socketserver
class Greeter(socketserver.BaseRequestHandler):
    def handle(self):
        self.request.sendall(b"hello\n")
        self.request.recv(1)
server = socketserver.ThreadingTCPServer(("127.0.0.1", 8101), Greeter)
print("listening")
server.serve_forever()' >"$OUTSIDE/said"
    wait_for test -s "$OUTSIDE/said"
    wait_for bash -c 'read -r </dev/tcp/127.0.0.1/8101'
    for _ in {1..256}; do
        exec {served}<>/dev/tcp/127.0.0.1/8101
        read -r -t 20 -u "$served"
    done
    exec {waiting}<>/dev/tcp/127.0.0.1/8101
    not read -r -t 1 -u "$waiting"
    exec {served}>&-
    read -r -t 20 -u "$waiting"
    assert_equal "$REPLY" hello
}

@test "a caller that says nothing is sent away by the daemon" {
    assert_has "$(as_account agent python3 "$CHECKOUT/tests/system/daemon/caller.py" stall)" "in 5 seconds"
}

@test "a slow daemon serves an account in time while another floods it" {
    default_policy
    make_account other
    enroll other
    background as_root strace -qq -o "$OUTSIDE/trace" -p "$(daemon_pid)" -e trace=clone \
        -e inject=clone:delay_enter=50ms
    at_teardown as_root kill "$PID"
    background as_account other timeout 60 python3 "$CHECKOUT/tests/system/daemon/caller.py" flood \
        >"$OUTSIDE/said"
    wait_for test -s "$OUTSIDE/said"
    at_teardown as_root kill "$(pgrep -u other -x python3)"
    wait_for as_root grep -q DELAYED "$OUTSIDE/trace"
    for _ in {1..10}; do
        as_account agent sbxsh -c true
    done
}

daemon_queue_is() {
    (($(ss --no-header --unix --listening src "$DAEMON_SOCKET" | awk '{ print $3 }') == $1))
}

@test "a daemon that is out of descriptors says so, and serves again afterwards" {
    default_policy
    daemon_stop
    at_teardown daemon_start
    at_teardown daemon_stop
    (ulimit -n 80 && daemon_start)
    as_account agent env --chdir work sbxsh -c true
    end_sessions # or the next command would use its line to the daemon

    # While it is stopped a crowd lines up, and a command behind that.
    at_teardown as_root kill -CONT "$(daemon_pid)"
    as_root kill -STOP "$(daemon_pid)"
    background as_account agent python3 "$CHECKOUT/tests/system/daemon/caller.py" hold 30
    wait_for daemon_queue_is 30
    at_teardown as_root kill "$(pgrep -u agent -x python3)"
    background as_account agent env --chdir work sbxsh -c 'echo ran' &>"$OUTSIDE/said"
    wait_for daemon_queue_is 31
    as_root kill -CONT "$(daemon_pid)"
    status=0
    wait "$PID" || status=$?
    output=$(<"$OUTSIDE/said")
    assert_status 125
    assert_output "sbxsh: sbxpolicyd is out of descriptors; ask an admin to raise its limit"
    wait_for as_account agent env --chdir work sbxsh -c true
}
