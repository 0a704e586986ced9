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

@test "an admin's changes to /etc reach the next command at once, and a running one soon" {
    at_teardown as_root rm -rf /etc/{tool,tool.conf,tool-link,alternatives/tool}
    as_root cp /etc/hosts /var/hosts
    at_teardown as_root sh -c 'cat /var/hosts >/etc/hosts'
    look='cat /etc/{tool/file,tool.conf,tool-link} 2>&1; grep -o "round-.*" /etc/hosts | tail -n 1'
    background A -c "touch ready; until [ \"\$({ $look; } | xargs)\" = 'two two two round-two' ]; do sleep 0.05; done; touch seen"
    wait_for in_work test -e ready
    for round in one two; do
        as_root sh -c 'cd /etc; rm -rf tool; mkdir tool.dpkg-new; echo $0 | tee tool.conf.dpkg-new tool.dpkg-new/file >tool.dpkg-new/$0
            mv tool.dpkg-new tool; mv tool.conf.dpkg-new tool.conf
            ln -sf /etc/tool/$0 alternatives/tool; ln -sf alternatives/tool tool-link
            echo "127.0.0.9 round-$0" >>hosts' $round
        assert_equal "$(A -c "$look" | xargs)" "$round $round $round round-$round"
    done
    wait_for in_work test -e seen
    wait "$PID"
}

hide_in_work() {
    end_sessions
    managed_policy policy.d/hide.conf <<<"sandbox = { filesystem = { denyRead = [ $1 ]; ${2-} }; };"
}

@test "a hidden folder that the host replaces is never read, nor a hidden file in a folder that it replaces" {
    in_work sh -c 'mkdir -p keys/public app other; echo old | tee keys/key app/.env; echo open | tee keys/public/a app/a other/a'
    hide_in_work '"/home/agent/work/keys", "/home/agent/work/app/.env"' 'allowRead = [ "/home/agent/work/keys/public" ];'
    background A -c 'cat other/a app/a >/dev/null; touch ready; until [ -e go ]; do sleep 0.02; done
        cat keys/key keys/deep/key keys/public/a app/.env app/a other/a; touch finished' >"$OUTSIDE/seen" 2>/dev/null
    wait_for in_work test -e ready
    as_root pkill -STOP -u agent -x sbxsh-init
    in_work sh -c 'rm -r keys app; mkdir -p keys/deep keys/public app; echo open | tee keys/public/a app/a
        echo SECRET | tee keys/key keys/deep/key app/.env; touch go'
    wait_for in_work test -e finished
    assert_equal "$(in_work cat keys/key app/.env | xargs)" "SECRET SECRET"
    as_root pkill -CONT -u agent -x sbxsh-init
    wait "$PID"
    assert_file "$OUTSIDE/seen" $'open\nopen\nopen'
}

@test "only a session's opens in a folder with a hidden name wait for the daemon, and never the host's" {
    in_work sh -c 'mkdir other; echo SECRET >.env; echo open | tee a other/a other/b'
    hide_in_work '"/home/agent/work/.env"'
    background A -c 'cat other/a; touch other/ready; until [ -e go ]; do sleep 0.02; done
        cat other/b; touch other/read; cat a' >"$OUTSIDE/seen"
    wait_for in_work test -e other/ready
    worker=$(pgrep -u agent -U root)
    as_root kill -STOP "$worker"
    at_teardown as_root kill -CONT "$worker"
    assert_equal "$(in_work timeout 10 sh -c 'cat a .env; touch go' | xargs)" "open SECRET"
    wait_for in_work test -e other/read
    assert_file "$OUTSIDE/seen" $'open\nopen'
    not as_account agent kill -0 "$worker"
    as_root kill -CONT "$worker"
    wait "$PID"
}

@test "the daemon holds opens on no mount but those of a namespace that the account has made" {
    hold() {
        in_work python3 "$BATS_TEST_DIRNAME/view/hold.py" "$DAEMON_SOCKET" "$@" <"$CHECKOUT/lib/wire/daemon.h"
    }
    in_work sh -c 'echo open >file'
    assert_equal "$(hold own own)" "held, refused"
    assert_equal "$(hold own host)" "not held, open"
    assert_equal "$(hold host host)" "not held, open"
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
