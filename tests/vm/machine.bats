#!/usr/bin/env bats
# The installed package on a booted Debian: its own kernel, systemd, logind, sshd and AppArmor.
# Only `make test-vm` can run this file.

load ../system/helpers
load ../system/managed/helpers
load ../system/doctor/helpers
load ../system/limits/helpers
load ../package/helpers

setup_file() {
    make_account agent
    make_account plain
    enroll agent
}

setup() {
    common_setup
    default_policy
}

limit() {
    echo "sandbox = { workspaces = [ \"~/work\" ]; limits = { $1 }; };" | managed_policy
}

unit_property() {
    systemctl show --value --property "$2" "$1"
}

logins_of() {
    loginctl list-sessions --no-legend | awk -v name="$1" '$3 == name { print $1 }'
}

# The kernel's own answer to landlock_create_ruleset(NULL, 0, LANDLOCK_CREATE_RULESET_VERSION).
landlock_abi() {
    python3 -c 'import ctypes; print(ctypes.CDLL(None).syscall(444, None, 0, 1))'
}

forbid_user_namespaces() {
    at_teardown as_root sysctl -qw kernel.unprivileged_userns_clone=1
    as_root sysctl -qw kernel.unprivileged_userns_clone=0
}

# Runs that sbxctl's doctor as the test user, with Ubuntu's sysctl, closed to it, in the place of Debian's.
doctor_as_on_ubuntu() {
    as_root unshare --mount bash -ec 'mount -t tmpfs -o mode=755 sysctls /proc/sys/kernel
        install -m 600 /dev/stdin /proc/sys/kernel/apparmor_restrict_unprivileged_userns <<<1
        exec setpriv --reuid "$0" --regid "$0" --clear-groups "$1" doctor' "$TEST_USER" "$1"
}

@test "enrolment starts the package's unit, and an ssh login is confined" {
    assert_equal "$(unit_property sbxpolicyd.service ActiveState)" active
    assert_equal "$(unit_property sbxpolicyd.service UnitFileState)" enabled
    dpkg --search "$(unit_property sbxpolicyd.service FragmentPath)" | grep ^sbxsh:
    ssh plain 'touch ~/made && curl -fsS http://ok.test/'
    forget_logs
    H 'sbxctl status && touch ~/work/made'
    assert_exists /home/agent/work/made
    H 'touch ~/made'
    not as_root test -e /home/agent/made
    not H 'curl -fsS http://ok.test/'
    assert_heard_nothing ok.test
}

@test "a secret is swapped in under the unit's restrictions, and the journal has the record" {
    policy_with_secret
    assert_equal "$(H "$USE_SECRET")" "hello from inj.test"
    wait_for as_root journalctl --identifier sbxpolicyd --grep '"secret"'
}

@test "logind knows the login, and starts no user manager for the account" {
    ssh plain systemd-run --user --wait --quiet true
    background H 'touch ~/work/in; sleep 600'
    wait_for test -e /home/agent/work/in
    assert_has "$(cat "/proc/$(pgrep -u agent -x sleep)/cgroup")" "/user-$(id -u agent).slice/session-"
    [[ $(logins_of agent) ]]
    not H systemd-run --user --wait --quiet true
    not pgrep -u agent -x systemd
}

@test "lingering starts no user manager either" {
    at_teardown as_root loginctl disable-linger plain agent
    as_root loginctl enable-linger plain agent
    as_root systemctl start "user@$(id -u plain).service"
    not as_root systemctl start "user@$(id -u agent).service"
    not pgrep -u agent -x systemd
}

@test "the system's bus and the journal's socket are out of reach" {
    ssh plain 'busctl --system list && logger --socket-errors=on hello' >/dev/null
    run H busctl --system list
    assert_ran_and_failed
    run H logger --socket-errors=on hello
    assert_ran_and_failed
}

@test "a background job outlasts its login, and the next login joins it" {
    H 'echo kept >/tmp/note; setsid sleep 98765 &>/dev/null </dev/null &'
    assert_equal "$(H 'pgrep -cfx "sleep 98765"; cat /tmp/note')" $'1\nkept'
}

@test "the account works again once logind has ended all its processes" {
    background H 'setsid sleep 600 & sleep 98765'
    wait_for pgrep -fx 'sleep 98765'
    as_root loginctl terminate-user agent
    wait_for not pgrep -u agent >/dev/null || fail "$(ps -u agent -o pid,cgroup:80,args)"
    assert_equal "$(H echo again)" again
}

@test "a terminal by ssh has job control" {
    terminal_start ssh -tt agent
    terminal_type 'sh -c "echo started \$((6 * 7)); exec sleep 600"'
    terminal_wait "started 42"
    terminal send-keys C-z
    terminal_wait Stopped
}

