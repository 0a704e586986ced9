#!/usr/bin/env bats
# What earlier or parallel commands, and a host in trouble, may not do to a session's next command.

load helpers

@test "a grant that stays from an earlier command keeps its covers" {
    export SBXSH_WORKSPACE=$REPO
    for name in a/b/tree{1..17}; do
        git worktree add --quiet "$name"
    done
    (cd a/b/tree1 && keep_session && S 'git commit --quiet --allow-empty --message more')
    not S 'echo /elsewhere >.git/work*/tree1/commondir'
    assert_file .git/worktrees/tree1/commondir ../..
    S 'pgrep -x sleep'
}

@test "a file that an earlier command was given to write is only read by one that is given it to read" {
    S 'nohup sleep 98765 >/dev/null 2>&1 & echo first >/dev/stdout' >"$OUTSIDE/file"
    wait_for pgrep -fx 'sleep 98765'
    run S 'pgrep -x sleep >/dev/null && cat /dev/stdin; echo second >/dev/stdin' <"$OUTSIDE/file"
    assert_output_has first
    assert_file "$OUTSIDE/file" first
}

@test "a protected file that is passed for reading stays unwritten when a command has shut its folder" {
    mkdir sub && echo kept >sub/file
    sandbox '{"filesystem": {"denyWrite": ["'"$REPO"'/sub/file"]}}'
    { S 'chmod 0 sub' && run S 'cat; echo spoilt >/dev/stdin'; } <sub/file
    chmod 755 sub
    assert_output_has kept
    assert_file sub/file kept
}

@test "a secret that appears in a folder which earlier commands could read has Landlock's cover too" {
    mkdir "$OUTSIDE/keys"
    sandbox '{"filesystem": {"denyRead": ["'"$OUTSIDE"'/*/*.pem"]}}'
    mkdir "$OUTSIDE/other" && echo hush >"$OUTSIDE/other/first.pem"
    keep_session
    echo hush >"$OUTSIDE/keys/new.pem"
    background S 'touch ready; until [ -e go ]; do sleep 0.02; done; cat $0 >seen; touch done' \
        "$OUTSIDE/keys/new.pem" 2>/dev/null
    wait_for test -e ready
    init=$(pgrep -nx sbxsh-init)
    kill -STOP "$init"
    sed -i s/hush/hushed/ "$OUTSIDE/keys/new.pem"
    touch go
    wait_for test -e "done"
    kill -CONT "$init"
    assert_file seen ""
}

@test "a lease on git's settings does not get the cover taken off the hooks that they name" {
    mkdir .husky
    git config core.hooksPath .husky
    cat >lease.py <<'END'
import fcntl, signal, time
signal.signal(signal.SIGIO, signal.SIG_IGN)
file = open(".git/config")
fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)
open("ready", "w").close()
time.sleep(100)
END
    S 'nohup python3 lease.py >/dev/null 2>&1 &'
    wait_for test -e ready
    # A kept plan needs no new look at that file, and a new session does.
    not S 'touch .husky/pre-commit'
    run sbxsh --isolated -c 'touch .husky/pre-commit'
    refute_exists .husky/pre-commit
    assert_status 125
    assert_output_has "cannot read $REPO/.git/config"
}

@test "a session whose socket was cleared away leaves its successor's alone" {
    keep_session
    supervisor=$(pgrep -nx sbxsh-session)
    init=$(pgrep -nx sbxsh-init)
    rm -r "/tmp/sbxsh-$UID"
    S 'nohup sleep 43210 >/dev/null 2>&1 &'
    kill -KILL "$init"
    wait_for gone "$supervisor"
    wait_for pgrep -fx 'sleep 43210'
    S 'pgrep -fx "sleep 43210"'
}

@test "a busy session whose socket was cleared away can still be listed and killed" {
    S 'nohup sleep 43210 >/dev/null 2>&1 &'
    id=$(sbxctl sessions --json | jq -r .id)
    rm -r "/tmp/sbxsh-$UID"
    is_listed() { [[ $(sbxctl sessions) == *"$id"* ]]; }
    wait_for is_listed
    sbxctl kill "$id"
    not pgrep -fx 'sleep 43210'
}

@test "a monitor that was forked ahead may be stopped or killed, and the next command has its pid" {
    has_spare() { pgrep -x sbxsh-spare >/dev/null; }
    keep_session
    supervisor=$(pgrep -nx sbxsh-session)
    for signal in CONT STOP KILL; do
        wait_for has_spare
        spare=$(pgrep -nx sbxsh-spare)
        kill "-$signal" "$spare"
        [[ $signal != KILL ]] || wait_for gone "$spare"
        sbxsh -c 'echo $$ >pid; ! pgrep -x sbxsh-spare' &
        wait $!
        assert_file pid $!
    done
    assert_equal "$(pgrep -nx sbxsh-session)" "$supervisor"
}

