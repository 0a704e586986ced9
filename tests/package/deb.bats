#!/usr/bin/env bats
# The package's life on a host where no systemd runs.

load ../system/helpers
load ../system/managed/helpers
load ../system/managed/state
load helpers

setup_file() {
    forget_installation
    guest_install openssh-server
    make_account plain
    sshd_start
}

setup() {
    common_setup
    make_account agent
    remember_state
    at_teardown dpkg_as_root --purge sbxsh
    dpkg_as_root --install "$PACKAGE"
}

confine_agent() {
    as_root sbxctl enroll agent
    policy_with_secret
    as_root sbxpolicyd 3>&-
}

@test "lintian has no finding, and the package names what is linked into it" {
    run lintian --fail-on error,warning "$PACKAGE"
    assert_success
    assert_output ""
    [[ $(dpkg-deb --field "$PACKAGE" Built-Using) == "glibc (= "*"), json-c (= "*"), libconfig (= "* ]]
    assert_equal "sbxsh $(dpkg-deb --field "$PACKAGE" Version)" "$(sbxsh --version)"
}

@test "installing changes no account, PAM file or service, and sbxsh works at once" {
    assert_state_kept
    not pgrep -x sbxpolicyd
    run S "touch made; touch '$OUTSIDE/made'"
    assert_exists made
    refute_exists "$OUTSIDE/made"
    man -w sbxsh sbxctl sbxpolicyd sbxproxy pam_sbxsh sbxsh.conf
}

@test "an upgrade restarts the daemon, and a live login goes on, confined and with its secret" {
    confine_agent
    as_root sed -i 's/^# The managed/# Edited. &/' /etc/sbxsh/policy.conf
    terminal_start ssh -tt agent
    terminal_type "echo \$((6 * 7)); $USE_SECRET"
    terminal_wait "hello from inj.test"
    daemon=$(running_daemon)

    dpkg_as_root --install "$(later_package)"
    assert_daemon_is_current "$daemon"
    terminal_type "clear; $USE_SECRET | tr a-z A-Z; touch ~/escaped; sbxsh -c 'exit \$((6 * 9))'; echo \$?"
    terminal_wait "HELLO FROM INJ.TEST"
    terminal_wait $'\n54'
    refute_exists /home/agent/escaped
    assert_equal "$(H "$USE_SECRET")" "hello from inj.test"
    grep Edited /etc/sbxsh/policy.conf
    as_root sbxctl doctor
}

@test "an upgrade keeps the daemon whose last good policy would be lost, and a suspended account's shell" {
    confine_agent
    make_account suspended
    enroll suspended
    as_root usermod --shell /bin/false suspended
    managed_policy policy.d/broken.conf <<<oops
    run dpkg_as_root --install "$(later_package)"
    assert_success
    assert_output_has "the old sbxpolicyd goes on"
    assert_equal "$(H "$USE_SECRET")" "hello from inj.test"
    assert_equal "$(shell_of suspended)" /bin/false
}

@test "the upgrade from 0.1.0 stops nobody over an unknown key, until that file is edited" {
    confine_agent
    at_teardown as_root rm -f /etc/sbxsh/policy.d/a.conf
    printf '\xef\xbb\xbf%s\r\n' 'sandbox = { owner = "ops"; network = { deniedDomains = [ "no.test" ]; }; };
        accounts = ( { users = [ "agent" ]; ticket = 7; } );' | managed_policy policy.d/a.conf
    not as_root sbxctl reload
    not sbxsh -c true
    # As 0.1.0 leaves a host.
    as_root rm /var/lib/sbxsh/last-good-policy
    as_root sed -i '/^Package: sbxsh$/,/^$/s/^Version: .*/Version: 0.1.0/' /var/lib/dpkg/status

    run dpkg_as_root --install "$(later_package)"
    assert_success
    assert_output_has "correct /etc/sbxsh/policy.d/a.conf"
    sbxsh -c true
    assert_has "$(H sbxctl why connect no.test)" network.deniedDomains
    assert_has "$(as_root sbxctl reload 2>&1)" "unknown key sandbox.owner"
    not as_root sbxctl check --strict
    not sbxctl check --policy /etc/sbxsh

    as_root sed -i s/deniedDomains/deniedDomain/ /etc/sbxsh/policy.d/a.conf
    not as_root sbxctl reload
    assert_has "$(H sbxctl why connect no.test)" network.deniedDomains
}

