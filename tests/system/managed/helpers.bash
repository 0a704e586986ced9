# For tests of managed mode. `load managed/helpers` comes after `load helpers`.
#
# What a test makes or starts goes at its teardown; what setup_file does lasts for the whole file.
# The usual file begins:
#
#     setup_file() { managed_host; }
#     setup() { managed_setup; }
#
#   managed_host [ENROLL_FLAG]  accounts "agent" (enrolled) and "plain" (not), the daemon and sshd
#   managed_setup               common_setup, the default policy, and an empty ~/work for both
#   audit_setup                 managed_setup, and an empty audit log
#
# Accounts
#   make_account NAME [USERADD_ARG...]   with bash, ~/work, $PASSWORD, and the key that H uses
#   enroll [--keep-shell] NAME  sbxctl enroll, silent unless it fails
#   as_account NAME COMMAND...  runs it as that user, unconfined and without PAM, in its home
#   account_file NAME PATH      writes stdin to PATH, relative to that user's home, as that user
#   su_to NAME [SU_ARG...]      the test user calls su with $PASSWORD; stdin is used up by that
#   default_policy              puts back the policy that enroll writes
#   store NAME                  makes stdin that secret of root's
#
# Services. Each start returns once it listens. The logs are $DAEMON_LOG and $SSHD_LOG.
#   daemon_start   daemon_stop [SIGNAL]   daemon_pid
#   sshd_start     sshd_stop     sshd_reload     Debian's own settings, on 127.0.0.1:22
#   sshd_setting NAME           writes stdin to sshd_config.d/NAME.conf, and reloads a running sshd
#
# Clients. ssh, scp, sftp, rsync and git reach each account as the host of that name: `scp f agent:`
#   H COMMAND...                ssh agent COMMAND...
#   A ARG...                    sbxsh ARG... as agent, in its ~/work, without a login
#   audit_log                   prints the audit log; `audit_has REGEX` looks for a line
#   events KIND FILTER          prints what jq's FILTER makes of each record of that kind

PASSWORD="open sesame"
MANAGED_STATE=/tmp/managed
SSH_KEY=$MANAGED_STATE/key
DAEMON_LOG=$MANAGED_STATE/daemon.log
SSHD_LOG=$MANAGED_STATE/sshd.log
DAEMON_SOCKET=/run/sbxsh/policyd.sock

managed_host() {
    guest_install openssh-server
    make_account agent
    make_account plain
    enroll "$@" agent
    daemon_start
    sshd_start
}

managed_setup() {
    common_setup
    default_policy
    as_root find /home/{agent,plain}/work -mindepth 1 -delete
}

audit_setup() {
    managed_setup
    as_root find /var/log/sbxsh -type f -delete
}

# Accounts

make_client_key() {
    [[ -x /usr/bin/ssh-keygen ]] || guest_unpack openssh-client
    mkdir -p "$MANAGED_STATE"
    [[ -f $SSH_KEY ]] || ssh-keygen -q -t ed25519 -N "" -C tester -f "$SSH_KEY"
}

# ssh takes the home from passwd, so these settings hold whatever $HOME a test has.
add_ssh_alias() {
    install -d -m 700 "/home/$TEST_USER/.ssh"
    printf '%s\n' "Host $1" "HostName 127.0.0.1" "User $1" "IdentityFile $SSH_KEY" "BatchMode yes" \
        "StrictHostKeyChecking no" "UserKnownHostsFile /dev/null" "LogLevel ERROR" \
        "KexAlgorithms curve25519-sha256" >>"/home/$TEST_USER/.ssh/config"
}

make_account() {
    make_client_key
    as_root useradd --create-home --no-log-init --shell /bin/bash \
        --password "$(openssl passwd -5 "$PASSWORD")" "${@:2}" "$1"
    at_teardown as_root userdel --force --remove "$1"
    as_account "$1" mkdir -m 755 .ssh work
    account_file "$1" .ssh/authorized_keys <"$SSH_KEY.pub"
    add_ssh_alias "$1"
}

