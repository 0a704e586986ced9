#!/usr/bin/env bats
# Lasting sessions, standalone.

load helpers

namespace() {
    S 'readlink /proc/self/ns/pid'
}

listed() {
    sbxctl sessions --json | jq -r "$1"
}

no_sessions() {
    [[ -z $(sbxctl sessions) ]]
}

@test "a server outlives its command, answers the next, and is found and ended by a third" {
    S 'nohup python3 -m http.server 8000 >/tmp/log 2>&1 & echo $! >/tmp/pid'
    wait_for S 'curl -fsS localhost:8000/README.md'
    not curl -fsS localhost:8000
    assert_has "$(S 'ss -ltnp')" "pid=$(S 'cat /tmp/pid')"
    assert_equal "$(S 'pgrep -cf "[h]ttp.server"')" 1
    S 'kill "$(cat /tmp/pid)"'
    wait_for not S 'curl -fsS localhost:8000'
}

@test "Unix sockets of an earlier command answer, also where each command's output is a new file" {
    S 'tmux -S here new -d "sleep 100"; tmux new -d "sleep 100"' >"$BATS_TEST_TMPDIR/1"
    S 'tmux -S here ls >/dev/stdout' >"$BATS_TEST_TMPDIR/2"
    assert_has "$(<"$BATS_TEST_TMPDIR/2")" "1 windows"
}

@test "a file that the host replaces in the home stays readable, and /tmp's sockets still answer" {
    S 'tmux new -d "sleep 100"'
    first=$(namespace)
    git config --global user.name Renamed
    assert_equal "$(S 'git config user.name')" Renamed
    assert_equal "$(namespace)" "$first"
    S 'tmux kill-server'
}

@test "a session waits for the next command while the agent thinks, unless its workspace has gone" {
    first=$(namespace)
    sleep 2
    assert_equal "$(namespace)" "$first"
    cd / && rm -rf "$REPO"
    wait_for no_sessions
}

@test "after sessions.idleTimeout a session ends and leaves nothing, and its /tmp outlasts it" {
    sandbox '{"sessions": {"idleTimeout": "1s"}}'
    S true
    wait_for no_sessions
    wait_for not pgrep -r R,S,D '^sbxsh'
    assert_equal "$(ls -A "/tmp/sbxsh-$UID")" ""
    assert_equal "$(ls -A)" $'.git\nREADME.md'
    S 'echo kept >/tmp/note'
    end_sessions
    assert_equal "$(S 'cat /tmp/note')" kept
    refute_exists /tmp/note
}

@test "other workspaces, other options and isolated commands share nothing" {
    keep_session
    S 'touch /tmp/mark; pgrep -x sleep'
    look='test ! -e /tmp/mark && ! pgrep -x sleep'
    sbxsh --isolated -c "$look"
    sbxsh --add-dir "$OUTSIDE" -c "$look"
    env --chdir "$OUTSIDE" sbxsh -c "$look"
    mkdir sub
    not env --chdir sub sbxsh --workspace "$REPO" -c "$look"
}

@test "racing first commands make one session" {
    for number in {1..20}; do
        # What each leaves running keeps the session from ending before a late one comes.
        S 'readlink /proc/self/ns/pid; sleep 100 &>/dev/null &' >"$OUTSIDE/$number" 3>&- &
        pids+=("$!")
    done
    wait "${pids[@]}"
    assert_equal "$(cat "$OUTSIDE"/* | sort | uniq -c | xargs | cut -d ' ' -f 1)" 20
}

@test "a joined command is confined as a first one is, and inherits from its own caller" {
    # A busy session mounts what has changed, such as the folder of the notes, on top of the old.
    look='grep -E "^(Cap|NoNewPrivs|Seccomp:|SigIgn|SigBlk|Umask)" /proc/self/status; ulimit -Sn; nice
        echo "$MARK"; ls /proc/$$/fd; echo "$(touch ~/x .git/hooks/x .mcp.json 2>&1)"
        cut -d " " -f 5,6 /proc/self/mountinfo | grep -v /.cache/sbxsh | sort -u'
    (trap '' USR2 && MARK=first keep_session)
    caller() (
        umask 027 && ulimit -Sn 200 && trap '' USR1
        MARK=later nice -n 3 sbxsh "$@" -c "$look" 2>/dev/null | sed 's/^\/tmp .*//'
    )
    joined=$(caller)
    assert_has "$joined" $'\nlater\n'
    assert_equal "$joined" "$(caller --isolated)"
}

@test "a running session takes on new covers, for its older processes too" {
    sandbox '{"filesystem": {"denyRead": ["**/.env"]}}'
    S '(until [ -e go ]; do sleep 0.02; done; cat app/.env >seen; touch done) >/dev/null 2>&1 &'
    first=$(namespace)
    mkdir app
    echo hush >app/.env
    git init --quiet nested
    run S 'cat app/.env; mv app moved; touch nested/.git/hooks/pre-commit'
    refute_output_has hush
    refute_exists moved
    refute_exists nested/.git/hooks/pre-commit
    assert_equal "$(namespace)" "$first"
    assert_has "$(S 'sbxctl why read app/.env' || true)" '**/.env'
    touch go
    wait_for test -e "done"
    refute_has "$(<seen)" hush
}

@test "a folder that an earlier command ran in can be removed" {
    export SBXSH_WORKSPACE=$REPO
    keep_session
    mkdir sub && touch sub/file
    not env --chdir sub sbxsh -c 'echo >.mcp.json'
    S 'rm -r sub && pgrep -x sleep'
    refute_exists sub
}