@test "limits are held by cgroups in the unit's slice, also after systemd has reloaded" {
    limit 'memory = "128M"; cpu = "90%"; processes = 50;'
    H 'setsid sleep 600 &>/dev/null </dev/null &'
    as_root systemctl daemon-reload
    cgroup=/sys/fs/cgroup/sbxsh.slice/sbxsh-sessions/$(id -u agent)
    assert_equal "$(cat "$cgroup"/{memory,cpu,pids}.max | xargs)" "$((128 << 20)) 90000 100000 50"
    assert_equal "$(H "$(eat 40)")" ate
    run H "$(eat 200); exit"
    assert_status 137
    assert_output_has "limits.memory = 128M (/etc/sbxsh/policy.conf:1) was reached: the kernel killed"
    end_sessions
    wait_for not test -e "$cgroup"
}

@test "a command that runs out of memory does not end its login" {
    limit 'memory = "64M";'
    run H "$(eat 200); echo survived"
    assert_success
    assert_output_has survived
}

@test "systemd brings a killed daemon back" {
    before=$(unit_property sbxpolicyd.service MainPID)
    as_root kill -KILL "$before"
    wait_for H true
    (($(unit_property sbxpolicyd.service MainPID) != before))
}

@test "commands run under the package's AppArmor profile where AppArmor can read it" {
    aa-enabled --quiet
    wanted=unconfined
    [[ ! -e /etc/apparmor.d/abi/4.0 ]] || wanted="sbxsh (unconfined)"
    assert_equal "$(H cat /proc/self/attr/apparmor/current)" "$wanted"
    assert_equal "$(/usr/libexec/sbxsh/bash -c 'cat /proc/self/attr/apparmor/current')" "$wanted"
    as_root systemctl reload apparmor.service
    assert_equal "$(H cat /proc/self/attr/apparmor/current)" "$wanted"
    ssh plain unshare --user true
    not H unshare --user true
}

@test "under a stand-in for Ubuntu's restriction, doctor's remedy gives a second sbxsh a profile" {
    [[ -e /etc/apparmor.d/abi/4.0 ]] || skip "needs AppArmor 4"
    prefix="$OUTSIDE/my [copy]"
    mkdir "$prefix"
    cp -r "$CHECKOUT"/build/{bin,sbin,libexec,share} "$prefix"
    forbid_user_namespaces
    run doctor_as_on_ubuntu /usr/bin/sbxctl
    assert_finding ok "lets sbxsh have them"
    run doctor_as_on_ubuntu "$prefix/bin/sbxctl"
    assert_problem "AppArmor keeps user namespaces"

    [[ $output =~ put\ the\ line\ \`([^\`]*)\`\ in\ ([^,]*), ]]
    profile=${BASH_REMATCH[2]}
    as_root tee "$profile" <<<"${BASH_REMATCH[1]}"
    at_teardown as_root rm "$profile"
    as_root apparmor_parser -r "$profile"
    for folder in "$prefix" /usr; do
        run doctor_as_on_ubuntu "$folder/bin/sbxctl"
        assert_finding ok "lets sbxsh have them"
    done
}

@test "a program with an AppArmor profile of its own works inside" {
    as_root grep -x '/usr/bin/man (enforce)' /sys/kernel/security/apparmor/profiles
    assert_has "$(S 'man sbxsh')" DESCRIPTION
    S 'man sbxsh' >"$OUTSIDE/page"
    grep DESCRIPTION "$OUTSIDE/page"
    terminal_start sbxsh -c 'MANPAGER=cat man sbxsh'
    terminal_wait DESCRIPTION
}

@test "doctor finds no problem, and tells what this kernel lacks" {
    abi=$(landlock_abi)
    run as_root sbxctl doctor
    assert_sound
    assert_finding ok "Linux $(uname -r)"
    assert_finding ok "Landlock ABI $abi"
    refute_output_has "no NAT"
    if ((abi < 6)); then
        assert_finding warning "Landlock ABI $abi does not fence" "Linux 6.12"
    else
        refute_output_has "warning  kernel"
    fi
    run sbxctl doctor
    assert_sound
}

@test "doctor names Debian's switch for user namespaces, and its remedy works" {
    forbid_user_namespaces
    run H true
    assert_status 125
    run as_root sbxctl doctor
    assert_problem "unprivileged_userns_clone is 0" "sysctl -w kernel.unprivileged_userns_clone=1"
    as_root sysctl -qw kernel.unprivileged_userns_clone=1
    H true
}
