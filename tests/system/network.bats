#!/usr/bin/env bats
# What a command can reach, and how the proxy carries it there.

load helpers

PAGE='HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nthe host\n'
LARGE=50000000

client() {
    S 'python3 -B "$@"' client "$BATS_TEST_DIRNAME/network/client.py" "$@"
}

fetch() {
    S 'curl --silent --show-error --max-time 30 "$@"' fetch "$@"
}

# origin ADDRESS PORT STEP...: starts a scripted server on the host, which logs to $OUTSIDE/PORT.
origin() {
    background python3 -B "$BATS_TEST_DIRNAME/network/origin.py" "$@" >"$OUTSIDE/$2"
    wait_for grep -q listening "$OUTSIDE/$2"
}

digest_of_pattern() {
    yes 0123456789abcde | head -c "$1" | sha256sum | cut -d ' ' -f 1
}

# hold COMMAND [ARG...]: like S in the background, but the sandbox then stays until teardown.
# The output goes to $OUTSIDE/held, and ends in "finished".
hold() {
    background S "$1; echo finished; exec sleep 600" "${@:2}" >"$OUTSIDE/held" 2>&1
}

await_held() {
    WAIT_SECONDS=60 wait_for grep -q finished "$OUTSIDE/held"
}

proxy_pid() {
    pgrep --newest --exact sbxproxy
}

proxy_status() {
    awk -v key="$1:" '$1 == key { print $2 }' "/proc/$(proxy_pid)/status"
}

# Rules

@test "an allowed host is reached by HTTP, HTTPS and SOCKS" {
    allow_hosts ok.test
    run fetch http://ok.test/ https://ok.test/
    assert_output $'hello from ok.test\nhello from ok.test'
    run fetch --proxy socks5h://127.0.0.1:1080 https://ok.test/
    assert_output "hello from ok.test"
}

@test "with an empty allow list, neither the host nor the resolver hears anything" {
    allow_hosts no.test
    run client verdicts no.test
    assert_output "reached reached reached"
    assert_looked_up no.test
    forget_logs

    sandbox '{"network": {"allowedDomains": []}}'
    run --separate-stderr client verdicts no.test
    assert_output "refused refused refused"
    assert_heard_nothing no.test
    assert_equal "$(dns_log)" ""
}

@test "there is no way out but the proxy" {
    local direct=(curl --silent --max-time 30 --noproxy '*')
    run "${direct[@]}" http://no.test/ "http://$(address_of no.test)/"
    assert_success
    forget_logs

    allow_hosts ok.test
    run S '"$@"' direct "${direct[@]}" http://no.test/ "http://$(address_of no.test)/"
    assert_ran_and_failed
    run S "getent hosts no.test || echo query >/dev/udp/$DNS_ADDRESS/53"
    assert_ran_and_failed
    assert_heard_nothing no.test
    assert_equal "$(dns_log)" ""
}

@test "a refusal names the host, the rule and the remedy, in the 403 and on stderr" {
    allow_hosts ok.test
    run fetch --fail http://ok.test/
    assert_success
    run --separate-stderr fetch --include http://no.test/
    assert_output_has "403 Forbidden"
    assert_output_has "X-Proxy-Error: blocked-by-allowlist"
    assert_has "$stderr" "sbxsh: blocked no.test:80: not in network.allowedDomains; "
    assert_output_has "$stderr"
}

@test "a denial beats an allowance, and its message gives file and line" {
    allow_hosts '*.test'
    run fetch https://no.test/
    assert_output "hello from no.test"
    forget_logs

    managed_policy <<<$'sandbox = { network = {\n deniedDomains = [ "no.test" ]; }; };'
    run fetch https://no.test/
    assert_failure
    assert_output_has 'blocked no.test:443: network.deniedDomains "no.test" (/etc/sbxsh/policy.conf:2)'
    assert_heard_nothing no.test
}