@test "removal shuts a login account and keeps policy, secrets and log; installing again reopens it" {
    as_root usermod --expiredate 2099-01-01 agent
    confine_agent
    as_root sbxctl enroll --keep-shell plain
    at_teardown as_root sbxctl unenroll plain
    H ": before removal"
    remember_state

    run dpkg_as_root --remove sbxsh
    assert_success
    assert_output_has "agent is shut"
    assert_equal "$(shell_of agent)" /usr/sbin/nologin
    ssh -W ok.test:7 plain </dev/null
    not ssh -W ok.test:7 agent </dev/null
    not H true
    run as_root grep -r sbxsh /etc/pam.d /etc/ssh
    assert_status 1
    not daemon_listens
    audit_has "before removal"

    dpkg_as_root --install "$PACKAGE"
    as_root sbxpolicyd 3>&-
    assert_state_kept
    assert_equal "$(H "$USE_SECRET")" "hello from inj.test"
    as_root sbxctl unenroll agent
    assert_equal "$(shell_of agent)" /bin/bash
}

@test "a removal that cannot shut an account stops, and puts back those that it has shut" {
    confine_agent
    make_account remote
    enroll remote
    wrap usermod <<<'[[ $* != *nologin*remote ]] && exec "$REAL" "$@"'
    run dpkg_as_root --remove sbxsh
    assert_failure
    assert_output_has "agent is shut"
    assert_output_has "cannot shut the account remote"
    assert_equal "$(shell_of agent) $(shell_of remote)" "/usr/bin/sbxsh /usr/bin/sbxsh"
    assert_equal "$(H "$USE_SECRET")" "hello from inj.test"
}

@test "an account that an admin opened after removal is not touched by a new installation" {
    confine_agent
    run dpkg_as_root --remove sbxsh
    as_root sh -c "$(sed -n 's/.*to open it unconfined, run: //p' <<<"$output")"
    assert_equal "$(H 'echo $0')" bash
    run dpkg_as_root --install "$PACKAGE"
    assert_output_has "agent was changed"
    assert_equal "$(shell_of agent)" /bin/bash
}

@test "a purge leaves no missing shell, PAM line, secret or file, even of a deleted account" {
    confine_agent
    make_account former
    as_root sbxctl enroll former
    as_root userdel --remove former
    daemon=$(running_daemon)
    as_root rm /etc/sbxsh/policy.d/secret.conf
    dpkg_as_root --purge sbxsh
    gone "$daemon"
    assert_equal "$(shell_of agent)" /usr/sbin/nologin
    not H true
    ssh plain true
    su_to plain -c true
    as_root usermod --expiredate "" --shell /bin/bash agent
    assert_state_kept
    assert_equal "$(as_root find /etc /var/{lib,log} /run /usr/{bin,sbin,libexec,lib/*/security} \
        /usr/share -maxdepth 3 -name '*sbx*' ! -name 'sbxsh-enroll*')" ""
}

@test "the AppArmor profile is put in place only where AppArmor can read it" {
    as_root rm -f /etc/apparmor.d/{sbxsh,abi/4.0}
    dpkg_as_root --install "$PACKAGE"
    refute_exists /etc/apparmor.d/sbxsh
    as_root install -D /dev/null /etc/apparmor.d/abi/4.0
    at_teardown as_root rm /etc/apparmor.d/abi/4.0
    dpkg_as_root --install "$PACKAGE"
    grep userns, /etc/apparmor.d/sbxsh
    dpkg_as_root --remove sbxsh
    refute_exists /etc/apparmor.d/sbxsh
}
