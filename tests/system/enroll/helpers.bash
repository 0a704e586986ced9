# For tests of sbxctl enroll. Each starts with the account "agent", which is not enrolled yet.

load helpers
load managed/helpers
load managed/state

setup_file() {
    guest_install openssh-server
}

setup() {
    common_setup
    make_account agent
}

# usage: install_at PREFIX. A further installation is there until teardown.
install_at() {
    as_root cp -r "$CHECKOUT/build" "$1"
    at_teardown as_root rm -r "$1"
}

# usage: try_enroll ARGUMENT... Sets $status and $output.
try_enroll() {
    at_teardown as_root sbxctl unenroll "${@: -1}"
    run as_root sbxctl enroll "$@"
}

# usage: assert_refused PART ARGUMENT... Enrolment fails with such a message, and changes nothing.
assert_refused() {
    remember_state
    try_enroll "${@:2}"
    assert_status 1
    assert_output_has "$1"
    assert_state_kept
}
