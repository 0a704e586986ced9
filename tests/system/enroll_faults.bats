#!/usr/bin/env bats
# What sbxctl enroll refuses, and what it leaves when it fails or is cut short.

load enroll/helpers

@test "enroll refuses root, an unknown or doubled account, and a caller who is not root" {
    assert_refused "root is root" root
    assert_refused 'no account named "nobody-here"' nobody-here
    make_account twin --non-unique --uid "$(id -u agent)"
    assert_refused "twin has the same uid as agent" agent
    make_account 'a*' --badname
    assert_refused "may hold only" 'a*'

    run sbxctl enroll agent
    assert_status 1
    assert_output_has "only root"
    for words in enroll "enroll a b" "enroll --force a" unenroll "unenroll a b"; do
        read -ra arguments <<<"$words"
        run as_root sbxctl "${arguments[@]}"
        assert_status 2
    done
}

@test "enroll refuses programs that the account could replace or cannot run" {
    prefix=/usr/local/own
    install_at "$prefix"
    export PATH=$prefix/bin:$PATH

    as_root chown agent "$prefix/libexec/sbxsh/sbxproxy"
    assert_refused "agent can write $prefix/libexec/sbxsh/sbxproxy" agent
    as_root chown root "$prefix/libexec/sbxsh/sbxproxy"
    as_root install -d -m 775 -g agent "$prefix"
    assert_refused "agent can write $prefix," --keep-shell agent
    as_root install -d -m 750 -g root "$prefix"
    assert_refused "agent cannot run" agent

    as_root install -d -m 775 -g staff "$prefix"
    try_enroll agent
    assert_success
    assert_output_has "users other than root can write $prefix"
    as_root rm "$prefix/sbin/sbxpolicyd"
    assert_refused "$prefix/sbin/sbxpolicyd: No such file" agent
}

@test "enroll refuses while /etc/shells lists sbxsh" {
    keep /etc/shells
    as_root tee -a /etc/shells <<<"/bin/../bin/sbxsh"
    assert_refused "/etc/shells lists sbxsh" agent
}

@test "enroll refuses a .forward that runs a program, and takes one with addresses" {
    account_file agent .forward <<<'\agent, "|/home/agent/work/on-mail"'
    assert_refused "/home/agent/.forward has mail run a program" agent
    account_file agent .forward <<<'"a#b"@ok.test, "|/home/agent/work/on-mail"'
    assert_refused "/home/agent/.forward has mail run a program" agent
    account_file agent .forward <<<$' # see /etc/aliases\nowner@ok.test'
    enroll agent
}

@test "a home that cannot be listed does not pass for one with no .forward" {
    at_teardown as_account agent sh -c 'chmod u+r . && rm .forward'
    account_file agent .forward <<<'"|/home/agent/work/on-mail"'
    as_account agent chmod u-r .
    assert_refused "/home/agent could not be searched for .forward" agent
}

@test "broken links in the home do not hide a .forward that runs a program" {
    at_teardown as_account agent sh -c 'rm -f .forward loop-*'
    # Many, and on both sides, since a folder is listed in no fixed order.
    loops='for name; do ln -s "$name" "$name"; done'
    as_account agent sh -c "$loops" sh loop-{1..20}
    account_file agent .forward <<<'"|/home/agent/work/on-mail"'
    as_account agent sh -c "$loops" sh loop-{21..40}
    assert_refused "/home/agent/.forward has mail run a program" agent
}

@test "broken links are no fault, and no number of complaints about them hides a .forward" {
    at_teardown as_account agent find . -maxdepth 1 -name '.forward*' -delete
    # In all, the complaints would be many times the output that is kept of a tool.
    as_account agent python3 -c 'import os
for number in range(20000):
    os.symlink(*[f".forward{number:0240}"] * 2)'
    enroll agent
    for name in .forward{,+a,+b}; do
        account_file agent "$name" <<<'"|/home/agent/work/on-mail"'
        assert_refused "/home/agent/$name has mail run a program" agent
        as_account agent rm "$name"
    done
}

@test "root follows no link of the account's to make the workspace" {
    as_account agent rmdir work
    as_account agent ln -s /etc/planted work
    assert_refused "make /home/agent/work a folder that agent owns" agent
    refute_exists /etc/planted

    as_account agent ln -sfn /etc work
    try_enroll agent
    assert_output_has "/home/agent/work is a link"
    assert_equal "$(stat -c '%U %a' /etc)" "root 755"
}