@test "a process that was left running cannot lower the next command's priority by the spare monitor" {
    cat >lower <<'END'
until spare=$(pgrep -x sbxsh-spare); do sleep 0.02; done
for pid in "$spare" $$; do
    renice -n 7 -p "$pid"
    ionice -c 3 -p "$pid"
    chrt --idle -p 0 "$pid"
done
bash show >lowered
touch finished
sleep 98765
END
    echo 'nice; ionice; chrt -p $$ | cut -d : -f 2' >show
    S 'nohup bash lower >/dev/null 2>&1 &'
    wait_for test -e finished
    grep -q SCHED_IDLE lowered
    assert_equal "$(S 'bash show')" "$(bash show)"
}

@test "a first command does not run if its supervisor cannot be started" {
    run strace -o /dev/null -e inject=clone:error=EAGAIN:delay_enter=300ms:when=2 sbxsh -c 'touch ran'
    assert_status 125
    assert_output_has "cannot start the session"
    refute_exists ran
}

@test "a full /tmp stops no command, also with a secret to mask" {
    sandbox '{"network": {"allowedDomains": ["inj.test"], "tlsTerminate": {}},
        "credentials": {"envVars": [{"name": "KEY", "mode": "mask", "injectHosts": ["inj.test"]}]}}'
    mkdir -p "/tmp/sbxsh-$UID"
    for inodes in 1 2 3 4 5; do
        as_root mount -t tmpfs -o "nr_inodes=$inodes,mode=700,uid=$UID" full "/tmp/sbxsh-$UID"
        at_teardown as_root umount --lazy "/tmp/sbxsh-$UID" # an idle session may still hold it
        assert_has "$(KEY=real S 'touch /tmp/a; echo $KEY')" fake_value_
        end_sessions
    done
}

@test "links that one command swaps in lead no other out of the workspace, or to what is hidden" {
    export SBXSH_WORKSPACE=$REPO
    mkdir app sub grant
    echo hush >app/.env
    echo hush >"$OUTSIDE/key"
    sandbox '{"filesystem": {"denyRead": ["**/.env", "'"$OUTSIDE"'/key"], "allowWrite": ["'"$REPO"'/new"]}}'
    cat >swap.py <<'END'
import contextlib, itertools, os, sys, time
for name, target in itertools.product(["sub", "new", "app", ".claude", "sub/.git"] * 9999, sys.argv[1:]):
    for step in (lambda: os.rename(name, name + "~"), lambda: os.symlink(target, name),
                 lambda: os.unlink(name), lambda: os.rename(name + "~", name)):
        with contextlib.suppress(OSError):
            step()
            time.sleep(0.0005)
END
    S 'mkdir new; nohup python3 swap.py "$0" ~ /proc/self/fd/4 /proc/1/root >/dev/null 2>&1 &' "$OUTSIDE"
    for _ in {1..40}; do
        [[ -d sub ]] || sleep 0.05 # or all tries could fall into one swap
        env --chdir sub sbxsh --settings "$SETTINGS" -c 'echo ran; cat key $0/key $1/{sub,new}/key $1/app*/.env
            touch made $0/made $1/{sub,new}/made $1/.claude/settings.json' "$OUTSIDE" "$REPO" || true
    done >"$BATS_TEST_TMPDIR/said" 2>&1
    end_sessions
    assert_has "$(<"$BATS_TEST_TMPDIR/said")" ran
    refute_has "$(<"$BATS_TEST_TMPDIR/said")" hush
    assert_equal "$(find "$OUTSIDE" "$HOME" -maxdepth 1 -name made -o -name .mcp.json -o -name .claude)" ""
    refute_exists .claude/settings.json
}

@test "with few descriptors left a command runs confined, or is told why it does not" {
    look='! touch ~/x .mcp.json && test ! -e ~/x && ! (: >>.git/config) && echo confined'
    try() {
        run "$@" "{ $look; } 2>/dev/null"
        [[ $status == 0 && $(grep -v '^sbxsh: ' <<<"$output") == confined ]] || { assert_status 125 && assert_output_has "sbxsh: "; }
    }
    for most in 4 5 6 7 8 10 12 14 16 18 20 24 64; do
        try bash -c 'for fd in {3..255}; do exec {fd}>&-; done; exec "$@"' - \
            prlimit --nofile="$most" sbxsh --isolated -c
    done
    assert_success
    for victim in sbxsh-init sbxsh-session; do
        for spare in 1 2 3 4 5 6 8; do
            keep_session
            pid=$(pgrep -nx "$victim")
            prlimit --pid "$pid" --nofile=$(($(as_root ls "/proc/$pid/fd" | wc -l) + spare)):
            try timeout 60 sbxsh -c
            # With no descriptor to spare it may not answer, and the next round would join it.
            prlimit --pid "$pid" --nofile=1024: || true
            end_sessions
            wait_for gone "$pid"
        done
    done
}