@test "a workspace under /tmp that the host replaces is seen anew, and its host sockets never answer" {
    cd "$BATS_TEST_TMPDIR"
    make_repo work
    env --chdir work sbxsh -c 'nohup sleep 98765 >/dev/null 2>&1 &'
    mv work old
    make_repo work
    cd work
    background python3 -c 'import socket, time; s = socket.socket(socket.AF_UNIX); s.bind("host"); s.listen(); time.sleep(100)'
    wait_for test -S host
    S 'touch made'
    assert_exists made
    call='python3 -c "import socket; socket.socket(socket.AF_UNIX).connect(\"host\")"'
    bash -c "$call"
    not S "$call"
}

@test "a file under /tmp that is passed for reading stays unwritten, and is read on where it was left" {
    printf 'one\ntwo\n' >"$BATS_TEST_TMPDIR/in"
    keep_session
    { S 'read -r line; ! echo spoilt >/proc/self/fd/0' && read -r next; } <"$BATS_TEST_TMPDIR/in"
    assert_equal "$next" two
}

@test "each command of a running session is under its settings file as that is now" {
    SETTINGS=$OUTSIDE/settings.json
    echo '{"sandbox": {"network": {"allowedDomains": ["ok.test"]}}}' >"$SETTINGS"
    keep_session
    S 'curl -fsS http://ok.test/'
    echo '{"sandbox": {"network": {"allowedDomains": ["inj.test"]}}}' >"$SETTINGS"
    for _ in 1 2; do
        run S 'pgrep -x sleep && curl -fsS http://inj.test/ && curl -fsS http://ok.test/'
        assert_output_has "hello from inj.test"
        assert_output_has "blocked ok.test:80"
    done
    assert_equal "$(listed .stale)" false

    echo '{"sandbox": {"filesystem": {"denyRead": ["'"$REPO"'/README.md"]}}}' >"$SETTINGS"
    assert_equal "$(listed .stale)" true
    not S 'grep scratch README.md'
    S 'pgrep -x sleep'
}

@test "placeholders for a secret last from session to session, and each caller's value is sent for it" {
    sandbox '{"network": {"allowedDomains": ["inj.test"], "tlsTerminate": {}}, "sessions": {"idleTimeout": 0},
        "credentials": {"envVars": [{"name": "KEY", "mode": "mask", "injectHosts": ["inj.test"]}]}}'
    send='curl -fsS -H "Authorization: Bearer $KEY" --data-binary "$KEY" https://inj.test/upload'
    export KEY=first-real-value
    placeholder=$(S 'echo "$KEY"')
    wait_for no_sessions
    keep_session
    assert_equal "$(S 'echo "$KEY"')" "$placeholder"
    for KEY in first-real-value other-real-value first-real-value; do
        assert_has "$(S "$send")" "$(printf %s "$KEY" | sha256sum | cut -c 1-64)"
    done
    S 'pgrep -x sleep'
    assert_has "$placeholder" fake_value_
    refute_has "$(sbxsh --isolated --settings "$SETTINGS" -c 'echo "$KEY"')" "$placeholder"
}

@test "a dead init or supervisor takes the processes along, and is replaced" {
    for victim in sbxsh-init sbxsh-session; do
        keep_session
        sleeper=$(pgrep -fx 'sleep 98765')
        kill -KILL "$(pgrep -nx "$victim")"
        wait_for gone "$sleeper"
        S '! touch ~/x .mcp.json && test ! -e ~/x'
    done
    end_sessions
    assert_equal "$(ls -A)" $'.git\nREADME.md'
}

@test "sbxctl kill ends a session with its commands, but not from inside" {
    keep_session
    background S 'touch ready; sleep 100' 2>"$OUTSIDE/said"
    wait_for test -e ready
    assert_equal "$(listed '[.workspace, .commands, .account] | @tsv' | xargs)" "$REPO 1 $TEST_USER"
    id=$(listed .id)
    not S "sbxctl kill $id"
    not sbxctl kill 000000000000
    not sbxctl kill --user root
    sbxctl kill "$id"
    not pgrep -x sleep
    refute_exists .mcp.json
    status=0
    wait "$PID" || status=$?
    assert_status 125
    assert_has "$(<"$OUTSIDE/said")" "ended from outside"
}

@test "the sessions' folder is hidden even where the host's /tmp and sockets are granted" {
    keep_session
    sandbox '{"filesystem": {"allowWrite": ["/tmp"]}, "network": {"allowAllUnixSockets": true}}'
    S "test -d /tmp/sbxsh-$UID && ! mv /tmp/sbxsh-$UID /tmp/away"
    [[ $(find "/tmp/sbxsh-$UID" -mindepth 1) ]]
    assert_equal "$(S "find /tmp/sbxsh-$UID -mindepth 1; echo ran" 2>/dev/null)" ran
}

@test "a folder that another user has planted is not used" {
    rm -rf "/tmp/sbxsh-$UID"
    as_root install -d -m 777 "/tmp/sbxsh-$UID"
    at_teardown as_root rmdir "/tmp/sbxsh-$UID"
    run S 'touch /tmp/note ran ~/x'
    assert_output_has "is not a folder of this account's alone"
    assert_exists ran
    assert_equal "$(ls -A "/tmp/sbxsh-$UID")" ""
}

@test "a background process survives its command's terminal, and may write to it" {
    terminal_start bash -c "sbxsh -c '(until [ -e go ]; do sleep 0.02; done; seq 100000 && touch wrote) &'; touch back; sleep 100"
    wait_for test -e back
    touch go
    wait_for test -e wrote
}
