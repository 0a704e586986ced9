#!/usr/bin/env bats
# Root's secrets, as they change under an agent that goes on running.

load helpers
load managed/helpers
load masks/helpers
load rotation/helpers

setup_file() {
    managed_host
}

setup() {
    managed_setup
    end_sessions
    draw_secret
}

# policy ENTRY_FIELDS [KEY]
policy() {
    managed_policy policy.d/mask.conf <<END
sandbox = {
  network = { allowedDomains = [ "ok.test", "inj.test" ]; tlsTerminate = {}; };
  credentials = { ${2:-envVars} = ( { mode = "mask"; $1 } ); };
};
END
}

FOR_INJ='name = "TOKEN"; injectHosts = [ "inj.test" ];'

@test "a new value, of any length, and a removal reach a running agent on its open connection" {
    policy "$FOR_INJ"
    store TOKEN <<<"$SECRET"
    agent_start H TOKEN
    sends "$SECRET"
    long=$SECRET-$(printf %070d 7)
    store TOKEN <<<"$long"
    wait_for sends "$long"
    assert_equal "$(H 'echo $TOKEN')" "$(ask token)"
    as_root sbxctl secret remove TOKEN
    wait_for sends "$(ask token)"
    assert_equal "$(server_log inj.test | grep -c connect)" 1
    assert_has "$(<"$BATS_TEST_TMPDIR/agent.errors")" "the secret was removed"
    assert_equal "$(H 'echo ${TOKEN-unset}')" unset
    store TOKEN <<<"again-$SECRET"
    assert_equal "$(H 'echo $TOKEN')" "$(ask token)"
    sends "again-$SECRET"
}

@test "a value that was replaced or removed is still kept out of responses, on new connections too" {
    policy "$FOR_INJ"
    store TOKEN <<<"$SECRET"
    agent_start H TOKEN
    store TOKEN <<<"sesame-second-$SRANDOM"
    wait_for not sends "$SECRET"
    assert_has "$(echoed "$SECRET")" "200 GET /headers?$(ask token) "
    as_root sbxctl secret remove TOKEN
    wait_for sends "$(ask token)"
    run H "curl -s https://{ok,inj}.test/headers?$SECRET | grep GET"
    assert_equal "${lines[0]}" "GET /headers?$SECRET HTTP/1.1"
    assert_equal "${lines[1]}" "GET /headers?$(ask token) HTTP/1.1"
}

@test "a proxy that starts after a value was replaced or removed keeps it out of responses too" {
    long=$SECRET-$(printf %070d 7)
    policy "$FOR_INJ"
    store TOKEN <<<"first-$SECRET"
    store TOKEN <<<"$long"
    agent_start H TOKEN
    assert_has "$(echoed "first-$SECRET")" "200 GET /headers?$(ask token) "
    store TOKEN <<<"third-$SECRET"
    proxy=$(pgrep --newest --uid sbxproxy)
    as_root kill -KILL "$proxy"
    wait_for gone "$proxy"
    ask inj.test / >/dev/null
    sends "third-$SECRET"
    assert_has "$(echoed "$long")" "200 GET /headers?$(ask token) "
    refute_has "$(<"$BATS_TEST_TMPDIR/agent.errors")" "the secret was removed"

    as_root sbxctl secret remove TOKEN
    end_sessions
    run H "curl -s https://inj.test/headers?{first,third}-$SECRET | grep GET"
    assert_output_has "GET /headers?fake_value_"
    refute_output_has "$SECRET"
    not as_root grep -r "$SECRET" /var/lib/sbxsh
    not as_account plain ls /run/sbxsh/replaced
}

@test "a value of root's command is kept out of responses after its proxy has died" {
    as_root install -D -m 600 /dev/stdin /etc/sbxsh/value <<<"first-$SECRET"
    policy "$FOR_INJ"' command = [ "/bin/cat", "/etc/sbxsh/value" ];'
    agent_start H TOKEN
    sends "first-$SECRET"
    as_root tee /etc/sbxsh/value <<<"second-$SECRET" >/dev/null
    proxy=$(pgrep --newest --uid sbxproxy)
    as_root kill -KILL "$proxy"
    wait_for gone "$proxy"
    ask inj.test / >/dev/null
    sends "second-$SECRET"
    assert_has "$(echoed "first-$SECRET")" "200 GET /headers?$(ask token) "
    not as_root grep -rs "$SECRET" /dev/shm /tmp/sbxsh-* /run/sbxsh/replaced
    # ssh-agent runs as the proxies' user too, and any account could take a name in a shared folder.
    assert_equal "$(as_root find /dev/shm /tmp /run/sbxsh -user sbxproxy)" ""
    assert_equal "$(as_root stat -c '%U %a' "/run/sbxsh/replaced/earlier-$(id -u agent)")" "root 600"
}

