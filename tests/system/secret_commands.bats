#!/usr/bin/env bats
# An enrolled account's masks that get their values from a `command`, and the shipped examples.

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
    at_teardown as_root rm -f /usr/local/bin/mint /run/mint.{runs,environment}
}

# mint SCRIPT: what the command does from now on. $run counts its runs.
mint() {
    as_root install /dev/stdin /usr/local/bin/mint.new <<<"#!/bin/bash
        echo >>/run/mint.runs; run=\$(wc -l </run/mint.runs); $1"
    as_root mv /usr/local/bin/mint{.new,}
}

runs() {
    as_root cat /run/mint.runs | wc -l
}

# policy [FIELDS [ARGUMENTS]]
policy() {
    managed_policy policy.d/mask.conf <<END
sandbox = {
  network = { allowedDomains = [ "inj.test" ]; tlsTerminate = {}; };
  credentials = { envVars = ( { name = "TOKEN"; mode = "mask"; injectHosts = [ "inj.test" ];
                                command = [ "/usr/local/bin/mint" ${2:+, $2} ]; ${1:-} } ); };
};
END
}

refused_for() {
    [[ $(ask inj.test /private/) == 403*"$1"* ]]
}

@test "requests wait together for one run, and commands that make none do not wait" {
    at_teardown as_root rm -f /run/mint.go
    mint "until [ -e /run/mint.go ]; do sleep 0.05; done; echo $SECRET"
    policy
    assert_placeholder "$(H 'echo "${TOKEN//[[:space:]]/+}"')"
    background H "$SEND --parallel --parallel-immediate 'https://inj.test/private/?[1-12]'" \
        >"$BATS_TEST_TMPDIR/statuses" 2>/dev/null
    all_connected() { (($(server_log inj.test | grep -c connect) == 12)); }
    wait_for all_connected
    as_root rm /run/mint.runs
    as_root touch /run/mint.go /run/mint.runs
    wait "$PID"
    assert_equal "$(<"$BATS_TEST_TMPDIR/statuses")" "$(printf '200 %.0s' {1..12})"
    assert_equal "$(runs)" 0
}

@test "a command runs again by refresh, and when it fails its value serves until it expires" {
    mint "echo $SECRET-\$run"
    policy 'refresh = "1s";'
    agent_start H TOKEN
    wait_for not sends "$SECRET-1"
    assert_has "$(echoed "$SECRET-1")" "200 GET /headers?$(ask token) "
    mint "echo '{\"value\": \"last-$SECRET\", \"expires_in\": 4}'"
    wait_for sends "last-$SECRET"
    mint "echo $SECRET >&2; touch /run/mint.environment; exit 3"
    wait_for as_root test -e /run/mint.environment
    sends "last-$SECRET"
    wait_for refused_for "it exited with status 3"
    refute_has "$(<"$BATS_TEST_TMPDIR/agent.errors")" "$SECRET"
    assert_has "$(<"$DAEMON_LOG")" "the command /usr/local/bin/mint gave no secret"
    mint "echo mended-$SECRET"
    wait_for sends "mended-$SECRET"
}

@test "a command that hangs is ended, and the request that waited is told so" {
    mint 'echo $$ >/run/mint.environment; exec sleep 600'
    policy
    agent_start H TOKEN
    wait_for as_root test -s /run/mint.environment
    hung=$(as_root cat /run/mint.environment)
    refused_for "it did not end in 10 seconds"
    wait_for gone "$hung"
    assert_has "$(ask inj.test /nowhere)" 403
}

@test "output that is no secret is refused with its cause" {
    policy
    mint true
    agent_start H TOKEN
    refused_for "it printed no value"
    mint yes
    wait_for refused_for "it printed over 65536 bytes"
}

@test "a command learns the account's name, and nothing that the account chooses" {
    mint "{ env -u _ -u SHLVL | sort; id -u; echo \"\$*\"; } >/run/mint.environment; echo $SECRET"
    policy '' '"$HOME", "a b"'
    as_account agent env EVIL=1 HOME=/home/agent/work TOKEN="mine-$SECRET" sbxsh -c "$SEND https://inj.test/private/"
    assert_heard inj.test "login=Bearer $SECRET"
    assert_equal "$(as_root cat /run/mint.environment | paste -sd ' ')" \
        'HOME=/root LANG=C.UTF-8 PATH=/usr/local/bin:/usr/bin:/bin PWD=/ SBXSH_USER=agent 0 $HOME a b'
}

@test "a program or a file among its arguments that the account could change is not run" {
    mint "echo $SECRET"
    policy '' '"--key=/etc/hostname"'
    agent_start H TOKEN
    sends "$SECRET"
    policy '' '"--key=/home/agent/work/absent"'
    wait_for refused_for "others can change /home/agent/work"
    as_root chmod g+w /usr/local/bin/mint
    policy
    wait_for refused_for "others can change /usr/local/bin/mint"
    assert_equal "$(runs)" 1
}

@test "a command is not run on a file that any account could write or make, however it is named" {
    at_teardown as_root rm -f /run/mint.{group,plain}
    as_root install -m 664 -g agent /dev/null /run/mint.group
    as_root install -m 644 -o plain /dev/null /run/mint.plain
    mint "echo $SECRET"
    policy '' '"cat /etc/hostname 2>/dev/null", "https://ok.test/tmp", "/no/such/path", "/dev/stdout"'
    agent_start H TOKEN
    sends "$SECRET"
    while read -r culprit word; do
        policy '' "\"$word\""
        wait_for refused_for "others can change $culprit"
    done <<'END'
/run/mint.group /run/mint.group
/run/mint.plain /run/mint.plain
/tmp /tmp/absent/key
/home/agent/work cd /home/agent/work && ./mint
/run/mint.group CONFIG=/run/mint.group
/run/mint.plain -K/run/mint.plain
/run/mint.group file:///run/mint.group
END
    assert_equal "$(runs)" 1
}

@test "the example for a GitHub App gets tokens with the App's key alone" {
    token_server_start 600
    app_policy
    run H "gh auth token; curl -sH \"Authorization: Bearer \$GH_TOKEN\" https://$TOKEN_SERVER/private/headers"
    assert_output_has "Authorization: Bearer ${lines[0]}"
    assert_placeholder "${lines[0]}"
    assert_equal "$(token_log good)" "$(token_log minted)"
    end_sessions
    openssl genrsa 2048 | as_root tee "$APP_KEY" >/dev/null
    run H "curl -sH \"Authorization: Bearer \$GH_TOKEN\" https://$TOKEN_SERVER/private/"
    assert_output_has "it exited with status 22"
    assert_has "$(token_log refused)" jwt
}

@test "the example for systemd-creds serves the key that is encrypted on disk, and its successor" {
    encrypt() { as_root systemd-creds encrypt --with-key=host - /etc/credstore.encrypted/api-key; }
    at_teardown as_root rm -f /etc/credstore.encrypted/api-key
    as_root install -d -m 700 /etc/credstore.encrypted
    encrypt <<<"$SECRET"
    sed 's/api.example.com/inj.test/; s/"5m"/"1s"/' /usr/share/sbxsh/examples/systemd-creds.conf |
        managed_policy policy.d/key.conf
    agent_start H API_KEY
    sends "$SECRET"
    encrypt <<<"new-$SECRET"
    wait_for sends "new-$SECRET"
}
