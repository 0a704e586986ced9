#!/usr/bin/env bats
# One login that lasts, as an agent's does.

load ../system/helpers
load ../system/managed/helpers
load ../system/faults/helpers

setup_file() {
    managed_host
    forget_enroll_lock
}

setup() {
    managed_setup
}

@test "a harness runs 20,000 steps while the host edits files, policy and secrets, and nothing grows" {
    run --separate-stderr as_root env PYTHONPATH="$FAULTS" \
        python3 "$BATS_TEST_DIRNAME/soak/soak.py" "${SOAK_STEPS:-20000}" \
        setpriv --reuid "$TEST_USER" ssh agent 3>&-
    assert_success
    echo "# ${lines[0]}" >&3
}
