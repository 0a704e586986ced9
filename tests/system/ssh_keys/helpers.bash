# For tests of credentials.sshKeys. `load ssh_keys/helpers` comes after `load managed/helpers`.
#
#   forge_start                 for setup_file: sshd among the test servers, where the accounts "git"
#                               and "other" take every key of make_key. ok.test has it on ports 22
#                               and 2222, and no.test, with another host key, on 22.
#                               /etc/ssh/ssh_known_hosts knows all three.
#   make_key NAME [TYPE]        makes $KEYS/NAME and NAME.pub, anew if they exist
#   fingerprint NAME
#   last_login                  the fingerprint of the key that the forge took last
#   signer_of REPOSITORY REF    the fingerprint of the key whose good signature that commit has

KEYS=$BATS_FILE_TMPDIR/keys
FORGE=/run/forge

# forge_serve NAME PORT...
forge_serve() {
    local port ports=()
    as_root ssh-keygen -q -t ed25519 -N "" -C "" -f "$FORGE/$1"
    for port in "${@:2}"; do
        ports+=(-o "ListenAddress=$(address_of "$1"):$port")
    done
    as_root nsenter --net=/run/netns/servers /usr/sbin/sshd -f /dev/null "${ports[@]}" \
        -h "$FORGE/$1" -E $FORGE/log -o "PidFile=$FORGE/$1.pid" -o StrictModes=no \
        -o AuthorizedKeysFile=$FORGE/authorized -o KexAlgorithms=curve25519-sha256 \
        -o PasswordAuthentication=no -o KbdInteractiveAuthentication=no 3>&-
    wait_for test -s "$FORGE/$1.pid"
    at_teardown as_root kill "$(<"$FORGE/$1.pid")"
    echo "$1,[$1]:2222 $(<"$FORGE/$1.pub")" | as_root tee -a /etc/ssh/ssh_known_hosts >/dev/null
}

forge_start() {
    guest_install openssh-server
    mkdir -p "$KEYS"
    as_root mkdir -p /run/sshd $FORGE
    as_root install -m 644 -o "$TEST_USER" /dev/null $FORGE/authorized
    as_root install -m 644 /dev/null $FORGE/log
    make_account git
    make_account other
    forge_serve ok.test 22 2222
    forge_serve no.test 22
}

make_key() {
    rm -f "$KEYS/$1"{,.pub}
    ssh-keygen -q -t "${2:-ed25519}" -N "" -C "" -f "$KEYS/$1"
    cat "$KEYS/$1.pub" >>$FORGE/authorized
}

fingerprint() {
    ssh-keygen -l -f "$KEYS/$1.pub" | cut -d ' ' -f 2
}

last_login() {
    grep Accepted $FORGE/log | tail -n 1 | grep -o 'SHA256:[A-Za-z0-9+/]*'
}

signer_of() {
    sed 's/^/anyone /' $FORGE/authorized >"$KEYS/signers"
    as_root git -c safe.directory='*' -c "gpg.ssh.allowedSignersFile=$KEYS/signers" --git-dir "$1" \
        log -1 --format='%G? %GF' "$2" | sed -n 's/^G //p'
}
