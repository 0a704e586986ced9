#!/usr/bin/env bats
# Ways to run as an account from the same machine: su, chsh, cron, at, systemd and sudo.

load helpers
load managed/helpers
load managed/routes
load managed/state

setup_file() {
    guest_install cron at sudo
    [[ -e /usr/lib/pam.d/systemd-user ]] || guest_unpack libpam-systemd
    make_account agent
    make_account plain
    make_account person
    enroll agent
    enroll --keep-shell person
    daemon_start
}

setup() {
    routes_setup
}

childless() {
    not pgrep --parent "$1"
}

pam_account() {
    as_root python3 "$BATS_TEST_DIRNAME/managed/pam_account.py" "$@"
}

@test "su runs a command confined, with or without a login" {
    assert_equal "$(su_to plain -c "$PROBE")" outside
    assert_equal "$(su_to agent -c "$PROBE")" inside
    assert_equal "$(su_to agent --login -c "$PROBE")" inside
    assert_equal "$(as_root su agent -c "$PROBE")" inside
    assert_only_plain_got_out
}

@test "su -s and su -m choose no other shell, except for root" {
    for options in "-s /bin/sh" -m "-l -s /bin/bash"; do
        read -ra words <<<"$options"
        assert_equal "$(su_to plain "${words[@]}" -c "$PROBE")" outside
        assert_equal "$(su_to agent "${words[@]}" -c "$PROBE")" inside
    done
    assert_only_plain_got_out
    assert_equal "$(as_root su -s /bin/sh agent -c "$PROBE")" outside
}

@test "chsh is refused to the account, inside and outside" {
    at_teardown as_root usermod --shell /bin/bash plain
    as_account plain chsh -s /bin/sh <<<"$PASSWORD"
    assert_has "$(getent passwd plain)" :/bin/sh

    run as_account agent chsh -s /bin/sh <<<"$PASSWORD"
    assert_output_has "may not change the shell"
    not su_to agent -c "echo '$PASSWORD' | chsh -s /bin/sh"
    assert_has "$(getent passwd agent)" :/usr/bin/sbxsh
}

@test "secrets that plain su keeps are scrubbed" {
    export GITHUB_TOKEN=hunter2 DATABASE=postgres://app:hunter2@db/app COLOUR=green
    assert_equal "$(su_to plain -c env | grep -c hunter2)" 2
    run su_to agent -c 'env; cat /proc/[0-9]*/environ 2>/dev/null | tr "\0" "\n"'
    assert_output_has COLOUR=green
    refute_output_has hunter2
}

@test "a start-up variable that su keeps runs nothing outside" {
    make_injections
    for account in plain agent; do
        BASH_ENV=$START_UP su_to "$account" -c true
    done
    assert_equal "$(ls "$TRACES")" "start-up-$(id -u plain)"
}

@test "cron runs no job of a login account" {
    for account in agent person plain; do
        as_account "$account" crontab - <<<"@reboot ($PROBE; touch work/ran) >/dev/null"
    done
    as_root cron -f 2>said 3>&- &
    cron=$!
    at_teardown as_root kill "$cron"
    wait_for test -e /home/plain/work/ran -a -e /home/person/work/ran
    wait_for grep "Permission denied" said
    wait_for childless "$cron"
    refute_exists /home/agent/work/ran
    assert_equal "$(ls "$TRACES")" $'person\nplain'
}

@test "atd runs no job of a login account" {
    for account in agent person plain; do
        as_account "$account" at now <<<"($PROBE; touch work/ran) >/dev/null"
    done
    as_root atd -s 2>said 3>&-
    wait_for test -e /home/plain/work/ran -a -e /home/person/work/ran
    wait_for grep "Permission denied" said
    wait_for not pgrep -x atd
    refute_exists /home/agent/work/ran
    assert_equal "$(ls "$TRACES")" $'person\nplain'
}

@test "no job can be handed to cron or atd from inside" {
    at_teardown as_root find /var/spool/cron -type f -user plain -delete
    as_root find /var/spool/cron -type f ! -name .SEQ -delete
    for command in "echo '@daily true' | crontab -" "echo true | at tomorrow"; do
        su_to plain -c "$command"
        not su_to agent -c "$command"
    done
    assert_equal "$(as_root find /var/spool/cron -user agent)" ""
}

@test "PAM refuses a login account a systemd user manager, and any service that it does not know" {
    for service in systemd-user some-daemon; do
        pam_account "$service" plain
        pam_account "$service" person
        run pam_account "$service" agent
        assert_output "Permission denied"
    done
}

@test "sudo -u and runuser -u are root's choice, and doctor lists what they left running" {
    assert_equal "$(as_root sudo -u agent sh -c "$PROBE")" outside
    assert_equal "$(as_root runuser -u agent -- sh -c "$PROBE")" outside
    assert_equal "$(as_root sudo -i -u agent printenv SANDBOX_RUNTIME)" 1
    assert_equal "$(as_root runuser -l agent -c "$PROBE")" inside

    # A unit with User= starts its program just so, without PAM.
    as_root setpriv --reuid agent --regid agent --init-groups sleep 100 3>&- &
    unconfined=$!
    at_teardown as_root kill "$unconfined"
    as_root install -m 440 /dev/stdin /etc/sudoers.d/agent <<<"agent ALL=(ALL) NOPASSWD: /usr/bin/id"
    at_teardown as_root rm /etc/sudoers.d/agent
    wait_for pgrep -x -u agent sleep
    run as_root sbxctl doctor
    assert_output_has "sleep ($unconfined)"
    assert_output_has /usr/bin/id
}

@test "a keep-shell account logs in as before, and is bound only through sbxsh" {
    assert_equal "$(GITHUB_TOKEN=hunter2 su_to person -c 'echo $0 $GITHUB_TOKEN')" "bash hunter2"
    assert_equal "$(su_to person -c "cd ~/work; sbxsh -c '$PROBE'")" inside
    assert_equal "$(su_to person -c "$PROBE")" outside
}

@test "the default policy frees git's settings for a login account, and for no one else" {
    edit='git config core.pager Changed'
    for account in agent person plain; do
        as_account "$account" git -C work init --quiet
    done
    su_to agent -c "cd ~/work; $edit"
    for account in person plain; do
        not su_to "$account" -c "cd ~/work; sbxsh -c 'touch made; $edit'"
        not grep Changed "/home/$account/work/.git/config"
        assert_exists "/home/$account/work/made"
    done
}

@test "without the module's file, PAM locks no one out and the shell still confines" {
    set_aside /usr/lib/*/security/pam_sbxsh.so
    keep /etc/pam.d/common-auth
    as_root sed -i 's/pam_unix.so/& nodelay/' /etc/pam.d/common-auth
    assert_equal "$(su_to plain -c "$PROBE")" outside
    assert_equal "$(su_to agent -c "$PROBE")" inside
    not su plain -c true <<<"a wrong password"
}
