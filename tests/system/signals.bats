#!/usr/bin/env bats
# Signals and the life of processes.

load helpers

# Prints how sbxsh ended, which a shell's $? would blur.
ending() {
    python3 -c 'import subprocess, sys; print(subprocess.run(["sbxsh", "-c", sys.argv[1]]).returncode)' "$1"
}

in_state() {
    [[ $(ps -o state= -p "$2") == "$1" ]]
}

the_command() {
    pgrep -P "$(pgrep -nx sbxsh-monitor)"
}

@test "a signal to sbxsh runs the command's trap" {
    for signal in TERM INT HUP QUIT USR1; do
        background S "trap 'echo $signal >got; exit 7' $signal; touch ready; while :; do sleep 0.05; done"
        wait_for test -e ready
        kill "-$signal" "$PID"
        status=0
        wait "$PID" || status=$?
        assert_status 7
        assert_file got "$signal"
        rm ready
    done
}

@test "sbxsh dies by the signal that killed the command" {
    for signal in TERM INT KILL SEGV PIPE; do
        assert_equal "$(ending "kill -$signal \$\$")" "-$(kill -l "$signal")"
    done
    assert_equal "$(ending 'exit 143')" 143
}

@test "kill 0 and kill -1 inside do not reach the caller" {
    background sleep 100
    assert_equal "$(ending 'kill 0')" -15
    run S "kill -KILL $PID; sleep 100 & kill -TERM -1; wait \$!; echo \$?"
    assert_output_has "No such process"
    assert_output_has 143
    assert_equal "$(ending 'kill -STOP -1; exit 3')" 3
    assert_equal "$(ending 'kill -KILL -1; sleep 100')" -9
    not gone "$PID"
    S true
}

@test "killing sbxsh ends the command with all its jobs, and then the session" {
    sandbox '{"network": {"allowedDomains": ["ok.test"]}, "sessions": {"idleTimeout": 0}}'
    background S 'set -m; curl -s http://ok.test/ >ready; sleep 98765; true'
    wait_for pgrep -fx 'sleep 98765'
    processes=("$(pgrep -fx 'sleep 98765')" "$(the_command)" "$(pgrep -nx sbxsh-init)"
        "$(pgrep -nx sbxsh-session)" "$(pgrep -nx sbxproxy)")
    kill -KILL "$PID"
    for pid in "${processes[@]}"; do
        wait_for gone "$pid"
    done
}

@test "a proxy that dies is replaced" {
    allow_hosts ok.test
    background S 'curl -s http://ok.test/ >ready; until [ -e go ]; do sleep 0.02; done; curl -fsS http://ok.test/'
    wait_for test -s ready
    proxy=$(pgrep -nx sbxproxy)
    kill -KILL "$proxy"
    wait_for gone "$proxy"
    touch go
    wait "$PID"
}

@test "the command goes on when the thread that started sbxsh ends" {
    run python3 - <<'END'
import pathlib, subprocess, threading
started = []
script = "echo; until [ -e go ]; do sleep 0.02; done; echo finished"
def start():
    started.append(subprocess.Popen(["sbxsh", "-c", script], stdout=subprocess.PIPE, text=True))
    started[0].stdout.readline()
thread = threading.Thread(target=start)
thread.start()
thread.join()
pathlib.Path("go").touch()
print(started[0].stdout.read().strip(), started[0].wait())
END
    assert_output "finished 0"
}

@test "SIGTSTP stops the command and sbxsh, and SIGCONT continues both" {
    set -m
    background S 'touch ready; until [ -e go ]; do read -rt 0.02 <><(:); done; true'
    set +m
    wait_for test -e ready
    kill -TSTP "$PID"
    wait_for in_state T "$PID"
    wait_for in_state T "$(the_command)"
    touch go
    kill -CONT "$PID"
    wait_for gone "$PID"
    wait "$PID"
}

@test "with --isolated, background processes end with the command" {
    sbxsh --isolated -c 'setsid nohup sleep 98765 >/dev/null 2>&1 &
        until pgrep -fx "sleep 98765"; do :; done'
    not pgrep -fx 'sleep 98765'
}

@test "with --isolated, a process substitution has its say after the shell has ended" {
    has_its_say() {
        sbxsh --isolated -c 'echo late > >(sleep 0.01; cat >out)' &&
            assert_file out late
    }
    # It gets 100 ms, in which a busy machine may not run it at all.
    wait_for has_its_say
}

@test "TERM ends sbxsh while set-up hangs" {
    background strace -f -qq -o "$OUTSIDE/trace" -e trace=chroot -e inject=chroot:delay_enter=60s \
        sbxsh -c 'touch ran'
    wait_for grep -qs chroot "$OUTSIDE/trace"
    shell=$(pgrep -P "$PID")
    end_at_teardown "$(pgrep -P "$shell" -x sbxsh-init)"
    kill -TERM "$shell"
    wait_for gone "$shell"
    refute_exists ran
}

@test "TERM reaches a command whose terminal nobody reads" {
    # Bash must not write to the full terminal itself, as it would to report a killed child.
    run python3 -c '
import os, select, signal, sys, time
def wait_for(condition):
    while not condition():
        time.sleep(0.02)
master, terminal = os.openpty()
if (pid := os.fork()) == 0:
    os.close(master)
    os.login_tty(terminal)
    os.execvp("sbxsh", ["sbxsh", "-c", sys.argv[1]])
signal.alarm(60)
wait_for(lambda: os.path.exists("ready") and not select.select([], [terminal], [], 0.05)[1])
os.kill(pid, signal.SIGTERM)
wait_for(lambda: os.path.exists("got"))' 'exec 2>/dev/null; trap ": >got" TERM; yes & : >ready; wait'
    assert_success
}
