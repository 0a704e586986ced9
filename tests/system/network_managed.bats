#!/usr/bin/env bats
# The network of an enrolled account, whose proxy runs as another user.

load helpers
load managed/helpers

setup_file() {
    managed_host
}

setup() {
    managed_setup
    managed_policy policy.d/network.conf <<'END'
sandbox = { network = { allowedDomains = [ "ok.test:7" ]; publishPorts = [ 8110 ]; }; };
END
}

audited() {
    audit_log | grep -F "\"$1\"" | grep -qF "$2"
}

@test "a program that knows no proxy reaches allowed hosts, and each verdict is audited" {
    assert_equal "$(H 'head -n 1 </dev/tcp/ok.test/7')" "hello from ok.test"
    run H 'head -n 1 </dev/tcp/no.test/7'
    assert_failure
    assert_output_has "sbxsh: blocked no.test: not in network.allowedDomains"
    refute_looked_up no.test
    wait_for audited ok.test network.conf
    wait_for audited no.test "not in network.allowedDomains"
}

@test "managed policy publishes a port, and the account cannot add another" {
    as_account agent mkdir -p .claude
    account_file agent .claude/settings.json <<<'{"sandbox": {"network": {"publishPorts": [8111]}}}'
    at_teardown as_account agent rm .claude/settings.json
    background ssh agent 'python3 -uc "import socket
server = socket.create_server((\"127.0.0.1\", 8110))
print(\"ready\")
server.accept()[0].sendall(b\"hello from inside\")"' >"$OUTSIDE/log"
    wait_for grep -q ready "$OUTSIDE/log"
    assert_equal "$(ss -Hltn 'sport = 8111')" ""
    assert_equal "$(cat </dev/tcp/127.0.0.1/8110)" "hello from inside"
}

@test "a new policy ends the open connections that it refuses, by name or address, and no others" {
    local hosts='"ok.test", "inj.test", "sub.ok.test", "dual.test"'
    managed_policy policy.d/network.conf <<<"sandbox = { network = { allowedDomains = [ $hosts ]; }; };"
    as_root sbxctl reload
    background ssh agent 'exec 5<>/dev/tcp/ok.test/7 6<>/dev/tcp/inj.test/7 7<>/dev/tcp/sub.ok.test/7
        for fd in 5 6 7; do read -r <&$fd; done; echo ready
        while head -n 1 </dev/tcp/dual.test/7 | grep -q hello; do sleep 0.05; done
        trap "" PIPE; for fd in 5 6 7; do echo "echo of $fd" >&$fd; head -n 1 <&$fd; done' \
        >"$OUTSIDE/log" 2>&1
    wait_for grep -q ready "$OUTSIDE/log"
    managed_policy policy.d/network.conf <<END
sandbox = { network = { allowedDomains = [ "inj.test", "sub.ok.test" ];
                        deniedDomains = [ "$(address_of inj.test)" ]; }; };
END
    as_root sbxctl reload
    wait_for gone "$PID"
    assert_equal "$(grep "echo of" "$OUTSIDE/log")" "echo of 7"
    assert_has "$(<"$OUTSIDE/log")" "blocked ok.test:7: not in network.allowedDomains"
}

@test "a host that a new policy allows comes with its request rules, also in a running session" {
    background ssh agent 'exec 5<>/dev/tcp/ok.test/7; read -r <&5; echo ready
        until curl -fs http://inj.test/; do sleep 0.05; done
        curl -s http://inj.test/headers; curl -s https://inj.test/headers
        trap "" PIPE; echo still open >&5; head -n 1 <&5' >"$OUTSIDE/log" 2>&1
    wait_for grep -q ready "$OUTSIDE/log"
    managed_policy policy.d/network.conf <<'END'
sandbox = { network = { allowedDomains = [ "ok.test:7", "inj.test" ];
                        requests = ( { host = "*.test"; allow = [ "GET /" ]; } ); }; };
END
    as_root sbxctl reload
    wait_for gone "$PID"
    assert_heard inj.test "GET / "
    refute_has "$(server_log inj.test)" /headers
    refute_has "$(<"$OUTSIDE/log")" "still open"
}

@test "new request rules for an address end the open connections that reached it by a name" {
    managed_policy policy.d/network.conf <<'END'
sandbox = { network = { allowedDomains = [ "ok.test", "inj.test", "dual.test" ]; }; };
END
    as_root sbxctl reload
    background ssh agent 'exec 5<>/dev/tcp/ok.test/7 6<>/dev/tcp/inj.test/7
        for fd in 5 6; do read -r <&$fd; done; echo ready
        while head -n 1 </dev/tcp/dual.test/7 | grep -q hello; do sleep 0.05; done
        trap "" PIPE; for fd in 5 6; do echo "echo of $fd" >&$fd; head -n 1 <&$fd; done' \
        >"$OUTSIDE/log" 2>&1
    wait_for grep -q ready "$OUTSIDE/log"
    managed_policy policy.d/network.conf <<END
sandbox = { network = { allowedDomains = [ "ok.test", "inj.test" ];
                        requests = ( { host = "$(address_of ok.test)"; allow = [ "GET /" ]; } ); }; };
END
    as_root sbxctl reload
    wait_for gone "$PID"
    assert_equal "$(grep "echo of" "$OUTSIDE/log")" "echo of 6"
    assert_has "$(<"$OUTSIDE/log")" "blocked ok.test:7: it resolves to an address under network.requests"
}