@test "settings that sshd rejects stop the enrolment, and a running sshd is left alone" {
    sshd_start
    as_root tee /etc/ssh/sshd_config.d/typo.conf <<<"PermitRootLogn no"
    at_teardown as_root rm /etc/ssh/sshd_config.d/typo.conf
    as_account agent rmdir work
    assert_refused "typo.conf: line 1: Bad configuration option" agent
    assert_output_has "every change above is undone"
    refute_exists /etc/sbxsh
    refute_exists /home/agent/work
    H true
}

@test "enroll refuses where sshd would not read the drop-in, or an earlier Match wins" {
    keep /etc/ssh
    as_root sed -i 1i'Match User agent\nAllowTcpForwarding yes\nMatch all' /etc/ssh/sshd_config
    as_root sed -i /^Subsystem/d /etc/ssh/sshd_config
    assert_refused 'AllowTcpForwarding is "yes", not "no"' agent
    as_root sed -i '1s/.*/Match Address 198.51.100.0\/24/' /etc/ssh/sshd_config
    assert_refused "the Match at /etc/ssh/sshd_config:1 comes first" agent
    as_root sed -i /^Include/d /etc/ssh/sshd_config
    assert_refused "does not include" agent

    as_root sed -i 1i'Include /etc/ssh/sshd_config.d/*.conf' /etc/ssh/sshd_config
    enroll agent
}

# Does what the last output says: each line that it quotes goes first in its common file.
follow_pam_advice() {
    local type rest
    while read -r type rest; do
        as_root sed -i "1i$type $rest" "/etc/pam.d/common-$type"
    done < <(sed -n 's/^sbxctl:     //p' <<<"$output")
}

@test "PAM files with local changes are left alone, and the lines that enroll asks for will do" {
    keep /etc/pam.d
    as_root sed -i '/pam_unix/i account sufficient pam_localuser.so' /etc/pam.d/common-account
    assert_refused "local changes" agent
    follow_pam_advice
    enroll agent
    not as_root python3 "$BATS_TEST_DIRNAME/managed/pam_account.py" cron agent

    run as_root sbxctl unenroll agent
    assert_output_has "pam_sbxsh.so stays in files that were edited by hand"
    as_root python3 "$BATS_TEST_DIRNAME/managed/pam_account.py" cron agent
}

@test "without pam-auth-update, enroll asks for the same lines" {
    keep /etc/pam.d
    set_aside /usr/sbin/pam-auth-update
    assert_refused "there is no pam-auth-update here" agent
    follow_pam_advice
    enroll agent
}

@test "enroll refuses where a service can skip the module" {
    as_root tee /etc/pam.d/cron <<<$'account sufficient pam_localuser.so\n@include common-account'
    at_teardown as_root rm /etc/pam.d/cron
    assert_refused "can skip pam_sbxsh.so after pam_localuser.so (/etc/pam.d/cron:1)" agent
}

@test "a failure at the last step undoes the others, in a running sshd too" {
    sshd_start
    wrap usermod <<<'echo "usermod: not today" >&2; exit 1'
    assert_refused "usermod: not today" agent
    ssh -W ok.test:7 agent </dev/null
}

# usage: cut_short COMMAND STEP. Kills sbxctl just before that call of a tool, then runs it again.
cut_short() {
    as_root sh -c ": >/run/steps; echo $2 >/run/last-step"
    run as_root sbxctl "$1" agent
    as_root rm /run/last-step
    ((status == 137)) || {
        assert_success
        return
    }
    cuts+=("$1")
    # An account that has the shell has the rest too.
    if [[ $(shell_of agent) == */sbxsh ]]; then
        assert_equal "$(sshd_value agent permituserrc)" no
        grep -x login "/var/lib/sbxsh/enrolled/$(id -u agent)"
        grep pam_sbxsh /etc/pam.d/common-account
    fi
    as_root su root -c true
    as_root sbxctl "$1" agent
}

@test "an enroll or unenroll that is cut short leaves a safe state, and a second run completes it" {
    for tool in useradd userdel groupadd groupdel gpasswd usermod pam-auth-update; do
        wrap "$tool" <<'EOF'
echo >>/run/steps
[[ $(wc -l </run/steps) != "$(cat /run/last-step 2>/dev/null)" ]] || exec kill -KILL "$PPID"
exec "$REAL" "$@"
EOF
    done
    before=$(system_state)
    enroll agent
    enrolled=$(system_state)
    for step in {1..5}; do
        cut_short unenroll "$step"
        STATE=$before assert_state_kept
        cut_short enroll "$step"
        STATE=$enrolled assert_state_kept
    done
    # Each step was cut, and there is no further one.
    assert_equal "${#cuts[@]} $(grep -c '' /run/steps)" "10 6"
}
