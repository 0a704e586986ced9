#!/usr/bin/env bats
# network.unlisted = "log".

# shellcheck disable=SC2016 # The sandbox expands these.

load helpers
load managed/helpers

setup_file() {
    make_account agent
    enroll agent
    daemon_start
}

setup() {
    common_setup
    default_policy
    as_root find /var/log/sbxsh -type f -delete
}

network() {
    managed_policy policy.d/test.conf <<<"sandbox = { network = { $1 }; };"
}

@test "an unlisted host is let through by every route, silently, and recorded for learn" {
    not A -c 'curl -fsS http://sub.ok.test/'
    as_root find /var/log/sbxsh -type f -delete
    network 'unlisted = "log"; allowedDomains = [ "inj.test" ];'
    run A -c 'curl -fsS https://ok.test/ http://inj.test/; head -1 </dev/tcp/sub.ok.test/7'
    assert_output $'hello from ok.test\nhello from inj.test\nhello from sub.ok.test'
    wait_for audit_has sub.ok.test
    assert_equal "$(events connection 'select(.rule | test("let through")) | [.host, .verdict]' | xargs)" \
        "[ok.test,allowed] [sub.ok.test,allowed]"
    assert_has "$(A -c 'sbxctl why connect ok.test')" 'allowed: not in network.allowedDomains; let through'
    assert_has "$(as_account agent env --chdir work sbxctl learn -- 'curl -s http://dual.test/')" '"dual.test:80"'

    as_root sh -c 'sbxctl learn >/etc/sbxsh/policy.d/learnt.conf'
    refute_has "$(</etc/sbxsh/policy.d/learnt.conf)" inj.test
    network ''
    A -c 'curl -fsS https://ok.test/'
    not A -c 'curl -fsS https://no.test/'
}

@test "denials, reserved addresses, request rules and locks hold" {
    network 'unlisted = "log"; deniedDomains = [ "no.test" ];
        requests = ( { host = "ok.test"; deny = [ "GET /headers" ]; } );'
    A -c 'curl -fsS http://ok.test/'
    for url in no.test loopback.test self.test "$HOST_IPV4" ok.test/headers; do
        run A -c "curl -fsS http://$url"
        assert_output_has "sbxsh: blocked"
    done
    assert_heard_nothing no.test
    not A --settings '{"sandbox": {"network": {"strictAllowlist": true}}}' -c 'curl -fsS http://ok.test/'
}

@test "neither an enrolled account nor a project can turn it on" {
    settings='{"sandbox": {"network": {"unlisted": "log"}}}'
    not A --settings "$settings" -c 'curl -fsS http://no.test/'
    mkdir .claude
    echo "$settings" >.claude/settings.json
    not S 'curl -fsS http://no.test/'
    assert_heard_nothing no.test
    sbxsh --settings "$settings" -c 'curl -fsS http://ok.test/'
}

@test "a host that is only let through gets no secret, and standalone use feeds learn too" {
    sandbox '{"network": {"unlisted": "log", "allowedDomains": ["inj.test"], "tlsTerminate": {}},
        "credentials": {"envVars": [{"name": "KEY", "mode": "mask"}]}}'
    KEY=sesame0123456789abcdef run S 'for host in inj.test ok.test; do
        curl -s -o /dev/null -w "%{http_code} " -H "Authorization: $KEY" "https://$host/private/"; done'
    assert_output "200 401 "
    refute_has "$(server_log ok.test)" sesame
    run sbxctl learn
    assert_output_has '"ok.test:443"'
    refute_output_has inj.test
}

@test "enforcing ends a connection that was only let through" {
    network 'unlisted = "log";'
    background A -c 'cat </dev/tcp/ok.test/7' &>"$OUTSIDE/said"
    wait_for grep -q "hello from ok.test" "$OUTSIDE/said"
    network ''
    wait_for grep -q "blocked ok.test:7" "$OUTSIDE/said"
}
