#!/usr/bin/env bats
# An enrolled account's view, while the host changes what it shows.

load helpers
load managed/helpers

SAVE=(python3 "$BATS_TEST_DIRNAME/view/save.py")

setup_file() {
    managed_host
}

setup() {
    managed_setup
}

in_work() {
    as_account agent env --chdir work "$@"
}

# Leaves in $OUTSIDE/seen what a loop inside has read of .env while the host saved it.
read_while_saving() {
    account_file agent work/.env <<<SECRET=first
    background A -c "${SAVE[*]} read" >"$OUTSIDE/seen" 2>&1
    wait_for in_work test -e ready
    "$@"
    in_work "${SAVE[@]}" save draft 30
    assert_equal "$(in_work cat .env)" SECRET=29
}

stop_init_and_restart_daemon() {
    as_root pkill -STOP -u agent -x sbxsh-init
    daemon_stop
    daemon_start
}

finish_reading() {
    in_work touch stop
    wait "$PID"
    in_work rm stop ready
}

@test "a server's socket answers the next login, though the host has replaced a file in /run" {
    as_root touch /run/greeting
    H 'cd work; tmux -S here new -d "sleep 100"'
    as_root sh -c 'echo new >/run/greeting.new && mv /run/greeting.new /run/greeting'
    assert_has "$(H 'cd work; tmux -S here ls; cat /run/greeting; ls /proc/$(pgrep -x sleep)/fd' | xargs)" "new 0 1 2"
}

# This comes last, as the daemon that it starts ends with it.
@test "a hidden file that the host saves by rename is never read, also while init is stopped" {
    read_while_saving true
    finish_reading
    assert_has "$(<"$OUTSIDE/seen")" SECRET=
    end_sessions
    managed_policy policy.d/hide.conf <<<'sandbox = { filesystem = { denyRead = [ "/home/agent/work/.env" ]; }; };'
    read_while_saving stop_init_and_restart_daemon
    as_root pkill -CONT -u agent -x sbxsh-init
    finish_reading
    assert_file "$OUTSIDE/seen" ""
}
