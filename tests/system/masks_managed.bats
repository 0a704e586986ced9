#!/usr/bin/env bats
# Masks for an enrolled account: root's store, a login's values, and what the account cannot change.

load helpers
load managed/helpers
load masks/helpers

setup_file() {
    managed_host
}

setup() {
    managed_setup
    draw_secret
    at_teardown as_root truncate -s 0 /etc/environment
}

# policy ENTRY_FIELDS [MORE]
policy() {
    managed_policy policy.d/mask.conf <<END
sandbox = {
  network = { allowedDomains = [ "ok.test", "inj.test", "github.com", "api.github.com" ];
              tlsTerminate = {}; };
  credentials = { envVars = ( { mode = "mask"; $1 } ); };
  ${2:-}
};
END
}

FOR_INJ='name = "TOKEN"; injectHosts = [ "inj.test" ];'

@test "root's store wins over a login's value, and that over the caller's" {
    policy "$FOR_INJ"
    as_account agent env TOKEN="caller-$SECRET" sbxsh -c "$SEND https://inj.test/private/"
    assert_heard inj.test "login=Bearer caller-$SECRET"
    as_root tee /etc/environment <<<"TOKEN=login-$SECRET"
    H "$SEND https://inj.test/private/"
    assert_heard inj.test "login=Bearer login-$SECRET"
    store TOKEN <<<"$SECRET"
    assert_placeholder "$(H 'echo $TOKEN')"
    H "$SEND -H \"X-Api-Key: \$TOKEN\" https://inj.test/private/; $SEND https://ok.test/private/"
    assert_heard inj.test "login=Bearer $SECRET key=fake_value_"
    refute_heard ok.test "$SECRET"
}

@test "no file or process of the account holds root's secret, inside or outside" {
    search="$SEND https://inj.test/private/; curl -su x:\$TOKEN https://inj.test/private/headers >echo;
        $(search_command); :"
    policy 'name = "OTHER";'
    managed_policy policy.d/pass.conf <<<'sandbox = { credentials = { pass = [ "TOKEN" ]; }; };'
    run as_account agent env --chdir work TOKEN="$SECRET" sbxsh -c "$search"
    assert_output_has /home/agent/work/echo
    assert_output_has /environ
    as_root rm /home/agent/work/echo # or undo would keep what that run wrote

    policy "$FOR_INJ"
    store TOKEN <<<"$SECRET"
    run H "cd work; $search"
    assert_output "200 "
    background H "$SEND https://inj.test/private/; touch work/started; until [ -e work/done ]; do sleep 0.1; done"
    wait_for as_root test -e /home/agent/work/started
    run as_account agent sh -c "$(search_command); touch work/done"
    assert_output ""
    assert_equal "$(as_root grep -rl "$SECRET" /var/lib/sbxsh /var/log/sbxsh "$MANAGED_STATE")" \
        /var/lib/sbxsh/secrets/TOKEN
}

@test "root's secret is denied to an entry with no injectHosts" {
    policy 'name = "TOKEN";'
    store TOKEN <<<"$SECRET"
    run H 'echo "${TOKEN-unset}"'
    assert_output_has "needs injectHosts"
    assert_output_has unset
}

@test "an account that may widen its policy can neither claim nor redirect root's secret" {
    policy "$FOR_INJ" 'userSettings = "merge";'
    store TOKEN <<<"$SECRET"
    store SPARE <<<"$SECRET"
    sandbox '{"network": {"parentProxy": {"https": "http://no.test:8080"}},
        "credentials": {"allowPlaintextInject": true, "envVars": [{"name": "OWN", "mode": "mask"},
        {"name": "SPARE", "mode": "mask"}, {"name": "TOKEN", "mode": "mask", "body": true}]}}'
    run --separate-stderr as_account agent env OWN=sesame-of-its-own sbxsh --settings "$SETTINGS" -c "
        for url in https://{inj,ok}.test http://inj.test; do $SEND \$url/private/; done
        TOKEN=\$OWN; $SEND https://ok.test/private/; echo \${SPARE-unset}"
    assert_output "200 401 401 200 unset"
    assert_heard_nothing no.test
}

@test "a login account's git and gh work with a token from root's store" {
    serve_repo "$REPO" app
    policy 'name = "GH_TOKEN"; injectHosts = [ "github.com", "api.github.com" ];' \
        'auth = { git = true; gh = true; };'
    store GH_TOKEN <<<"$SECRET"
    H 'cd work && gh api private/ && git clone --quiet git@github.com:private/git/app.git'
    assert_heard api.github.com "login=token $SECRET"
    assert_heard github.com "login=Basic x-access-token:$SECRET"
}

@test "a file of roots that the account could change is not taken, nor one behind its link" {
    at_teardown as_root rm -f /etc/roots.pem /etc/roots-link.pem
    as_root cp "$TEST_CA" /etc/roots.pem
    as_account agent sh -c 'cp /etc/roots.pem work && ln -s /etc/roots.pem work/link.pem'
    as_root ln -s /home/agent/work/roots.pem /etc/roots-link.pem
    store TOKEN <<<"$SECRET"
    for path in /home/agent/work/{roots,link}.pem /etc/roots{-link,}.pem; do
        assert_heard_nothing inj.test
        policy "$FOR_INJ"
        managed_policy policy.d/roots.conf \
            <<<"sandbox = { network = { tlsTerminate = { extraCaCertPaths = [ \"$path\" ]; }; }; };"
        run A -c "$SEND https://inj.test/private/"
        [[ $path == /etc/roots.pem ]] || assert_output_has "an enrolled account owns /home/agent/work/"
    done
    assert_heard inj.test "login=Bearer $SECRET"
    for mode in o+w +t; do
        as_root chmod "$mode" /etc/roots.pem
        run A --isolated -c true
        assert_output_has "anyone can change /etc/roots.pem"
    done
}
