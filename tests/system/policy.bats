#!/usr/bin/env bats
# Where policy comes from, and which source wins.

load helpers

# Prints a libconfig policy with these keys under `sandbox`.
conf() {
    printf 'sandbox = {\n%s\n};\n' "$1"
}

# The command must not have run.
assert_refused_to_start() {
    run S 'touch ran'
    assert_status 125
    assert_output_has "$1"
    refute_exists ran
}

@test "a managed denial hides a file, and a drop-in adds to it" {
    echo one >"$OUTSIDE/one"
    echo two >"$OUTSIDE/two"
    run S "cat $OUTSIDE/one $OUTSIDE/two"
    assert_output $'one\ntwo'

    conf "filesystem = { denyRead = [ \"$OUTSIDE/one\" ]; };" | managed_policy
    run --separate-stderr S "cat $OUTSIDE/one $OUTSIDE/two"
    assert_output two

    conf "filesystem = { denyRead = [ \"$OUTSIDE/two\" ]; };" | managed_policy policy.d/more.conf
    run --separate-stderr S "cat $OUTSIDE/one $OUTSIDE/two"
    assert_status 1
    assert_output ""
}

@test "settings may be JSON text, a JSON file saved on Windows or a libconfig file" {
    local json='{"sandbox": {"credentials": {"envVars": [{"name": "PLAIN", "mode": "deny"},]}}}'
    printf '\xef\xbb\xbf// A comment\r\n%s\r\n' "$json" >"$OUTSIDE/a.json"
    conf 'credentials = { envVars = ( { name = "PLAIN"; mode = "deny"; } ); };' >"$OUTSIDE/a.conf"
    export PLAIN=seen
    run S 'printenv PLAIN'
    assert_output seen

    for SETTINGS in "$json" "$OUTSIDE/a.json" "$OUTSIDE/a.conf"; do
        run S 'printenv PLAIN || echo unset'
        assert_output unset
    done
}

@test "a broken managed file stops every command and names its line" {
    conf 'enabled = true;' | managed_policy policy.d/a.conf
    S true

    conf 'enabled = "yes";' | managed_policy policy.d/a.conf
    assert_refused_to_start "/etc/sbxsh/policy.d/a.conf:2: sandbox.enabled: expected true or false"
}

@test "a managed file that the user cannot read stops every command" {
    conf '' | managed_policy
    S true

    as_root chmod 600 /etc/sbxsh/policy.conf
    assert_refused_to_start "/etc/sbxsh/policy.conf: cannot be read: Permission denied"
}

@test "settings from a pipe are refused without waiting for it" {
    SETTINGS=$OUTSIDE/settings
    echo '{}' >"$SETTINGS"
    S true

    rm "$SETTINGS"
    mkfifo "$SETTINGS"
    assert_refused_to_start "not read from a pipe"
    run sbxsh --settings <(echo '{}') -c true
    assert_status 125
    assert_output_has "not read from a pipe"
}

@test "an unknown or unenforced key is told on stderr and the command runs" {
    sandbox '{"netwrok": {}, "network": {"requireHostMatch": true}}'
    run --separate-stderr S 'echo ran'
    assert_success
    assert_output ran
    assert_has "${stderr:-}" "sbxsh: --settings: unknown key sandbox.netwrok"
    assert_has "${stderr:-}" "sbxsh: --settings: network.requireHostMatch is not enforced"
}

@test "only managed policy turns the sandbox off" {
    conf 'enabled = false;' | managed_policy
    S "touch $OUTSIDE/allowed"
    assert_exists "$OUTSIDE/allowed"

    conf '' | managed_policy
    sandbox '{"enabled": false}'
    run S "touch $OUTSIDE/refused"
    assert_output_has "only managed policy may turn it off"
    refute_exists "$OUTSIDE/refused"
}

@test "under narrow, flags grant no writes and still deny them" {
    mkdir kept
    sandbox "{\"filesystem\": {\"allowWrite\": [\"$OUTSIDE\"]}}"
    S "touch $OUTSIDE/a kept/a"
    sbxsh --add-dir "$OUTSIDE" -c "touch $OUTSIDE/b"
    rm "$OUTSIDE/a" "$OUTSIDE/b" kept/a

    conf 'userSettings = "narrow";' | managed_policy
    sandbox "{\"filesystem\": {\"allowWrite\": [\"$OUTSIDE\"], \"denyWrite\": [\"kept\"]}}"
    run sbxsh --settings "$SETTINGS" --add-dir "$OUTSIDE" -c "touch $OUTSIDE/a kept/a ran"
    assert_output_has "filesystem.allowWrite \"$OUTSIDE\" is ignored"
    assert_output_has "--add-dir: "
    assert_exists ran
    refute_exists "$OUTSIDE/a"
    refute_exists kept/a
}

@test "under ignore, settings are not read" {
    SETTINGS='{broken'
    assert_refused_to_start "not valid JSON"

    conf 'userSettings = "ignore";' | managed_policy
    run S true
    assert_success
    assert_output_has "--settings is ignored"
}

@test "allowManagedDomainsOnly keeps a flag from allowing a host" {
    sbxsh --allow-host ok.test -c 'curl -fsS http://ok.test/'
    assert_heard ok.test
    forget_logs

    conf 'network = { allowManagedDomainsOnly = true; };' | managed_policy
    run sbxsh --allow-host ok.test -c 'curl -fsS http://ok.test/'
    assert_failure
    assert_output_has "managed policy sets network.allowManagedDomainsOnly"
    assert_heard_nothing ok.test
}

@test "allowManagedReadPathsOnly keeps a flag from reopening a hidden file" {
    echo private >"$OUTSIDE/file"
    sandbox "{\"filesystem\": {\"allowRead\": [\"$OUTSIDE/file\"]}}"
    conf "filesystem = { denyRead = [ \"$OUTSIDE\" ]; };" | managed_policy
    run S "cat $OUTSIDE/file"
    assert_output private

    conf 'filesystem = { allowManagedReadPathsOnly = true; };' | managed_policy policy.d/lock.conf
    run S "cat $OUTSIDE/file"
    assert_ran_and_failed
    refute_output_has private
}

@test "managed file rules keep a flag from disabling them" {
    sandbox '{"filesystem": {"disabled": true}}'
    S "touch $OUTSIDE/allowed"
    assert_exists "$OUTSIDE/allowed"

    conf 'filesystem = { denyRead = [ "~/notes" ]; };' | managed_policy
    run S "touch $OUTSIDE/refused"
    assert_output_has "filesystem.disabled is ignored"
    refute_exists "$OUTSIDE/refused"
}