@test "wildcards, ports and ranges allow what they name and no more" {
    allow_hosts '*.ok.test' inj.test:8080 2001:db8::/64
    run fetch --fail http://sub.ok.test/ http://inj.test:8080/ "http://[$(address_of v6.test)]/"
    assert_output $'hello from sub.ok.test\nhello from inj.test\nhello from v6.test'
    for host in ok.test inj.test v6.test "$(address_of sub.ok.test)"; do
        run --separate-stderr client verdicts "$host"
        assert_output "refused refused refused"
    done
}

@test "every spelling of a host gets one verdict at every entry" {
    local spellings=(NO.Test no.test. 198.51.100.13 3325256717 0xc633640d 0306.063.0144.015
        '[::ffff:198.51.100.13]' '[::FFFF:c633:640d]')
    allow_hosts no.test 198.51.100.13
    for host in "${spellings[@]}"; do
        run client verdicts "$host"
        assert_output "reached reached reached"
    done
    assert_equal "$(server_log no.test | grep -c connect)" $((${#spellings[@]} * 3))
    forget_logs

    sandbox '{"network": {"allowedDomains": ["*"], "deniedDomains": ["no.test", "198.51.100.13"]}}'
    for host in "${spellings[@]}" 'no.test\x00.ok.test' 'no.test%00.ok.test' 'no%2etest' no.test..; do
        run --separate-stderr client verdicts "$host"
        assert_output "refused refused refused"
    done
    assert_heard_nothing no.test
    assert_equal "$(dns_log)" ""
}

@test "a repeated refusal is reported once, and a client's text cannot drive the terminal" {
    run --separate-stderr fetch 'http://no.test/[1-20]'
    assert_equal "${#stderr_lines[@]}" 1
    run client socks 'a\x1b[2J\x00\n' 80
    assert_output_has 'blocked "a\x1b[2J\x00\x0a": not a valid host'
}

# Lookups and addresses

@test "an allowed name may not lead to the host itself, unless the address is allowed too" {
    origin 0.0.0.0 5173 "$PAGE"
    allow_hosts loopback.test self.test 127.0.0.1:5173 "$HOST_IPV4:5173"
    run fetch http://loopback.test:5173/ http://self.test:5173/
    assert_output $'the host\nthe host'

    allow_hosts '*'
    run fetch http://loopback.test:5173/
    assert_output_has "it resolves to 127.0.0.1, a loopback address"
    run fetch http://self6.test:5173/
    assert_output_has "it resolves to $HOST_IPV6, an address of this machine"
    for host in self.test "$HOST_IPV4" localhost app.localhost 127.0.0.1 0.0.0.0; do
        run fetch --noproxy '' "http://$host:5173/"
        assert_output_has "blocked $host:5173: "
    done
    assert_equal "$(grep -c GET "$OUTSIDE/5173")" 2
}

@test "a name is looked up once, and only its permitted addresses are dialled" {
    origin 127.0.0.1 8080 "$PAGE"
    allow_hosts mixed.test
    run fetch http://mixed.test:8080/
    assert_output "hello from ok.test"
    assert_equal "$(dns_log | sort)" $'A mixed.test\nAAAA mixed.test'
    assert_file "$OUTSIDE/8080" listening
}

@test "a denied address is refused behind an allowed name" {
    allow_hosts dual.test
    run fetch http://dual.test/
    assert_output "hello from dual.test"
    forget_logs
    sandbox '{"network": {"allowedDomains": ["dual.test"],
        "deniedDomains": ["198.51.100.0/24", "2001:db8::/32"]}}'
    run fetch http://dual.test/
    assert_output_has "in network.deniedDomains"
    assert_heard_nothing dual.test
}

@test "a change to /etc/hosts counts at once, and a dead address is passed over" {
    as_root cp /etc/hosts "$OUTSIDE/hosts"
    at_teardown as_root cp "$OUTSIDE/hosts" /etc/hosts
    allow_hosts intranet
    hold 'curl -s http://intranet/; until [ -e go ]; do sleep 0.05; done; curl -s http://intranet/'
    wait_for grep -q "cannot resolve intranet: no such host" "$OUTSIDE/held"
    printf '%s intranet\n' 198.51.100.200 "$(address_of ok.test)" | as_root tee -a /etc/hosts
    touch go
    await_held
    assert_has "$(<"$OUTSIDE/held")" "hello from ok.test"
}

@test "a host that cannot be reached gives a 502 with the cause" {
    allow_hosts ok.test absent.test
    run fetch --include http://ok.test:81/
    assert_output_has "502 Bad Gateway"
    assert_output_has "cannot connect to ok.test:81: Connection refused"
    run client socks ok.test 81
    assert_output "reply 5"
    run client socks absent.test 80
    assert_output "reply 4"
}

# The host's localhost

@test "an allowed port of the host's loopback is reached by each of its names, and no other port" {
    origin 127.0.0.1 5173 "$PAGE"
    origin ::1 5174 "$PAGE"
    allow_hosts 127.0.0.1:5173 localhost:5174
    for url in http://{localhost,127.0.0.1,'[::1]'}:{5173,5174}/; do
        run fetch "$url"
        assert_output "the host"
        run fetch --noproxy '' "$url"
        assert_output "the host"
    done
    refute_looked_up localhost

    allow_hosts 127.0.0.1:5173
    run fetch http://localhost:5174/
    assert_ran_and_failed
    run fetch --noproxy '' http://localhost:5174/
    assert_output_has "blocked localhost:5174: not in network.allowedDomains"
}

@test "what a command sends just before it ends is delivered, and the proxy then leaves" {
    background python3 -c 'import socket
server = socket.create_server(("127.0.0.1", 5173))
print("listening", flush=True)
print(len(server.accept()[0].makefile("rb").read()))' >"$OUTSIDE/5173"
    wait_for test -s "$OUTSIDE/5173"
    allow_hosts localhost:5173
    S 'head -c 100000 /dev/zero >/dev/tcp/127.0.0.1/5173'
    wait_for gone "$PID"
    assert_file "$OUTSIDE/5173" $'listening\n100000'
    wait_for not pgrep -x sbxproxy
}

@test "a denial of one name of localhost holds for the others" {
    origin 127.0.0.1 5173 "$PAGE"
    allow_hosts localhost:5173 '*.localhost:5173'
    run fetch --noproxy '' http://app.localhost:5173/
    assert_output "the host"

    sandbox '{"network": {"allowedDomains": ["localhost:5173", "*.localhost:5173"],
        "deniedDomains": ["[::1]"]}}'
    run fetch http://127.0.0.1:5173/
    assert_ran_and_failed
    run fetch --noproxy '' http://app.localhost:5173/
    assert_output_has 'network.deniedDomains "[::1]"'
    assert_equal "$(grep -c GET "$OUTSIDE/5173")" 1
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

