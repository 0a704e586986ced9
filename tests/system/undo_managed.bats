#!/usr/bin/env bats
# The history of an enrolled account, for root.

load helpers
load managed/helpers

setup_file() { managed_host; }
setup() { audit_setup; }

@test "root undoes an account's step, with that account's rights" {
    H 'cd work; mkdir -p shut; echo one >one; echo two >shut/two'
    H 'cd work; rm one shut/two'
    as_root chown root /home/agent/work/shut
    at_teardown as_root rm -rf /home/agent/work/shut /home/agent/work/one
    assert_has "$(as_root sbxctl history --user agent)" 'rm one shut/two'
    assert_has "$(as_root sbxctl diff --user agent)" '-two'
    run as_root sbxctl undo --user agent
    assert_status 1
    assert_output_has 'left shut/two alone: Permission denied'
    assert_equal "$(as_root stat -c %U /home/agent/work/one)" agent
    assert_equal "$(events admin .action | tail -1 | xargs)" undo
    run sbxctl history --user agent
    assert_output_has 'only root'
}