@test "a response under way is searched for the value of a session that starts beside it" {
    token_server_start 60
    as_root install -D -m 600 /dev/stdin /etc/sbxsh/value <<<"$SECRET"
    policy "name = \"TOKEN\"; injectHosts = [ \"$TOKEN_SERVER\" ];
        command = [ \"/bin/cat\", \"/etc/sbxsh/value\" ];"
    stream=$BATS_TEST_TMPDIR/stream
    background H "curl -sNH \"Authorization: Bearer \$TOKEN\" https://$TOKEN_SERVER/stream" >"$stream" 2>&1
    wait_for grep -q quiet "$stream"
    as_root tee /etc/sbxsh/value <<<"sesame-beside-$SRANDOM" >/dev/null
    A --isolated -c "$SEND https://$TOKEN_SERVER/private/"
    assert_has "$(token_log refused)" sesame-beside
    wait_for grep -qE 'fake_value_|sesame' "$stream"
    refute_has "$(<"$stream")" sesame
}

@test "a host that is taken off injectHosts gets the placeholder, and cannot send the value back" {
    policy 'name = "TOKEN"; injectHosts = [ "inj.test", "ok.test" ];'
    store TOKEN <<<"$SECRET"
    agent_start H TOKEN
    sends "$SECRET"
    policy 'name = "TOKEN"; injectHosts = [ "ok.test" ];'
    wait_for sends "$(ask token)"
    sends "$SECRET" ok.test
    assert_has "$(echoed "$SECRET")" "200 GET /headers?$(ask token) "
}

@test "a tunnel that is carried unread ends when its host comes to get the secret" {
    policy 'name = "TOKEN"; injectHosts = [ "ok.test" ];'
    store TOKEN <<<"$SECRET"
    agent_start H TOKEN
    sends "$(ask token)"
    policy "$FOR_INJ"
    wait_for sends "$SECRET"
    assert_equal "$(server_log inj.test | grep -c connect)" 2
}

@test "a response under way is searched for a newer value, and ends when its secret is removed" {
    token_server_start 60
    policy "name = \"TOKEN\"; injectHosts = [ \"$TOKEN_SERVER\" ];"
    store TOKEN <<<"$SECRET"
    stream=$BATS_TEST_TMPDIR/stream
    background H "curl -sNH \"Authorization: Bearer \$TOKEN\" https://$TOKEN_SERVER/stream" >"$stream" 2>&1
    wait_for grep -q quiet "$stream"
    store TOKEN <<<"sesame-newer-$SRANDOM"
    H "$SEND https://$TOKEN_SERVER/private/"
    assert_has "$(token_log refused)" sesame-newer
    wait_for grep -q fake_value_ "$stream"
    refute_has "$(<"$stream")" sesame
    as_root sbxctl secret remove TOKEN
    wait_for gone "$PID"
    assert_has "$(<"$stream")" "its secret TOKEN was removed"
}

@test "each account sends its own secret of one name, and else the one for all" {
    make_account other
    enroll other
    policy "$FOR_INJ"
    at_teardown as_root rm -f /var/lib/sbxsh/secrets/TOKEN@{agent,other}
    store TOKEN <<<"all-$SECRET"
    as_root sbxctl secret set --user other TOKEN <<<"other-$SECRET"
    agent_start H TOKEN
    sends "all-$SECRET"
    as_root sbxctl secret set --user agent TOKEN <<<"agent-$SECRET"
    wait_for sends "agent-$SECRET"
    # shellcheck disable=SC2029 # It is meant to expand here.
    ssh other "$SEND https://inj.test/private/"
    assert_has "$(server_log inj.test | tail -n 1)" "Bearer other-$SECRET"
    as_root sbxctl secret remove --user agent TOKEN
    wait_for sends "all-$SECRET"
}

@test "an entry takes the secret that it names, and no other value while that is missing" {
    policy "$FOR_INJ secret = \"WEB_TOKEN\";"
    store TOKEN <<<"wrong-$SECRET"
    run as_account agent env TOKEN="mine-$SECRET" sbxsh -c 'echo ${TOKEN-unset}'
    assert_output_has "root's store has no WEB_TOKEN for this account"
    assert_output_has unset
    store WEB_TOKEN <<<"$SECRET"
    H "$SEND https://inj.test/private/"
    assert_heard inj.test "login=Bearer $SECRET"
}

@test "an account's own entry can neither name root's secret nor run a command" {
    policy "$FOR_INJ"
    managed_policy policy.d/merge.conf <<<'sandbox = { userSettings = "merge"; };'
    store TOKEN <<<"$SECRET"
    sandbox '{"credentials": {"envVars": [
        {"name": "A", "mode": "mask", "injectHosts": ["ok.test"], "secret": "TOKEN"},
        {"name": "B", "mode": "mask", "injectHosts": ["ok.test"], "command": ["/bin/touch", "/tmp/ran"]}]}}'
    run A --settings "$SETTINGS" -c 'echo ${TOKEN:0:4} ${A-unset} ${B-unset}'
    assert_output_has "fake unset unset"
    assert_output_has "only managed policy can name a secret"
    assert_output_has "only managed policy can give an enrolled account a command"
    refute_exists /tmp/ran
}

