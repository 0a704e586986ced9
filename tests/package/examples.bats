#!/usr/bin/env bats
# The shipped examples of a secret's `command`, within the limits of the daemon's real unit.

# shellcheck disable=SC2016 # The sandbox expands these.

load ../system/helpers
load ../system/managed/helpers
load ../system/masks/helpers
load ../system/rotation/helpers
load booted

setup_file() {
    make_account agent
    boot_systemd
    booted sbxctl enroll agent
}

teardown_file() {
    halt_systemd
}

setup() {
    common_setup
    draw_secret
    at_teardown booted journalctl --unit sbxpolicyd
}

@test "the example for a GitHub App gets a token under the daemon's unit" {
    token_server_start 600
    app_policy
    H "curl -fsSH \"Authorization: Bearer \$GH_TOKEN\" https://$TOKEN_SERVER/private/"
    assert_equal "$(token_log good)" "$(token_log minted)"
}

@test "the example for systemd-creds decrypts a key under the daemon's unit" {
    as_root install -d -m 700 /etc/credstore.encrypted
    echo "$SECRET" >/tmp/key.txt
    booted systemd-creds encrypt --with-key=host /tmp/key.txt /etc/credstore.encrypted/api-key
    sed s/api.example.com/inj.test/ /usr/share/sbxsh/examples/systemd-creds.conf |
        managed_policy policy.d/key.conf
    H 'curl -sSH "Authorization: Bearer $API_KEY" https://inj.test/private/'
    assert_heard inj.test "login=Bearer $SECRET"
}