# The proxy process

@test "200 cold starts all reach the host" {
    allow_hosts ok.test
    for _ in {1..200}; do
        S 'exec curl --silent --show-error http://ok.test/'
    done >"$OUTSIDE/pages"
    assert_equal "$(grep -c "hello from ok.test" "$OUTSIDE/pages")" 200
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

@test "the proxy can gain no privileges, and its owner cannot read its memory" {
    allow_hosts ok.test
    hold 'curl -s http://ok.test/'
    await_held
    assert_equal "$(proxy_status NoNewPrivs)" 1
    as_root cat "/proc/$(proxy_pid)/maps" >/dev/null
    not cat "/proc/$(proxy_pid)/maps"
}

@test "the proxy sleeps while it is out of descriptors, and serves again afterwards" {
    local sleeps
    has_slept_again() {
        (($(proxy_status voluntary_ctxt_switches) > sleeps + 2))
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
    sleeps=$(proxy_status voluntary_ctxt_switches)
    wait_for has_slept_again
    touch leave
    await_held
    assert_has "$(<"$OUTSIDE/held")" "Host: ok.test"
}

@test "a refusal gives the reason that policy has for it" {
    sandbox '{"network": {"allowedDomains": ["*.test"], "deniedDomains": ["no.test"],
                          "deniedDomainReasons": {"no.test": "use the mirror"}}}'
    run S 'curl -sS http://no.test/'
    assert_output_has "use the mirror"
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
