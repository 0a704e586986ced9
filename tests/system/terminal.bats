#!/usr/bin/env bats
# The command on a terminal, under a real tmux and an interactive bash.

load helpers

setup() {
    common_setup
    echo "PS1='\${SANDBOX_RUNTIME:+in}side> '" >"$HOME/.bashrc"
    terminal_start bash
    terminal_wait "side>"
}

# Types a line that prints an answer, and waits for that.
answers() {
    terminal_type "echo \"[$1]\""
    terminal_wait "[$2]"
}

foreground_is() {
    [[ $(ps -o stat= -C "$1") == *+* ]]
}

@test "an interactive sbxsh has its own terminal, job control and history" {
    terminal_type sbxsh
    terminal_wait "inside>"
    answers '$(tty) $(ls /dev/pts | xargs)' "/dev/pts/0 0 ptmx"
    terminal_type "sleep 100"
    wait_for foreground_is sleep
    terminal send-keys C-z
    terminal_wait Stopped
    terminal_type fg
    wait_for foreground_is sleep
    terminal send-keys C-c
    wait_for not pgrep -x sleep
    answers '$? $SANDBOX_RUNTIME' "130 1"
    terminal_type "exit 9"
    wait_for not pgrep -x sbxsh
    answers '$? $SANDBOX_RUNTIME' "9 "
    refute_has "$(terminal_screen)" "bash:"
    assert_has "$(S 'cat $HISTFILE')" "sleep 100"
}

@test "Ctrl-Z, bg, fg and Ctrl-C work on a command" {
    terminal_type "sbxsh -c 'sleep 100; true'"
    wait_for foreground_is sleep
    terminal send-keys C-z
    terminal_wait Stopped
    answers '$?' 148
    terminal_type bg
    answers '$(sleep 0.1; jobs -r | wc -l) running' "1 running"
    terminal_type fg
    wait_for foreground_is sbxsh
    terminal send-keys C-c
    wait_for not pgrep -x sbxsh
    answers '$?' 130
}

@test "Ctrl-C and Ctrl-Z also reach a script that calls sbxsh" {
    echo "sbxsh -c 'sleep 100'; touch went-on" >script
    terminal_type "bash script"
    wait_for foreground_is sleep
    terminal send-keys C-z
    terminal_wait Stopped
    terminal_type fg
    wait_for foreground_is sbxsh
    wait_for not pgrep -x -r T sleep
    terminal send-keys C-c
    wait_for not pgrep -x sbxsh
    answers '$?' 130
    refute_exists went-on
}

@test "a command in the background runs, and stops when it wants to read" {
    terminal_type "set -b; sbxsh -c 'echo sum \$((1 + 1)); read -r line; echo \"got \$line\"' &"
    terminal_wait "sum 2"
    terminal_wait Stopped
    terminal_type fg
    wait_for foreground_is sbxsh
    terminal_type word
    terminal_wait "got word"
}

@test "a resize reaches the command" {
    terminal_type "sbxsh -c 'trap \"stty size\" WINCH; stty size; while :; do sleep 0.05; done'"
    terminal_wait "24 80"
    terminal resize-window -x 100 -y 30
    terminal_wait "30 100"
}

@test "vi edits a file, and can be suspended" {
    terminal_type "sbxsh -c 'vi -u NONE note'"
    terminal_wait '"note" [New'
    terminal send-keys i first Escape C-z
    terminal_wait Stopped
    terminal_type fg
    wait_for foreground_is sbxsh
    terminal_wait first
    terminal send-keys A ' second' Escape :wq Enter
    wait_for not pgrep -x sbxsh
    assert_file note "first second"
}

@test "the caller's terminal modes are restored, however the command ends" {
    echo 'stty -g >before; sbxsh -c "stty raw -echo; kill -9 \$\$"; stty -g >after' >script
    terminal_type "bash script"
    wait_for test -s after
    assert_file after "$(<before)"
}

@test "/dev/tty and /dev/stdout are the terminal, also when stdin is a pipe" {
    terminal_type "echo piped | sbxsh -c 'cat >/dev/stdout; echo asking\$? >/dev/tty; read -r a </dev/tty; echo \"got \$a\" >/dev/stderr'"
    terminal_wait $'piped\nasking0'
    terminal_type word
    terminal_wait "got word"
}

@test "in a pipeline the keys stay with the other program, and the pipe gets plain bytes" {
    terminal_type "sbxsh -c 'echo a; echo waiting\$? >&2; until [ -e go ]; do sleep 0.02; done' | { read -r key </dev/tty; touch go; echo \"got \$key\"; od -An -c; }"
    terminal_wait waiting0
    terminal_type word
    terminal_wait $'got word\n   a  \\n'
}

@test "with its stdio redirected, a command cannot reach the caller's terminal" {
    terminal_type "sbxsh -c 'echo x >/dev/tty' </dev/null >out 2>&1; echo status \$?"
    terminal_wait "status 1"
    assert_has "$(<out)" "No such device"
}

@test "all output arrives, and what was typed ahead is kept" {
    terminal_type "sbxsh -c 'seq 30000; echo end\$?'"
    terminal_wait $'29999\n30000\nend0'
    run timeout 20 script -qec "sleep 0.2; sbxsh -c 'wc -l'" /dev/null <<<$'one\ntwo'
    assert_success
    assert_output_has 2
}

@test "closing the terminal ends the command" {
    terminal_type sbxsh
    terminal_wait "inside>"
    terminal kill-server
    wait_for not pgrep -x sbxsh
    wait_for not pgrep -x sbxsh-monitor
    assert_equal "$(ls -A)" $'.git\nREADME.md'
}

@test "input cannot be pushed into a terminal" {
    probe="python3 $BATS_TEST_DIRNAME/probe.py tiocsti tiocsti_high tioclinux"
    terminal_type "$probe >outside"
    wait_for test -s outside
    terminal send-keys C-u
    refute_has "$(<outside)" EPERM
    terminal_type "sbxsh -c '$probe >inside'"
    wait_for test -s inside
    assert_file inside "EPERM EPERM EPERM"
}

@test "a command cannot turn an ordinary key into a signal for the caller's job" {
    cat >job <<'END'
sbxsh -c 'stty intr x; echo set; exec sleep 100'
echo "survived $?"
END
    terminal_type "sh job"
    wait_for foreground_is sleep
    terminal send-keys x
    terminal_wait "survived 130"
}
