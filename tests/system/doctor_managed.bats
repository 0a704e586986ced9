#!/usr/bin/env bats
# sbxctl doctor on a host with an enrolled account, and Debian's sshd, PAM, sudo, cron and at.

load helpers
load managed/helpers
load managed/state
load doctor/helpers

setup_file() {
    guest_install openssh-server sudo cron at
    managed_host
}

setup() {
    managed_setup
}

doctor() {
    run as_root sbxctl doctor
}

@test "a host as enroll leaves it is sound, also during an ssh login" {
    # For this the daemon runs a worker with the account's rights.
    managed_policy policy.d/env.conf <<<'sandbox = { filesystem = { denyRead = [ "~/work/.env" ]; }; };'
    background ssh agent 'touch work/started; exec sleep 60'
    wait_for test -e /home/agent/work/started
    doctor
    assert_sound
    for text in "a trial command ran confined" "its shell is /usr/bin/sbxsh" "sshd forces sbxsh" \
        "has no sudo rights" "has no unconfined process"; do
        assert_finding ok "account agent: $text"
    done
    assert_finding ok "sbxpolicyd answers"
    assert_finding ok "pam_sbxsh.so is in every"
    assert_output_has " 0 skipped"
}

@test "an ordinary user is told which checks need root" {
    run sbxctl doctor
    assert_sound
    for text in "effective sshd settings" "sudo rights" crontab processes; do
        assert_finding skipped "needs root: its $text" "sudo sbxctl doctor"
    done
}

@test "a stopped daemon is a problem" {
    as_root mv /run/sbxsh/policyd.sock{,.away}
    at_teardown as_root mv /run/sbxsh/policyd.sock{.away,}
    doctor
    assert_problem "sbxpolicyd is not running" "systemctl restart sbxpolicyd"
}

@test "a daemon that keeps an older policy after a bad edit is a problem" {
    H true
    managed_policy <<<'sandbox = {'
    doctor
    assert_problem "serving an older policy" "sbxctl check"
    assert_finding ok "a trial command ran confined"
}

@test "programs, secrets and the log that others can change or read are problems, which the remedies mend" {
    store TOKEN <<<value-of-the-token
    as_root chown agent /usr/libexec/sbxsh
    as_root chmod g+w /usr/bin/sbxsh
    as_root chmod o+r /var/lib/sbxsh/secrets/TOKEN /var/log/sbxsh/audit.jsonl
    doctor
    assert_problem "/usr/libexec/sbxsh belongs to uid $(id -u agent)"
    assert_problem "/usr/bin/sbxsh can be changed"
    assert_problem "secrets/TOKEN is open"
    assert_problem "audit.jsonl, which holds every command"
    refute_output_has value-of-the-token
    sed -n 's/^ *remedy: \(chmod\|chown\)/\1/p' <<<"$output" | as_root sh -e
    doctor
    assert_sound
}

@test "a changed shell, and sbxsh in /etc/shells, are problems that enroll mends" {
    keep /etc/shells
    as_root usermod --shell /bin/bash agent
    as_root tee -a /etc/shells <<</bin/sbxsh
    doctor
    assert_problem "its shell is /bin/bash" "sbxctl enroll agent"
    assert_problem "/etc/shells lists /bin/sbxsh"
    as_root sed -i /sbxsh/d /etc/shells
    as_root sbxctl enroll agent
    doctor
    assert_sound
}

@test "a PAM stack that lacks the module, can skip it, or has it too late is a problem" {
    keep /etc/pam.d/{cron,atd,sshd}
    as_root sed -i /common-account/d /etc/pam.d/cron
    as_root sed -i '1i account sufficient pam_permit.so' /etc/pam.d/atd
    as_root sed -i '1i session optional pam_systemd.so' /etc/pam.d/sshd
    run sbxctl doctor
    assert_problem "/etc/pam.d/cron lacks pam_sbxsh.so"
    assert_problem "/etc/pam.d/atd can skip pam_sbxsh.so"
    assert_problem "pam_systemd.so (/etc/pam.d/sshd:1) before"
}

