#!/usr/bin/env bats
# How the proxy carries HTTP and tunnels.

load helpers
load network/helpers

LARGE=50000000

digest_of_pattern() {
    yes 0123456789abcde | head -c "$1" | sha256sum | cut -d ' ' -f 1
}

# HTTP

@test "each request on a kept connection is judged and routed anew" {
    allow_hosts ok.test inj.test
    run client send "$(printf 'GET http://%s/ HTTP/1.1\\r\\n\\r\\n' ok.test ok.test inj.test no.test)"
    assert_equal "$(grep -c "hello from ok.test" <<<"$output")" 2
    assert_output_has "hello from inj.test"
    assert_output_has "403 Forbidden"
    assert_equal "$(server_log ok.test | grep -c connect)" 1
    assert_heard_nothing no.test
}

@test "a Host header that names another host is refused, also on a later request" {
    allow_hosts ok.test no.test
    run client send 'GET http://ok.test/ HTTP/1.1\r\nHost: OK.test:80\r\n\r\n' '?hello from ok.test' \
        'GET http://ok.test/ HTTP/1.1\r\nHost: no.test\r\n\r\n'
    assert_output_has "200 OK"
    assert_output_has 'blocked ok.test:80: the Host header names another host, "no.test"'
    refute_has "$(server_log ok.test)" no.test
}

@test "headers meant for the proxy do not reach the origin" {
    allow_hosts ok.test
    run fetch --proxy-user me:secret -H 'Connection: X-Hop' -H 'X-Hop: 1' -H 'X-Kept: 1' \
        http://ok.test/headers
    assert_output_has "X-Kept: 1"
    refute_output_has Proxy-
    refute_output_has X-Hop
}

@test "ambiguous framing and oversized heads never reach the origin" {
    local start='POST http://ok.test/upload HTTP/1.1\r\nTransfer-Encoding: chunked\r\n'
    allow_hosts ok.test
    run client send "$start"'\r\n0\r\n\r\n' .
    assert_output_has "200 OK"
    forget_logs
    run client send "$start"'Content-Length: 5\r\n\r\n0\r\n\r\n'
    assert_output_has "400 Bad Request"
    run client send "${start}A: $(printf %070000d 0)"'\r\n\r\n0\r\n\r\n'
    assert_output_has "431 Request Header Fields Too Large"
    assert_heard_nothing ok.test
}

@test "large bodies arrive whole in every framing, in bounded memory" {
    local digest
    digest=$(digest_of_pattern $LARGE)
    allow_hosts ok.test
    yes 0123456789abcde | head -c $LARGE >large
    # shellcheck disable=SC2016 # It expands inside.
    hold 'curl -sST large http://ok.test/upload; curl -sST - http://ok.test/upload <large
        for path in bytes chunked close; do curl -sS "http://ok.test/$path/$1" | sha256sum; done
        curl -sS --http1.0 "http://ok.test/chunked/$1" | sha256sum
        curl -sS "https://ok.test/bytes/$1" | sha256sum
        python3 -B "$0" stall plain "$1"; python3 -B "$0" stall connect "$1"' \
        "$BATS_TEST_DIRNAME/network/client.py" $LARGE
    await_held
    assert_equal "$(grep -c "$digest" "$OUTSIDE/held")" 9
    skip_if_sanitized "ASan holds freed memory back"
    (($(proxy_status VmHWM) < 8192))
}

@test "HEAD, 204 and 100 Continue leave the connection fit for the next request" {
    allow_hosts ok.test
    run client send 'HEAD http://ok.test/bytes/99 HTTP/1.1\r\n\r\n' \
        'GET http://ok.test/status/204 HTTP/1.1\r\n\r\n' \
        'PUT http://ok.test/upload HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n' \
        '?100 Continue' hi .
    assert_output_has "Content-Length: 99"
    assert_output_has "HTTP/1.1 204"
    assert_output_has "2 $(printf hi | sha256sum | cut -d ' ' -f 1)"
    assert_equal "$(server_log ok.test | grep -c connect)" 1
}

@test "a request and its response stream at the same time" {
    origin 127.0.0.1 5173 'HTTP/1.1 200 OK\r\n\r\nfirst event\n' '?ping' 'second event\n'
    allow_hosts localhost:5173
    run client send 'POST http://localhost:5173/ HTTP/1.1\r\nContent-Length: 4\r\n\r\n' \
        '?first event' ping
    assert_output_has $'first event\nsecond event'
}

@test "an upgrade becomes a tunnel only if the client asked for it" {
    local upgrade='Connection: Upgrade\r\nUpgrade: websocket\r\n\r\n'
    origin 127.0.0.1 5173 'HTTP/1.1 101 Switching\r\n'"${upgrade}early" '?ping' pong
    allow_hosts localhost:5173
    run client send 'GET http://localhost:5173/ HTTP/1.1\r\n'"$upgrade" '?early' ping
    assert_output_has $'Upgrade: websocket\nConnection: Upgrade\n\nearlypong'
    run client send 'GET http://localhost:5173/ HTTP/1.1\r\n\r\n'
    assert_output_has "it switched protocols unasked"
}

@test "a response that is cut short never looks complete" {
    origin 127.0.0.1 5173 'HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\npart\r\n'
    origin 127.0.0.1 5174 'HTTP/1.1 200 OK\r\n\r\npart' '!'
    allow_hosts localhost:5173 localhost:5174
    for port in 5173 5174; do
        run client send "GET http://localhost:$port/ HTTP/1.0"'\r\n\r\n'
        assert_output_has "part<reset>"
    done
    run client send 'CONNECT localhost:5174 HTTP/1.1\r\n\r\nGET /\r\n\r\n'
    assert_output_has "part<reset>"
}

@test "a client that is still uploading gets its answer" {
    allow_hosts ok.test
    run client upload http://ok.test/upload $LARGE
    assert_output 200
    run --separate-stderr client upload http://no.test/upload $LARGE
    assert_output 403
}

# Tunnels

@test "a server may speak first, and a client that stops sending still gets the rest" {
    allow_hosts ok.test
    for way in connect socks; do
        run client echo $way ok.test
        assert_output $'hello from ok.test\nwhole'
    done
}

@test "a TLS hello for another host is refused, however it is split" {
    allow_hosts ok.test
    for way in connect socks; do
        run client tls $way ok.test OK.test
        assert_output "shook hands"
        run client tls $way ok.test no.test
        assert_output_has ALERT_ACCESS_DENIED
        assert_output_has 'blocked ok.test:443: the TLS handshake names another host, "no.test"'
    done
}

@test "SOCKS takes addresses of both families, and no command but CONNECT" {
    allow_hosts "$(address_of ok.test)" "[$(address_of v6.test)]"
    for address in "$(address_of ok.test)" "::ffff:$(address_of ok.test)" "$(address_of v6.test)"; do
        run client socks "<$address>" 80
        assert_output "reply 0"
    done
    run --separate-stderr client socks "<$(address_of no.test)>" 80
    assert_output "reply 2"
    for operation in 2 3; do
        run client socks "<$(address_of ok.test)>" 80 $operation
        assert_output "reply 7"
    done
}
