#!/usr/bin/env bats
# The upgrade from the last release, which tests/package/stage builds, on a host that is in use.

load ../system/helpers
load ../system/managed/helpers
load helpers
load booted

RELEASE=$CHECKOUT/build/package/release.deb
AGENTS_WORK=/home/agent/work

setup_file() {
    [[ -f $RELEASE ]] || skip "this clone's history lacks the last release; run git fetch --unshallow"
    forget_installation
    guest_install openssh-server
}

setup() {
    common_setup
    make_account agent
    at_teardown as_root rm -rf "/tmp/sbxsh-$(id -u agent)"
}

# `admin` runs a command as root, with or without a systemd around it.
admin() {
    if [[ $(manager) ]]; then
        booted "$@"
    else
        as_root "$@" </dev/null 3>&-
    fi
}

install_package() {
    admin env DEBIAN_FRONTEND=noninteractive dpkg --force-unsafe-io --force-confold --install "$1"
}

# It runs what the host puts in a file, for as long as it lives.
SERVER='echo kept >/tmp/note; cd ~/work; while sleep 0.05; do
    [[ -s asked ]] && mv asked running && bash running >answer.new 2>&1 && mv answer.new answer
done &>/dev/null </dev/null & echo $! >server.pid'

ask_server() {
    as_root rm -f $AGENTS_WORK/answer
    account_file agent work/asked.new <<<"$1; true"
    as_root mv $AGENTS_WORK/asked{.new,}
    wait_for test -e $AGENTS_WORK/answer && cat $AGENTS_WORK/answer
}

approve_always() {
    background H "curl -fsS http://$1/" 2>"$OUTSIDE/said"
    wait_for grep -q "sbxctl approve" "$OUTSIDE/said" || fail "$(<"$OUTSIDE/said")"
    admin sbxctl approve "$(grep -o '[0-9a-f]*$' "$OUTSIDE/said")" --always
    wait "$PID"
}

# It prints its own name in capitals if all holds.
check_of() {
    echo "$USE_SECRET && curl -fsS http://ok.test/ && ! curl -fs http://no.test/ &&
        ! grep -s sesame ~/work/.env && ! touch /run/lock/escaped && tr a-z A-Z <<<$1"
}

server_works() {
    [[ $(ask_server "$(check_of server)") == *SERVER ]]
}

use_release() {
    install_package "$RELEASE"
    admin sbxctl enroll agent >/dev/null
    [[ $(manager) ]] || admin sbxpolicyd
    as_root sed -i 's/^# The managed/# Edited. &/' /etc/sbxsh/policy.conf
    policy_with_secret
    account_file agent work/.env <<<PASSWORD=sesame
    managed_policy policy.d/site.conf <<<'sandbox = { filesystem = { denyRead = [ "~/work/.env" ]; };
        network = { unlisted = "ask"; deniedDomains = [ "no.test" ]; }; };'
    approve_always ok.test
    H "$SERVER"
    server_works
    terminal_start ssh -tt agent
    check_of login | account_file agent work/check
    terminal_type "bash ~/work/check; : typed"
    terminal_wait LOGIN
    admin sbxsh --version | grep -x "sbxsh 0.1.0"
}

checksums() {
    as_root find /etc/sbxsh /var/lib/sbxsh/secrets -type f -exec sha256sum {} + | sort
}

upgrade_and_find_all_whole() {
    files=$(checksums)
    log=$(audit_log)
    install_package "$PACKAGE"
    assert_equal "$(checksums)" "$files"

    # What ran before goes on, as confined as it was.
    wait_for server_works || fail "the server says:" "$(<$AGENTS_WORK/answer)"
    terminal_type "bash ~/work/check | rev"
    terminal_wait NIGOL

    # A new command has the policy, the secret, the approval and the old /tmp, and hears of the rest.
    run H "cat /tmp/note; $(check_of command)"
    assert_output_has kept
    assert_output_has COMMAND
    old=$(grep -o 'sbxctl kill [0-9a-f]*' <<<"$output")
    server_works
    run H 'echo lost >work/check && sbxctl undo --workspace ~/work && grep -c login work/check'
    assert_success
    refute_output_has upgrade
    assert_has "$(admin sbxctl doctor)" "0 problems, 0 warnings"

    terminal_type "exit 7"
    wait_for audit_has '"exit":7'
    # shellcheck disable=SC2086 # Its words.
    admin $old
    not pgrep -u agent -x sleep
    H ': afterwards'
    assert_equal "$(admin sbxctl log --json | head -c ${#log})" "$log"
    assert_has "$(admin sbxctl log)" "curl -fsS http://ok.test/"
    refute_has "$(audit_log)" sesame-0
    admin sbxctl log --verify
}

@test "policy, secrets, approvals, the log, a login and a server outlast the upgrade" {
    sshd_start
    at_teardown dpkg_as_root --purge sbxsh
    use_release
    upgrade_and_find_all_whole
}

@test "they also outlast it under systemd, which restarts the daemon" {
    boot_systemd
    at_teardown halt_systemd
    use_release
    upgrade_and_find_all_whole
}
