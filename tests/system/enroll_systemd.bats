#!/usr/bin/env bats
# The daemon's systemd unit, and how enroll drives it.

load enroll/helpers

UNIT=/etc/systemd/system/sbxpolicyd.service

setup_file() {
    guest_install openssh-server
    [[ -x /usr/bin/systemd-analyze ]] || guest_unpack libpam-systemd
}

unit_values() {
    sed -n "s/^$1=-\?//p" "$UNIT"
}

# Prints the system calls of these names and groups, one a line.
expand_calls() {
    local name
    for name; do
        if [[ $name == @* ]]; then
            # shellcheck disable=SC2046 # One word for each.
            expand_calls $(systemd-analyze syscall-filter "$name" | awk 'NR > 1 && $1 != "#"')
        else
            echo "$name"
        fi
    done
}

@test "the daemon and its proxy need no capability, file or system call that the unit withholds" {
    enroll agent
    managed_policy <<<'sandbox = { network = { allowedDomains = ["inj.test"]; tlsTerminate = {}; };
        credentials = { envVars = ({ name = "KEY"; mode = "mask"; injectHosts = ["inj.test"]; }); }; };'
    as_root sbxctl secret set KEY <<<the-real-value
    as_root sh -c "$(unit_values ExecStartPre | tr -d +); mkdir -p /run/sbxsh"
    capabilities=$(unit_values CapabilityBoundingSet | sed 's/CAP_/,+/g; s/ //g; s/.*/\L&/')
    wrap sbxpolicyd <<EOF
exec unshare --mount sh -ec '
    for path in /run/sbxsh $(unit_values ReadWritePaths | xargs); do
        test ! -e \$path || mount --bind \$path \$path
    done
    for path in /etc /usr /var /run /home; do mount -o remount,bind,ro \$path; done
    exec strace -D -f -o /tmp/calls setpriv --no-new-privs --bounding-set -all$capabilities "\$@"
' - "\$REAL" "\$@"
EOF
    daemon_start
    assert_has "$(grep CapBnd "/proc/$(daemon_pid)/status")" 00000000002000e0
    su_to agent --login -c 'curl -fsS -H "Authorization: Bearer $KEY" https://inj.test/'
    audit_has '"secret".*"KEY"'
    as_root sbxctl reload
    daemon_stop

    # shellcheck disable=SC2046 # One word for each.
    expand_calls $(unit_values SystemCallFilter) >allowed
    sed -nE '/execve\("[^"]*sbxpolicyd/,$s/^[0-9]+ +([a-z0-9_]+)\(.*/\1/p' /tmp/calls | sort -u >used
    grep -x landlock_restrict_self used
    assert_equal "$(grep -Fxvf allowed used)" ""
}

@test "systemd finds the unit sound and well confined" {
    enroll agent
    assert_equal "$(unit_values ExecStart)" '"/usr/sbin/sbxpolicyd" --foreground'
    assert_exists /etc/systemd/system/multi-user.target.wants/sbxpolicyd.service
    run as_root systemd-analyze verify --man=no "$UNIT"
    assert_success
    refute_output_has sbxpolicyd
    as_root systemd-analyze security --offline=true --threshold=35 "$UNIT"
}

# The host has no running systemd, so a script stands in for the manager.
@test "where systemd runs, enroll starts the daemon and reloads sshd, and unenroll stops it" {
    as_root mkdir -p /run/systemd/system
    at_teardown as_root rm -r /run/systemd/system /run/calls
    wrap systemctl <<'EOF'
case $1 in
*enable* | disable) exec "$REAL" --root / "$@" ;;
is-active) [[ $2 == ssh.service ]] || grep -q restart /run/calls ;;
*) echo "$*" >>/run/calls && [[ ! -e /run/systemd/system/$1-fails ]] ;;
esac
EOF
    enroll agent
    assert_file /run/calls $'daemon-reload\nrestart sbxpolicyd.service\nreload ssh.service'
    as_root truncate --size 0 /run/calls
    as_root sbxctl unenroll agent
    assert_file /run/calls $'reload ssh.service\nstop sbxpolicyd.service\ndaemon-reload'

    as_root touch /run/systemd/system/restart-fails
    assert_refused "systemctl restart sbxpolicyd.service" agent
}
