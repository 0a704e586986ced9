#!/usr/bin/env bats
# Lasting sessions of enrolled accounts.

load helpers
load managed/helpers

setup_file() {
    managed_host
    make_account second
    enroll second
}

setup() {
    managed_setup
}

# Leaves a process in that account's session.
hold() {
    ssh "$1" 'nohup sleep 98765 >/dev/null 2>&1 &'
}

listed() {
    as_root sbxctl sessions --json | jq -r "$1"
}

@test "a server started by one ssh login answers the next, and su, but no other account" {
    H 'cd work; echo hello >/tmp/note; nohup python3 -m http.server -d /tmp 8000 >/dev/null 2>&1 &'
    wait_for H 'curl -fsS localhost:8000/note'
    assert_equal "$(as_root su - agent -c 'cd work; curl -fsS localhost:8000/note')" hello
    run ssh second 'curl -fsS localhost:8000/note || cat /tmp/note'
    assert_output_has "/tmp/note: No such file"
    assert_equal "$(listed 'select(.account == "agent").workspace')" /home/agent/work
    assert_equal "$(sbxctl sessions)" ""
    as_root sbxctl kill --user agent
    not pgrep -u agent python3
}

@test "reload --kill-stale ends the sessions whose policy has changed, but for its hosts" {
    hold agent
    hold second
    not H 'curl -fsS http://ok.test/'
    managed_policy policy.d/hosts.conf <<<'sandbox = { network = { allowedDomains = [ "ok.test" ]; }; };'
    H 'pgrep -x sleep && curl -fsS http://ok.test/'
    managed_policy policy.d/hide.conf <<<'accounts = ( { users = [ "agent" ]; sandbox = { filesystem = { denyRead = [ "/etc/hostname" ]; }; }; } );'
    assert_equal "$(listed '"\(.account) \(.stale)"' | sort | xargs)" "agent true second false"
    as_root sbxctl reload --kill-stale
    not pgrep -u agent -x sleep
    pgrep -u second -x sleep
}

@test "a dead proxy is replaced with root's secret, and a new secret keeps the session" {
    managed_policy policy.d/mask.conf <<'END'
sandbox = {
  network = { allowedDomains = [ "inj.test" ]; tlsTerminate = {}; };
  credentials = { envVars = ( { name = "KEY"; mode = "mask"; injectHosts = [ "inj.test" ]; body = true; } ); };
};
END
    at_teardown as_root sbxctl secret remove KEY
    sent() {
        assert_has "$(H 'curl -fsS --data-binary "$KEY" https://inj.test/upload')" \
            "$(printf %s "$1" | sha256sum | cut -c 1-64)"
    }
    printf first-real-value | as_root sbxctl secret set KEY
    hold agent
    sent first-real-value
    as_root kill -KILL "$(pgrep -nx sbxproxy)"
    sent first-real-value
    H 'pgrep -x sleep'
    printf other-real-value | as_root sbxctl secret set KEY
    sent other-real-value
    H 'pgrep -x sleep'
}

@test "a login with another value of a masked variable joins the session, and its value is sent" {
    managed_policy policy.d/mask.conf <<<'sandbox = { network = { allowedDomains = [ "inj.test" ]; tlsTerminate = {}; };
        credentials = { envVars = ( { name = "KEY"; mode = "mask"; injectHosts = [ "inj.test" ]; body = true; } ); }; };'
    at_teardown as_root truncate -s 0 /etc/environment
    hold agent
    for value in first-logins-value other-logins-value; do
        as_root tee /etc/environment <<<"KEY=$value" >/dev/null
        assert_has "$(H 'pgrep -x sleep && curl -fsS --data-binary "$KEY" https://inj.test/upload')" \
            "$(printf %s "$value" | sha256sum | cut -c 1-64)"
    done
}

@test "tmux and a server outlast a new preset, a new group's rules and a restart of the daemon" {
    there='tmux ls >/dev/null && curl -fsS localhost:8000/note'
    H 'echo kept >/tmp/note; echo hush >work/key; tmux new -d "python3 -m http.server -d /tmp 8000"'
    wait_for H "$there"
    as_root groupadd careful
    at_teardown as_root groupdel careful
    managed_policy policy.d/more.conf <<<'sandbox = { presets = [ "python" ]; };
        accounts = ( { groups = [ "careful" ]; sandbox = { filesystem = { denyRead = [ "~/work/key" ]; }; }; } );'
    assert_equal "$(H "$there; cat work/key" | xargs)" "kept hush"
    as_root kill -USR2 "$(daemon_pid)"
    wait_for H "$there"
    H 'while sleep 0.05; do cat work/key >work/next; mv work/next work/seen; done &>/dev/null &'
    wait_for as_root test -s /home/agent/work/seen
    as_root gpasswd --add agent careful
    wait_for not as_root test -s /home/agent/work/seen
}

@test "each command of a running session has one record, and costs the daemon no new process" {
    workers() { pgrep -P "$(daemon_pid)" | xargs; }
    as_root find /var/log/sbxsh -type f -delete
    A -c 'exit 0'
    A -c 'exit 0'
    before=$(workers)
    for status in 1 2; do
        run A -c "exit $status"
    done
    assert_equal "$(workers)" "$before"
    assert_equal "$(events command '"\(.text):\(.exit)"' | xargs)" "exit 0:0 exit 0:0 exit 1:1 exit 2:2"
    assert_equal "$(events command .session | sort -u)" "$(listed .id)"
    assert_equal "$(events command .run | sort -u | wc -l)" 4
}

@test "without the daemon no command joins a session that runs" {
    hold agent
    as_root mv "$DAEMON_SOCKET" "$DAEMON_SOCKET.away"
    at_teardown as_root mv "$DAEMON_SOCKET.away" "$DAEMON_SOCKET"
    run as_account agent sbxsh -c 'touch work/ran'
    assert_status 125
    not as_root test -e /home/agent/work/ran
}

@test "unenroll fails if a session will not end; that loses its proxy, and the remedy ends it" {
    make_account third
    enroll third
    hold third
    ssh third 'curl -s http://no.test/'
    proxy=$(pgrep -n -x sbxproxy)
    supervisor=$(pgrep -u third -x sbxsh-session)
    as_root kill -STOP "$supervisor"
    run as_root sbxctl unenroll third
    pgrep -u third -x sleep
    wait_for gone "$proxy"
    as_root kill -KILL "$supervisor"
    assert_status 1
    assert_output_has "third is no longer enrolled"
    assert_output_has "a session of third has not ended"
    wait_for not pgrep -u third -x sleep
}

@test "unenroll fails if a session's socket is closed to it, and a look-alike folder is no session" {
    make_account fourth
    enroll fourth
    home=/tmp/sbxsh-$(id -u fourth)
    hold fourth
    supervisor=$(pgrep -u fourth -x sbxsh-session)
    as_root sh -c "mkdir -p $home-other/a && touch $home-other/a/0.sock && chmod 700 $home-other"
    as_root sbxctl sessions
    as_root sh -c "chmod 0 $home/*/*.sock"
    run as_root sbxctl unenroll fourth
    as_root kill -KILL "$supervisor"
    as_root rm -r "$home-other" "$home"
    assert_status 1
    assert_output_has "Permission denied"
    assert_output_has "a session of fourth has not ended"
}
