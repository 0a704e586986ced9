#!/usr/bin/env bats
# The package under a real systemd, which tests/package/boot starts.

load ../system/helpers
load ../system/managed/helpers
load helpers
load booted

daemon() {
    booted systemctl show --value --property MainPID sbxpolicyd.service
}

setup_file() {
    forget_installation
    make_account agent
    boot_systemd
}

teardown_file() {
    halt_systemd
}

setup() {
    common_setup
    booted dpkg --force-unsafe-io --install "$PACKAGE"
}

@test "enrolment starts the packaged unit, and secrets, approvals, audit and the journal work under its limits" {
    not booted systemctl is-enabled sbxpolicyd.service
    not booted systemctl is-active sbxpolicyd.service
    booted sbxctl enroll agent
    booted systemctl is-enabled sbxpolicyd.service
    refute_exists /etc/systemd/system/sbxpolicyd.service
    assert_equal "$(booted systemd-analyze verify sbxpolicyd.service 2>&1)" ""
    booted systemd-analyze security --threshold=35 sbxpolicyd.service
    limits=$(booted cat "/proc/$(daemon)/status")
    assert_has "$limits" $'CapBnd:\t00000000002000e0'
    assert_has "$limits" $'Seccomp:\t2'

    policy_with_secret
    assert_equal "$(H "$USE_SECRET")" "hello from inj.test"
    audit_has '"secret".*"KEY"'
    booted test -s "/run/sbxsh/replaced/earlier-$(id -u agent)"
    wait_for booted journalctl --identifier sbxpolicyd --grep '"secret"'
    managed_policy policy.d/sign.conf <<<'sandbox = {
        credentials = { sshKeys = ( { secret = "SIGNING"; sign = true; } ); }; };'
    as_root sbxctl secret set SIGNING <"$SSH_KEY"
    assert_has "$(H ssh-add -l)" "SIGNING signs for git"
    booted systemctl reload sbxpolicyd.service
    booted sbxctl doctor

    managed_policy policy.d/ask.conf <<<'sandbox = { network = { unlisted = "ask"; };
        approver = "/usr/share/sbxsh/approver-example"; };'
    background H 'curl -fsS http://ok.test/' 2>"$OUTSIDE/said"
    wait_for grep -q "sbxctl approve" "$OUTSIDE/said"
    booted sbxctl approve "$(grep -o '[0-9a-f]*$' "$OUTSIDE/said")" --always
    wait "$PID"
    grep ok.test:80 /etc/sbxsh/policy.d/approved.conf
}

@test "an upgrade restarts the unit under a live login, and so does a crash" {
    booted sbxctl enroll agent
    policy_with_secret
    terminal_start ssh -tt agent
    terminal_type "$USE_SECRET"
    terminal_wait "hello from inj.test"
    before=$(daemon)
    booted dpkg --force-unsafe-io --install "$(later_package)"
    (($(daemon) != before && $(daemon) != 0))
    terminal_type "$USE_SECRET | tr a-z A-Z"
    terminal_wait "HELLO FROM INJ.TEST"

    booted kill -KILL "$(daemon)"
    wait_for H true
    terminal_type "$USE_SECRET | rev"
    terminal_wait "tset.jni morf olleh"
}

unit() {
    booted systemd-run --quiet --unit "$1" --uid "$2" --working-directory "/home/$2/work" "${@:3}"
    at_teardown booted systemctl stop "$1"
}