@test "root's store fills a masked file, whether or not the host has it, and follows a change" {
    config() { printf 'server: https://%s\nusers:\n- user:\n    token: %s\n' "$@"; }
    at_teardown as_root rm -rf /home/agent/.kube
    config inj.test "$SECRET" | store KUBE
    policy 'path = "~/.kube/config"; secret = "KUBE"; extract = "token: (.+)"; injectHosts = [ "inj.test" ];' files
    for state in "no folder" "no file" "another file"; do
        [[ $state != "no file" ]] || as_account agent mkdir .kube
        [[ $state != "another file" ]] || account_file agent .kube/config <<<"the account's"
        run H 'cat ~/.kube/config'
        assert_equal "$state: ${lines[0]}" "$state: server: https://inj.test"
        assert_placeholder "${lines[3]#*token: }"
    done
    agent_start H .kube/config "'token: (.+)'"
    sends "$SECRET"
    config new.test "new-$SECRET" | store KUBE
    wait_for sends "new-$SECRET"
    assert_equal "$(H 'cat ~/.kube/config')" "$(config new.test "$(ask token)")"
}

@test "logins with different values in one session each send their own" {
    at_teardown as_root truncate -s 0 /etc/environment
    policy "$FOR_INJ"
    as_root tee /etc/environment <<<"TOKEN=first-$SECRET"
    agent_start H TOKEN
    as_root tee /etc/environment <<<"TOKEN=second-$SECRET"
    H "$SEND https://inj.test/private/"
    assert_heard inj.test "login=Bearer second-$SECRET"
    sends "first-$SECRET"
}

@test "a login's value reaches the next login, after a change of policy between the two" {
    at_teardown as_root truncate -s 0 /etc/environment
    policy 'name = "TOKEN"; injectHosts = [ "ok.test" ];'
    as_root tee /etc/environment <<<"TOKEN=$SECRET"
    H 'sleep 600 &>/dev/null &'
    policy "$FOR_INJ"
    # A session with a process looks at its policy twice a second, and gives no sign.
    sleep 1
    H "$SEND https://inj.test/private/"
    assert_heard inj.test "login=Bearer $SECRET"
}

@test "a placeholder outlives a proxy that dies after the secret has changed its length" {
    policy "$FOR_INJ"
    store TOKEN <<<"$SECRET"
    agent_start H TOKEN
    long=$SECRET-$(printf %070d 7)
    store TOKEN <<<"$long"
    wait_for sends "$long"
    proxy=$(pgrep --newest --uid sbxproxy)
    as_root kill -KILL "$proxy"
    wait_for gone "$proxy"
    ask inj.test / >/dev/null
    sends "$long"
}

@test "setting and removing a secret are on record, with the person and without the value" {
    as_root env SUDO_USER="$TEST_USER" SUDO_UID="$(id -u)" sbxctl secret set --user agent KEY <<<"$SECRET"
    as_root env SUDO_USER="$TEST_USER" SUDO_UID="$(id -u)" sbxctl secret remove --user agent KEY
    assert_equal "$(events admin 'select(.target == "KEY") | [.action, .account, .by]' | xargs)" \
        "[secret set,agent,$TEST_USER] [secret remove,agent,$TEST_USER]"
    refute_has "$(audit_log)" "$SECRET"
}
