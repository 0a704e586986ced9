#!/usr/bin/env bats
# Each command of a session is its own caller's, whoever started the session.

load helpers

@test "the shell takes the name that exec -a gives, as bash does" {
    for name in chosen /opt/some/name -chosen; do
        assert_equal "$(exec -a "$name" sbxsh -c 'echo "$0"; shopt login_shell')" \
            "$(exec -a "$name" bash -c 'echo "$0"; shopt login_shell')"
    done
    assert_equal "$(S 'echo "$0"')" bash
    assert_equal "$(exec -l sbxsh -c 'echo "$0"')" -bash
}

listed() {
    sbxctl sessions --json | jq -r "$1"
}

@test "a join reads no policy and starts no process in the client, also if the command fails" {
    allow_hosts ok.test
    echo "$SETTINGS" >"$OUTSIDE/settings.json"
    calls() {
        strace -o "$OUTSIDE/trace" sbxsh --settings "$OUTSIDE/settings.json" -c false || true
        grep -Ec '^(open.*settings.json|clone)' "$OUTSIDE/trace"
    }
    (($(calls) > 1))
    assert_equal "$(calls)" 0
}

@test "a join is told what a first command is told" {
    sandbox '{"network": {"allowedDomian": []}}'
    said=$(S 'touch ~/x; curl -fs http://ok.test/' 2>&1) || true
    assert_has "$said" "blocked ok.test:80"
    assert_equal "$(S 'touch ~/x; curl -fs http://ok.test/' 2>&1 | sort)" "$(sort <<<"$said")"
}

@test "settings that come on a descriptor are each caller's own" {
    echo '{"sandbox": {"filesystem": {"allowWrite": ["'"$OUTSIDE"'"]}}}' >wide.json
    echo '{}' >narrow.json
    sbxsh --settings /dev/fd/5 -c "touch $OUTSIDE/first" 5<wide.json
    sbxsh --settings /dev/fd/5 -c "touch $OUTSIDE/second" 5<wide.json
    not sbxsh --settings /dev/fd/5 -c "touch $OUTSIDE/third" 5<narrow.json
}

@test "an idle session does not pass its creator's low priority and limits on" {
    nice -n 5 prlimit --nofile=300 sbxsh -c true
    assert_equal "$(S 'nice; ulimit -Hn')" "$(nice; ulimit -Hn)"
}

@test "a command that a busy session holds to its creator's lower limits is told so if it fails" {
    prlimit --nofile=300 sbxsh -c 'sleep 98765 &>/dev/null &'
    run S 'ulimit -n'
    assert_output 300
    run S false
    assert_output_has "lower limit on open files"
    run prlimit --nofile=200 sbxsh -c false
    assert_output ""
}

@test "a first and a joined command get all of their caller's many descriptors" {
    count() (
        for _ in {1..400}; do
            # shellcheck disable=SC2034 # It only has to be open.
            exec {fd}</dev/zero
        done
        S 'find /proc/$$/fd -lname /dev/zero | wc -l'
    )
    assert_equal "$(count)" 400
    assert_equal "$(count)" 400
}

@test "a caller that may write no file joins a session, and is told why it cannot start one" {
    run prlimit --fsize=0 sbxsh -c true
    assert_status 125
    assert_output_has "File too large"
    S true
    assert_equal "$(prlimit --fsize=0 sbxsh -c 'ulimit -f')" 0
}

@test "an idle session leaves a published port to others, and takes it again for its next command" {
    sandbox '{"network": {"publishPorts": [8111]}}'
    listens() { [[ $(ss --no-header --listening --tcp sport 8111) ]]; }
    keep_session
    id=$(listed .id)
    listens
    S 'pkill -x sleep'
    wait_for not listens
    S 'nohup python3 -m http.server 8111 &>/dev/null &'
    wait_for curl -fsS localhost:8111/README.md
    assert_equal "$(listed .id)" "$id"
}