@test "stopping a unit ends its own command and no other, and Type=notify works" {
    booted sbxctl enroll agent
    make_account plain
    for user in agent plain; do
        unit "first-$user" "$user" --service-type notify \
            sbxsh -c 'setsid sleep 1001 & systemd-notify --ready; sleep 1002'
        unit "second-$user" "$user" --service-type notify \
            sbxsh -c 'setsid sleep 2001 & systemd-notify --ready; sleep 2002'
        ssh "$user" "cd work; sbxsh -c 'nohup sleep 3001 >/dev/null 2>&1 &'"
        sleeps() { [[ $(pgrep -u "$user" -ax sleep | cut -d ' ' -f 3 | sort | xargs) == "$1" ]]; }
        wait_for sleeps "1001 1002 2001 2002 3001"
        booted systemctl stop "first-$user"
        wait_for sleeps "2001 2002 3001"
        booted systemctl --quiet is-active "second-$user"
    done
    # The daemon has taken the enrolled account's session out of its unit, so that one is shared.
    H 'pgrep -fx "sleep 2002"'
    assert_has "$(cat "/proc/$(pgrep -u agent -fx 'sleep 2002')/cgroup")" second-agent.service
    booted systemctl stop second-agent
    H 'pgrep -fx "sleep 3001"'
}

@test "ending the login that started a session ends only what that login ran" {
    booted sbxctl enroll agent
    in_scope() {
        booted systemd-run --quiet --scope --unit "$1" setpriv --reuid agent --regid agent --init-groups \
            env --chdir /home/agent/work sbxsh -c "$2"
    }
    in_scope session-first 'nohup sleep 1001 >/dev/null 2>&1 &'
    in_scope other 'pgrep -fx "sleep 1001"; nohup sleep 2001 >/dev/null 2>&1 &'
    booted systemctl stop session-first.scope
    not pgrep -fx 'sleep 1001'
    H 'pgrep -fx "sleep 2001"'
}

@test "a session leaves the login that starts it, whenever init forks" {
    booted sbxctl enroll agent
    for round in {1..12}; do
        booted systemd-run --quiet --scope --unit "session-$round" setpriv --reuid agent --regid agent \
            --init-groups env --chdir /home/agent/work sbxsh -c true
        for pid in $(pgrep -u agent '^sbxsh-(session|init|guard|spawner)$'); do
            assert_has "$(cat "/proc/$pid/cgroup")" /sbxsh-shared
        done
        booted sbxctl kill --user agent >/dev/null
        wait_for not pgrep -u agent -r R,S,D sbxsh
    done
}

@test "units of a user's own manager share a session, and each is stopped alone" {
    make_account person
    uid=$(id -u person)
    # The real unit needs logind.
    booted install -d -o person "/run/user/$uid"
    printf '%s\n' '[Service]' User=person Type=notify Delegate=yes "Environment=XDG_RUNTIME_DIR=/run/user/$uid" \
        'ExecStart=/lib/systemd/systemd --user' | as_root tee "/etc/systemd/system/user@$uid.service" >/dev/null
    at_teardown as_root rm "/etc/systemd/system/user@$uid.service"
    booted systemctl start "user@$uid"
    at_teardown booted systemctl stop "user@$uid"
    own() {
        booted setpriv --reuid person --regid person --init-groups env "XDG_RUNTIME_DIR=/run/user/$uid" "$@"
    }
    for number in 1 2; do
        own systemd-run --user --quiet --unit "job-$number" --service-type notify \
            --working-directory /home/person/work sbxsh -c "setsid sleep ${number}001 & systemd-notify --ready; wait"
    done
    assert_equal "$(booted sbxctl sessions --json | jq -r 'select(.account == "person").commands')" 2
    own systemctl --user stop job-1
    not pgrep -fx 'sleep 1001'
    own systemctl --user --quiet is-active job-2
    pgrep -fx 'sleep 2001'
}

@test "removal stops the unit, a new installation brings the account back, and a purge leaves no unit" {
    booted sbxctl enroll agent
    booted dpkg --remove sbxsh
    not booted systemctl is-active sbxpolicyd.service
    not H true
    booted dpkg --force-unsafe-io --install "$PACKAGE"
    wait_for H sbxctl status
    booted dpkg --purge sbxsh
    assert_equal "$(as_root find /etc/systemd /lib/systemd /var/lib/systemd -name 'sbx*')" ""
    booted systemctl is-active ssh.service
}
