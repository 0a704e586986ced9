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
