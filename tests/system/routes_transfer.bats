#!/usr/bin/env bats
# Programs that move files over ssh, with the real clients and Debian's sshd.
# shellcheck disable=SC2029 # The words are meant for the other side.

load helpers
load managed/helpers
load managed/routes

setup_file() {
    managed_host
}

setup() {
    routes_setup
    head -c 3000000 /dev/urandom >blob
}

# usage: check_copier COMMAND... Each takes a source and a target, as scp does.
check_copier() {
    "$@" blob agent:work/blob
    as_root cmp blob /home/agent/work/blob
    "$@" agent:work/blob back
    cmp blob back

    "$@" blob "plain:$TRACES/plain"
    not "$@" blob "agent:$TRACES/agent"
    assert_only_plain_got_out

    for account in plain agent; do
        account_file "$account" .netrc <<<"password hunter2"
    done
    "$@" plain:.netrc seen
    assert_has "$(<seen)" hunter2
    "$@" agent:.netrc hidden || touch hidden
    refute_has "$(<hidden)" hunter2
}

by_sftp() {
    case $1 in
    *:*) sftp -b - "${1%%:*}" <<<"get ${1#*:} $2" ;;
    *) sftp -b - "${2%%:*}" <<<"put $1 ${2#*:}" ;;
    esac
}

@test "a command over ssh is confined, and can write the workspace" {
    assert_equal "$(ssh plain "$PROBE")" outside
    assert_equal "$(H "$PROBE")" inside
    assert_equal "$(H -T <<<"$PROBE" | tail -n 1)" inside
    H 'echo made >work/file'
    assert_file /home/agent/work/file made
}

@test "ssh adds no byte to a command's output, and carries its input and status" {
    assert_equal "$(H true 2>&1 | wc -c)" 0
    H cat <blob >back
    cmp blob back
    run H 'exit 7'
    assert_status 7
}

@test "a command over ssh reaches only the hosts that policy allows" {
    managed_policy policy.d/hosts.conf <<<'sandbox = { network = { allowedDomains = ["ok.test"]; }; };'
    ssh plain curl -fsS http://no.test/
    forget_logs
    assert_equal "$(H curl -fsS http://ok.test/)" "hello from ok.test"
    not H curl -fsS http://no.test/
    assert_heard_nothing no.test
}

@test "sftp works, confined" {
    check_copier by_sftp
}

@test "scp works, confined" {
    check_copier scp
}

@test "scp -O works, confined" {
    check_copier scp -O
}

@test "rsync works, confined" {
    check_copier rsync
}

@test "git pushes and clones over ssh, and the account's hooks run confined" {
    git add blob
    git commit --quiet --message "Add a blob"
    for account in plain agent; do
        ssh "$account" git init --quiet --bare --initial-branch main work/app.git
        ssh "$account" install /dev/stdin work/app.git/hooks/post-receive <<<$'#!/bin/sh\n'"$PROBE"
        git push "$account:work/app.git" main 2>"$account.said"
    done
    assert_has "$(<agent.said)" "remote: inside"
    assert_only_plain_got_out
    git clone --quiet agent:work/app.git "$HOME/clone"
    cmp blob "$HOME/clone/blob"
}

@test "Ansible works, confined" {
    cat >play.yml <<EOF
- hosts: all
  gather_facts: false
  vars: {ansible_python_interpreter: /usr/bin/python3}
  tasks:
    - copy: {src: blob, dest: ~/work/blob}
    - shell: '$PROBE >~/work/said'
EOF
    ANSIBLE_SSH_ARGS="-o ControlMaster=no" ansible-playbook --inventory agent, play.yml </dev/null 2>&1 | cat
    assert_equal "${PIPESTATUS[0]}" 0
    cmp blob /home/agent/work/blob
    assert_file /home/agent/work/said inside
}

@test "sftp stays confined where the subsystem is internal-sftp" {
    as_root cp /etc/ssh/sshd_config /etc/ssh/kept
    at_teardown sshd_reload
    at_teardown as_root mv /etc/ssh/kept /etc/ssh/sshd_config
    as_root sed -i 's/^Subsystem.*/Subsystem sftp internal-sftp -u 077/' /etc/ssh/sshd_config
    sshd_reload
    check_copier by_sftp
    assert_equal "$(stat -c %a "$TRACES/plain" /home/agent/work/blob)" $'600\n600'
}

@test "sftp stays confined where the key says internal-sftp" {
    for account in plain agent; do
        at_teardown as_account "$account" sed -i 's/^command=[^ ]* //' .ssh/authorized_keys
        as_account "$account" sed -i 's/^/command="internal-sftp" /' .ssh/authorized_keys
    done
    assert_has "$(ssh plain true 2>&1)" "sftp connections only"
    check_copier by_sftp
}

@test "without the daemon, ssh and sftp run nothing for the account, and work for others" {
    daemon_stop
    at_teardown daemon_start
    run H "$PROBE"
    assert_failure
    assert_output_has sbxpolicyd
    not by_sftp blob agent:work/blob
    refute_exists /home/agent/work/blob
    ssh plain "$PROBE"
    assert_only_plain_got_out
}
