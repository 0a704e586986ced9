#!/usr/bin/env bats
# The guard waits for the supervisor until its time is up.

load ../system/helpers

@test "a change that has failed for a stalled supervisor is not made later" {
    local cases=$BATS_TEST_DIRNAME/../system/guard/cases.py
    touch early late
    background S 'python3 -B "$0" acl_on_cue' "$cases" >"$OUTSIDE/log"
    wait_for grep -q ok "$OUTSIDE/log"
    supervisor=$(pgrep -nx sbxsh-session)
    at_teardown kill -CONT "$supervisor"
    kill -STOP "$supervisor"
    touch go
    wait_for grep -q EIO "$OUTSIDE/log"
    kill -CONT "$supervisor"
    rm go
    wait "$PID"
    assert_file "$OUTSIDE/log" $'ok\nEIO\nok'
    assert_equal "$(python3 -B "$cases" show_acls early late | cut -d ' ' -f 1)" early
}
