# A real systemd, which tests/package/boot starts in namespaces inside the throw-away host.
#
#   boot_systemd    halt_systemd    booted COMMAND...   runs it as root, where systemd is pid 1

manager() {
    pgrep -ox systemd # the oldest, as a user may have a manager too
}

booted() {
    as_root nsenter --target "$(manager)" --mount --pid --cgroup "$@" </dev/null 3>&-
}

is_up() {
    [[ $(manager) ]] && booted systemctl --quiet is-active ssh.service multi-user.target
}

boot_systemd() {
    guest_install openssh-server
    [[ -x /usr/bin/systemd-analyze ]] || guest_install libpam-systemd
    as_root "$CHECKOUT/tests/package/boot" </dev/null >/tmp/boot.log 2>&1 3>&- &
    echo $! >/tmp/boot.pid
    wait_for is_up || fail "$(</tmp/boot.log)"
}

halt_systemd() {
    as_root kill -KILL "$(manager)"
    wait_for gone "$(</tmp/boot.pid)"
}
