#!/usr/bin/env bats
# The proxy as a process: its start and end, its rights, and what it does under strain.

load helpers
load network/helpers

@test "150 cold starts all reach the host" {
    allow_hosts ok.test
    for _ in {1..150}; do
        sbxsh --isolated --settings "$SETTINGS" -c 'exec curl --silent --show-error http://ok.test/'
    done >"$OUTSIDE/pages"
    assert_equal "$(grep -c "hello from ok.test" "$OUTSIDE/pages")" 150
}

@test "200 fresh connections all succeed, and leave no descriptor behind" {
    few_descriptors() {
        local open
        open=$(as_root ls "/proc/$(proxy_pid)/fd") && (($(wc -l <<<"$open") < 19))
    }
    allow_hosts ok.test
    # shellcheck disable=SC2016 # It expands inside.
    hold 'python3 -B "$0" fresh 200' "$BATS_TEST_DIRNAME/network/client.py"
    await_held
    assert_file "$OUTSIDE/held" $'200\nfinished'
    wait_for few_descriptors
}

@test "what a command sends just before it ends is delivered, and the proxy then leaves" {
    background python3 -c 'import socket
server = socket.create_server(("127.0.0.1", 5173))
print("listening", flush=True)
print(len(server.accept()[0].makefile("rb").read()))' >"$OUTSIDE/5173"
    wait_for test -s "$OUTSIDE/5173"
    sandbox '{"network": {"allowedDomains": ["localhost:5173"]}, "sessions": {"idleTimeout": 0}}'
    S 'head -c 100000 /dev/zero >/dev/tcp/127.0.0.1/5173'
    wait_for gone "$PID"
    assert_file "$OUTSIDE/5173" $'listening\n100000'
    wait_for not pgrep -x sbxproxy
}

@test "the proxy can gain no privileges, and its owner cannot read its memory" {
    allow_hosts ok.test
    hold 'curl -s http://ok.test/'
    await_held
    assert_equal "$(proxy_status NoNewPrivs)" 1
    as_root cat "/proc/$(proxy_pid)/maps" >/dev/null
    not cat "/proc/$(proxy_pid)/maps"
}

@test "the proxy sleeps while it is out of descriptors, and serves again afterwards" {
    # One that spun on the waiting connections would always be runnable.
    sleeps() {
        [[ $(proxy_status State) == S ]]
    }
    allow_hosts ok.test
    # shellcheck disable=SC2016 # It expands inside.
    hold 'await() { until [ -e "$1" ]; do sleep 0.05; done; }
        curl -s http://ok.test/; await crowd; await leave | python3 -B "$0" crowd 60
        curl -s --retry 5 http://ok.test/headers' "$BATS_TEST_DIRNAME/network/client.py"
    wait_for grep -q hello "$OUTSIDE/held"
    prlimit --pid "$(proxy_pid)" --nofile=32
    touch crowd
    wait_for grep -q "out of file descriptors" "$OUTSIDE/held"
    wait_for sleeps
    touch leave
    await_held
    assert_has "$(<"$OUTSIDE/held")" "Host: ok.test"
}

# These come last, as their proxies go on asking for a while.

@test "connections that wait for one name share a query, and each gets the answer" {
    allow_hosts silent.test ok.test
    run S 'for _ in {1..20}; do
            exec {fd}<>/dev/tcp/127.0.0.1/3128
            printf "CONNECT silent.test:80 HTTP/1.1\r\n\r\n" >&$fd
        done
        curl -s --no-progress-meter --parallel --parallel-immediate "http://ok.test/?[1-20]"'
    assert_equal "$(grep -c "hello from ok.test" <<<"$output")" 20
    assert_looked_up silent.test
    # A query that gets no answer is sent three times.
    (($(dns_log | grep -cx "A silent.test") <= 3))
}

@test "a lookup that gets no answer holds up no other client" {
    allow_hosts silent.test ok.test
    hold 'curl -s http://silent.test/ & until [ -e go ]; do sleep 0.05; done; curl -s http://ok.test/'
    wait_for assert_looked_up silent.test
    touch go
    await_held
    assert_file "$OUTSIDE/held" $'hello from ok.test\nfinished'
}
