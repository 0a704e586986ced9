#!/usr/bin/env bats
# A login account's terminal by `ssh -tt` and `su -`, under a real tmux.

load helpers
load managed/helpers

setup_file() {
    managed_host
    as_account agent tee -a .bashrc <<<"PS1='\${SANDBOX_RUNTIME:+in}side> '"
    ssh -tt agent <<<exit >/dev/null # the first login is greeted
}

setup() {
    managed_setup
    echo "PS1='caller> '" >"$HOME/.bashrc"
    terminal_start bash
    terminal_wait "caller>"
}

answers() {
    terminal_type "echo \"[$1]\""
    terminal_wait "[$2]"
}

# usage: agent_has PROGRAM STATE. The marks for threads and priority do not count.
agent_has() {
    [[ $(ps -o user=,stat= -C "$1" | tr -d 'lN<') == agent*$2* ]]
}

# The modes are compared within one script, as an interactive bash would mend them by itself.
log_in() {
    echo "stty -g >before; $1; echo \"left with \$?\"; stty -g >after" >script
    terminal_type "bash script"
    if [[ $1 == su* ]]; then
        terminal_wait Password:
        terminal_type "$PASSWORD"
    fi
    terminal_wait "inside>"
}

check_login_and_jobs() {
    answers '$PWD $(id -un) $(shopt -q login_shell; echo $?)' "/home/agent/work agent 0"
    terminal_type "sleep 100"
    wait_for agent_has sleep S+
    terminal send-keys C-z
    terminal_wait Stopped
    terminal_type fg
    wait_for agent_has sleep S+
    terminal send-keys C-c
    wait_for not pgrep -x sleep
    answers '$?' 130
    refute_has "$(terminal_screen)" "bash:"
    refute_has "$(terminal_screen)" "sbxsh:"
}

has_size() {
    terminal_type 'echo "[$(stty size)]"'
    terminal_shows "[$1]"
}

check_size_tty_and_vi() {
    answers '$(stty size)' "24 80"
    terminal resize-window -x 100 -y 30
    wait_for has_size "30 100"
    terminal_type 'echo "asking$?" >/dev/tty; read -r word </dev/tty; echo "got $word"'
    terminal_wait asking0
    terminal_type answer
    terminal_wait "got answer"

    terminal_type "vi -u NONE note"
    terminal_wait '"note" [New'
    terminal send-keys i first Escape C-z
    wait_for agent_has vi T
    terminal_type fg
    wait_for agent_has vi S+
    terminal send-keys A ' second' Escape :wq Enter
    wait_for not pgrep -x vi
    assert_file /home/agent/work/note "first second"
}

check_leaving() {
    terminal_type "stty raw -echo; exit 9"
    terminal_wait "left with 9"
    wait_for test -s after
    assert_file after "$(<before)"
}

@test "by ssh -tt, a login starts in the workspace and has job control" {
    log_in "ssh -tt agent"
    check_login_and_jobs
    check_leaving
}

@test "by su -, a login starts in the workspace and has job control" {
    log_in "su - agent"
    check_login_and_jobs
    check_leaving
}

@test "by ssh -tt, a resize, /dev/tty and vi work" {
    log_in "ssh -tt agent"
    check_size_tty_and_vi
}

@test "by su -, a resize, /dev/tty and vi work" {
    log_in "su - agent"
    check_size_tty_and_vi
}

@test "by ssh -tt, Ctrl-C reaches a command's trap" {
    terminal_type "ssh -tt agent 'trap \"exit 5\" INT; sleep 100'; echo \"left with \$?\""
    wait_for agent_has sleep S+
    terminal send-keys C-c
    terminal_wait "left with 5"
}

@test "by su -, input cannot be pushed into the caller's terminal" {
    log_in "su - agent"
    answers "\$(python3 $BATS_TEST_DIRNAME/probe.py tiocsti tioclinux)" "EPERM EPERM"
}

@test "a dropped connection ends the login's sandbox" {
    log_in "ssh -tt agent"
    terminal kill-server
    wait_for not pgrep -u agent -x 'sbxsh|sbxsh-monitor|bash'
}
