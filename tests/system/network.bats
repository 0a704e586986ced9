#!/usr/bin/env bats
# Which hosts a command can reach.

load helpers
load network/helpers

PAGE='HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nthe host\n'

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

@test "a refusal gives the reason that policy has for it" {
    sandbox '{"network": {"allowedDomains": ["*.test"], "deniedDomains": ["no.test"],
                          "deniedDomainReasons": {"no.test": "use the mirror"}}}'
    run S 'curl -sS http://no.test/'
    assert_output_has "use the mirror"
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
