# The throw-away host's unprivileged user.

account_add() {
    # The machine's account of that name, if any, is only hidden by the overlay.
    sed -i "/^$TEST_USER:/d" /etc/{passwd,shadow,group,gshadow}
    # Tests look into other accounts' homes, which Debian 13 closes.
    sed -i '/^HOME_MODE/d' /etc/login.defs
    useradd --create-home --user-group --no-log-init --shell /bin/bash "$TEST_USER"
}

# Installs `as_root COMMAND...`. It has no effect inside a sandbox, which sets no_new_privs.
account_provide_root() {
    install -m 4750 -g "$TEST_USER" /usr/bin/setpriv "$HOST_STATE/setpriv"
    printf '#!/bin/sh\nexec %s --reuid 0 --regid 0 --clear-groups -- "$@"\n' \
        "$HOST_STATE/setpriv" >/usr/bin/as_root
    chmod 755 /usr/bin/as_root
}

# Node carries its own list of roots, so it learns of the test CA from a variable.
account_run() {
    setpriv --reuid "$TEST_USER" --regid "$TEST_USER" --init-groups -- \
        env --ignore-environment PATH=/usr/bin:/usr/sbin:/bin:/sbin LANG=C.UTF-8 TERM="$TERM" \
        HOME="/home/$TEST_USER" USER="$TEST_USER" LOGNAME="$TEST_USER" SHELL=/bin/bash \
        NODE_EXTRA_CA_CERTS="$TEST_CA" "$@"
}