enroll() {
    local said
    at_teardown as_root sbxctl unenroll "${@: -1}"
    said=$(as_root sbxctl enroll "$@" 2>&1) || fail "sbxctl enroll $* failed:" "$said"
}

as_account() {
    local home
    home=$(getent passwd "$1" | cut -d : -f 6)
    as_root setpriv --reuid "$1" --regid "$(id -g "$1")" --init-groups -- \
        env --chdir "$home" HOME="$home" USER="$1" LOGNAME="$1" "${@:2}"
}

account_file() {
    as_account "$1" tee "$2" >/dev/null
}

su_to() {
    su "${@:2}" "$1" <<<"$PASSWORD"
}

default_policy() {
    managed_policy </usr/share/sbxsh/policy.conf
}

store() {
    at_teardown as_root rm -f {/var/lib/sbxsh/secrets,/run/sbxsh/replaced}/"$1"
    as_root sbxctl secret set "$1"
}

# Services

daemon_pid() {
    cat "$MANAGED_STATE/daemon.pid"
}

daemon_listens() {
    [[ $(ss --no-header --unix --listening src "$DAEMON_SOCKET") ]]
}

daemon_start() {
    mkdir -p "$MANAGED_STATE"
    as_root env --default-signal --chdir / sbxpolicyd --foreground \
        </dev/null >>"$DAEMON_LOG" 2>&1 3>&- &
    echo $! >"$MANAGED_STATE/daemon.pid"
    at_teardown daemon_stop
    wait_for daemon_listens || fail "sbxpolicyd said:" "$(<"$DAEMON_LOG")"
}

# shellcheck disable=SC2120 # The signal is optional.
daemon_stop() {
    local pid
    [[ -f $MANAGED_STATE/daemon.pid ]] || return 0
    pid=$(daemon_pid)
    rm "$MANAGED_STATE/daemon.pid"
    as_root kill "-${1:-TERM}" "$pid"
    wait_for gone "$pid"
}

# sshd writes this file once it listens, and again after a reload.
sshd_listens() {
    [[ -s /run/sshd.pid ]]
}

sshd_start() {
    local lenient=(-o PerSourcePenalties=no)
    guest_install openssh-server
    mkdir -p "$MANAGED_STATE"
    as_root mkdir -p /run/sshd
    as_root install -m 644 /dev/null "$SSHD_LOG"
    # From 9.8, sshd shuts out an address after a few refused logins, and all tests share one.
    as_root /usr/sbin/sshd -t "${lenient[@]}" &>/dev/null || lenient=()
    as_root /usr/sbin/sshd -o ListenAddress=127.0.0.1 "${lenient[@]}" -E "$SSHD_LOG" 3>&-
    at_teardown sshd_stop
    wait_for sshd_listens || fail "sshd said:" "$(<"$SSHD_LOG")"
}

sshd_stop() {
    local pid
    sshd_listens || return 0
    pid=$(</run/sshd.pid)
    as_root kill "$pid"
    wait_for gone "$pid"
}

sshd_reload() {
    local pid
    sshd_listens || return 0
    pid=$(</run/sshd.pid)
    as_root rm /run/sshd.pid
    as_root kill -HUP "$pid"
    wait_for sshd_listens || fail "sshd said:" "$(<"$SSHD_LOG")"
}

sshd_setting() {
    at_teardown sshd_reload
    at_teardown as_root rm "/etc/ssh/sshd_config.d/$1.conf"
    as_root install -D -m 644 /dev/stdin "/etc/ssh/sshd_config.d/$1.conf"
    sshd_reload
}

# Clients

# shellcheck disable=SC2029 # The words are meant for the other side.
H() {
    ssh agent "$@"
}

A() {
    as_account agent env --chdir work sbxsh "$@"
}

audit_log() {
    as_root cat /var/log/sbxsh/audit.jsonl
}

audit_has() {
    audit_log | grep -E "$1" >/dev/null
}

events() {
    as_root sbxctl log --json | jq -rc "select(.event == \"$1\") | $2"
}