@test "a PAM module that is gone is a problem" {
    set_aside /usr/lib/*/security/pam_sbxsh.so
    doctor
    assert_problem "pam_sbxsh.so is not in PAM's folder"
}

@test "an sshd setting that overrides the account's is a problem" {
    sshd_setting 00-a <<<$'Match User agent\n    ForceCommand internal-sftp'
    doctor
    assert_problem 'sshd: ForceCommand is "internal-sftp"' 00-sbxsh-agent.conf
}

@test "sudo rights, risky groups and the proxy's login shell are warnings" {
    as_root install -m 440 /dev/stdin /etc/sudoers.d/agent <<<'agent ALL=(root) NOPASSWD: /bin/id'
    at_teardown as_root rm /etc/sudoers.d/agent
    as_root gpasswd --add agent disk
    at_teardown as_root gpasswd --delete agent disk
    as_root usermod --shell /bin/sh sbxproxy
    at_teardown as_root usermod --shell /usr/sbin/nologin sbxproxy
    doctor
    assert_success
    assert_finding warning "(root) NOPASSWD: /bin/id" visudo
    assert_finding warning "is in the group disk" "gpasswd --delete agent disk"
    assert_finding warning "has a login shell" "usermod --shell"
}

@test "scheduled jobs, lingering and sshrc are warnings, and a .forward to a program is a problem" {
    at_teardown as_root rm -f /var/spool/cron/crontabs/agent /etc/cron.d/job \
        /var/lib/systemd/linger/agent /home/agent/.forward /etc/ssh/sshrc
    as_root touch /etc/ssh/sshrc
    as_root install -o agent -m 600 /dev/stdin /var/spool/cron/crontabs/agent <<<'@daily true'
    as_root tee /etc/cron.d/job <<<'5 4 * * * agent true'
    as_root install -D /dev/null /var/lib/systemd/linger/agent
    doctor
    assert_success
    assert_finding warning "has a crontab" "crontab -r -u agent"
    assert_finding warning "cron job at /etc/cron.d/job:1"
    assert_finding warning "sshd runs /etc/ssh/sshrc as agent"
    assert_finding warning lingers "loginctl disable-linger agent"
    account_file agent .forward <<<'|true'
    doctor
    assert_problem /home/agent/.forward
}

@test "a process that root started as the account is listed, with its name as text" {
    program=/home/agent/work/$'a\e[2Jb'
    as_account agent cp /bin/sleep "$program"
    as_root sudo -u agent sh -c 'echo $$ >~/work/pid; exec "$0" 61' "$program" &>/dev/null 3>&- &
    wait_for test -s /home/agent/work/pid
    pid=$(</home/agent/work/pid)
    at_teardown as_root kill "$pid"
    wait_for grep -q 2Jb "/proc/$pid/comm"
    doctor
    assert_success
    assert_finding warning "has 1 unconfined process: a\\x1b[2Jb ($pid)" "kill $pid"
    refute_output_has $'\e'
}

@test "a grant in one account's entry is judged for that account's home" {
    make_account person
    enroll --keep-shell person
    managed_policy policy.d/person.conf <<<'accounts = ( { users = [ "person" ];
        sandbox = { filesystem = { allowWrite = [ "~/.local" ]; }; }; } );'
    doctor
    assert_success
    assert_finding warning "write in /home/person/.local/bin"
    assert_finding ok "account person: a trial command ran confined"
    refute_output_has "account person: its shell"
}

@test "a marker whose account is gone is a warning" {
    as_root tee /var/lib/sbxsh/enrolled/4242 <<<$'login\nname=gone'
    at_teardown as_root rm /var/lib/sbxsh/enrolled/4242
    doctor
    assert_success
    assert_finding warning "uid 4242" "sbxctl unenroll gone"
}