@test "an idle session holds nothing of its callers" {
    mkfifo pipe
    mkdir sub
    (cd sub && SBXSH_WORKSPACE=$REPO S true 5<>../pipe 2>"$OUTSIDE/errors")
    assert_equal "$(listed .commands)" 0
    is_let_go() { [[ -z $(as_root find /proc/[0-9]*/{fd,cwd} -lname "$REPO/[ps]*" -o -lname "$OUTSIDE/*") ]]; }
    wait_for is_let_go
}

@test "a command's reports reach the service manager from sbxsh itself, but for its choice of process" {
    run python3 -c '
import os, socket, struct, subprocess, sys
manager = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
manager.bind(sys.argv[1])
manager.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
manager.settimeout(20)
report = """import os, socket
socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).sendto(b"MAINPID=1\\nREADY=1\\nSTATUS=up",
    os.environ["NOTIFY_SOCKET"].replace("@", "\\0"))"""
for _ in "first", "joined":
    shell = subprocess.Popen(["sbxsh", "-c", "python3 -c \"$0\"", report],
                             env=os.environ | {"NOTIFY_SOCKET": sys.argv[1]})
    text, [(_, _, sender)], _, _ = manager.recvmsg(100, 100)
    print(*text.decode().split(), struct.unpack("3i", sender)[0] == shell.pid, shell.wait())' "$OUTSIDE/notify"
    assert_output $'READY=1 STATUS=up True 0\nREADY=1 STATUS=up True 0'
}

@test "setarch, ionice and chrt hold for their own command, whichever started the session" {
    show='cat /proc/self/personality; ionice; chrt -p $$ | cut -d : -f 2'
    unusual() { setarch -R ionice -c 3 chrt --batch 0 "$@"; }
    unusual sbxsh -c 'sleep 98765 &>/dev/null &'
    assert_equal "$(S "$show")" "$(bash -c "$show")"
    end_sessions
    keep_session
    assert_equal "$(unusual sbxsh -c "$show")" "$(unusual bash -c "$show")"
    end_sessions
    chrt --idle 0 sbxsh -c true
    assert_equal "$(S "$show")" "$(bash -c "$show")"
}

@test "oom_score_adj is each caller's own, whichever started the session" {
    base=$(</proc/self/oom_score_adj)
    choom -n 700 -- sbxsh -c 'sleep 98765 &>/dev/null &'
    for value in 900 700 "$base"; do
        assert_equal "$(choom -n "$value" -- sbxsh -c 'cat /proc/self/oom_score_adj')" "$value"
    done
    assert_equal "$(<"/proc/$(pgrep -nx sbxsh-spawner)/oom_score_adj")" 700
}

@test "the soft limits of a session's first command bind only that command" {
    assert_equal "$(ulimit -S -f 200 -t 50 && S 'ulimit -S -f; sleep 98765 &>/dev/null &')" 200
    text=$(printf %0100000d 0)
    assert_equal "$(ONE=$text TWO=$text THREE=$text S 'echo ${#THREE}')" 100000
    for pid in $(pgrep '^sbxsh-'); do
        assert_has "$(grep 'cpu time' "/proc/$pid/limits" | xargs)" "unlimited unlimited"
    done
}

@test "systemd-tmpfiles leaves a running session's /tmp, however long it has not been used" {
    [[ -x /usr/bin/systemd-tmpfiles ]] || guest_unpack libpam-systemd
    keep_session
    mkdir "/tmp/sbxsh-$UID/unused"
    sleep 0.1
    systemd-tmpfiles --clean - <<<"e /tmp/sbxsh-$UID - - - 0"
    refute_exists "/tmp/sbxsh-$UID/unused"
    S 'touch /tmp/made && pgrep -x sleep'
}

@test "a refused connection is told to its own command, and not to one that runs beside it" {
    background S 'touch started; until [[ -e over ]]; do sleep 0.05; done' 2>"$OUTSIDE/errors"
    wait_for test -e started
    run S 'curl -fs http://ok.test/'
    assert_output_has "blocked ok.test:80"
    touch over
    wait "$PID"
    assert_file "$OUTSIDE/errors" ""
}
