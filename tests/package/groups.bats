#!/usr/bin/env bats
# Enrolled groups, and the host's own enrolment, through the package's life.

load ../system/helpers
load ../system/managed/helpers
load ../system/managed/state
load helpers

setup_file() {
    forget_installation
    guest_install openssh-server
    sshd_start
}

setup() {
    common_setup
    at_teardown dpkg_as_root --purge sbxsh
}

@test "a group stays enrolled through an upgrade, and comes back after a removal" {
    as_root groupadd bots
    make_account agent --groups bots
    dpkg_as_root --install "$PACKAGE"
    as_root sbxctl enroll --group bots
    dpkg_as_root --install "$(later_package)"
    dpkg_as_root --remove sbxsh
    not H true
    assert_equal "$(as_root grep -rl sbxsh /etc/pam.d /etc/ssh)" ""

    dpkg_as_root --install "$PACKAGE"
    as_root sbxpolicyd 3>&-
    H sbxctl status
    assert_equal "$(sbxctl accounts --json | jq -r .group)" bots
    as_root sbxctl unenroll --group bots
    assert_equal "$(shell_of agent)" /bin/bash
}

@test "installing does not open ssh forwarding to an account whose shell is sbxsh" {
    make_account half --shell /usr/bin/sbxsh
    make_account plain
    remember_state
    dpkg_as_root --install "$PACKAGE"
    ssh -W ok.test:7 plain </dev/null
    not ssh -W ok.test:7 half </dev/null
    dpkg_as_root --remove sbxsh
    assert_state_kept
}
