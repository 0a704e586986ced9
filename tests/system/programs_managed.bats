#!/usr/bin/env bats
# Programs and steps of an enrolled account whose harness runs inside.

load helpers
load managed/helpers

setup_file() { managed_host; }
setup() { audit_setup; }

@test "a harness inside is held to the rules in each step, and an admin answers" {
    managed_policy policy.d/commands.conf <<<'sandbox = {
        commands = { deny = [ "git push *" ]; ask = [ "mkdir *" ]; }; };'
    as_account agent tee work/harness.py <"$BATS_TEST_DIRNAME/programs/harness.py" >/dev/null
    as_account agent tee work/script <<<'git -C . push; mkdir asked' >/dev/null
    background H 'cd work && python3 harness.py "sh script"' >"$TEST_FOLDER/output"
    # shellcheck disable=SC2016 # wait_for expands it.
    wait_for eval '[[ $(as_root sbxctl pending --json) ]]'
    as_root sbxctl approve "$(as_root sbxctl pending --json | jq -r .id)"
    wait "$PID"
    assert_has "$(<"$TEST_FOLDER/output")" '"git push" matches "git push *" in commands.deny'
    assert_equal "$(events exec 'select(.verdict != "allowed") | [.step, .verdict] + .argv | join(" ")')" \
        "$(events step 'select(.parent) | .step + " refused git -C . push", .step + " approved mkdir asked"')"
    assert_has "$(events change .path)" /home/agent/work/asked
}
