#!/usr/bin/env bats
# Privilege is separated by process: each layer, against every task that a command can see.

load helpers
load tampering

TASKS="python3 $BATS_TEST_DIRNAME/view/tasks.py"

# Prints what root finds of a text in all the memory of the newest process of that name.
count_in_memory() {
    as_root python3 "$BATS_TEST_DIRNAME/view/memory.py" "$(pgrep -nx "$1")" "$2"
}

@test "a command sees neither init nor the guard, and every task that it sees is confined" {
    keep_session
    background S 'touch ready; sleep 100'
    wait_for test -e ready
    pgrep -x sbxsh-init && pgrep -x sbxsh-guard
    assert_equal "$(S 'cat /proc/[0-9]*/task/*/comm; true' | grep sbxsh | sort -u | xargs)" \
        "sbxsh-monitor sbxsh-spawner"
    for runner in S 'with_landlock 2'; do
        # The spawner's one capability is CAP_CHECKPOINT_RESTORE.
        assert_equal "$($runner "$TASKS status" | sort -u)" \
            $'other caps=0 no_new_privs=1 seccomp=2\nspawner caps=10000000000 no_new_privs=1 seccomp=2'
    done
}

@test "no task of ours can be traced, read or followed from inside, with Landlock or without" {
    assert_equal "$(S "sleep 100 & $TASKS reach \$!; kill \$!")" "cwd environ fd getfd maps mem root trace"
    assert_equal "$(S "$TASKS reach 1 \$PPID; true")" ""
    assert_equal "$(python3 "$BATS_TEST_DIRNAME/without_landlock.py" sbxsh --isolated -c "$TASKS reach 1 \$PPID; true")" ""
}

@test "the spawner and the monitors are in the commands' Landlock domain, and hold nothing of the host's tree" {
    background S 'touch ready; sleep 100' </dev/null
    wait_for test -e ready
    view=$(as_root stat -Lc %d:%i "/proc/$(pgrep -nx sleep)/root/dev")
    for name in sbxsh-spawner sbxsh-monitor sbxsh-guard; do
        pid=$(pgrep -nx "$name")
        assert_equal "$(as_root stat -Lc %d:%i "/proc/$pid"/{root,cwd}/dev | uniq)" "$view"
        assert_equal "$(as_root bash -c 'for fd in /proc/$0/fd/*; do ls -d "$fd"/{,../}usr; done 2>/dev/null' "$pid" |
            wc -l)" 0
    done
    as_root bash -c 'ls -d /proc/$0/fd/*/usr' "$(pgrep -nx sbxsh-init)" >/dev/null
    # A command inherits its domain, so the one call that makes it must be the spawner's.
    strace -f -Y -o "$OUTSIDE/trace" -e landlock_restrict_self sbxsh --isolated -c true
    assert_equal "$(grep -o '<sbxsh-[a-z]*> landlock_restrict_self' "$OUTSIDE/trace")" \
        "<sbxsh-spawner> landlock_restrict_self"
}

@test "init, the guard and the spawner have nothing of a caller's in their memory, nor a monitor of another's" {
    skip_if_sanitized "the sanitizer's shadow memory is too large to search"
    GH_TOKEN=removed-$RANDOM$RANDOM FIRST=first-$RANDOM$RANDOM
    export GH_TOKEN
    FIRST=$FIRST keep_session
    SECOND=second-value background S 'touch ready; sleep 100'
    wait_for test -e ready
    (($(count_in_memory sbxsh-monitor second-value) > 0))
    for name in sbxsh-init sbxsh-guard sbxsh-spawner sbxsh-monitor; do
        assert_equal "$name $(count_in_memory "$name" "$GH_TOKEN") $(count_in_memory "$name" "$FIRST")" "$name 0 0"
    done
    assert_equal "$(count_in_memory sbxsh-spawner second-value) $(count_in_memory sbxsh-init second-value)" "0 0"
}

@test "kill -9 -1 and kill -STOP 1 leave the session whole" {
    first=$(S 'readlink /proc/self/ns/pid; touch /dev/shm/kept')
    run S 'kill -STOP 1; kill -9 1; kill -9 -1'
    assert_equal "$(S 'readlink /proc/self/ns/pid; touch made /dev/shm/kept && ls /dev/shm' | xargs)" "$first kept"
}

@test "a session ends with its guard" {
    background S 'touch ready; sleep 100' 2>"$OUTSIDE/said"
    wait_for test -e ready
    kill -KILL "$(pgrep -nx sbxsh-guard)"
    not wait "$PID"
    assert_has "$(<"$OUTSIDE/said")" "guard was killed"
    S 'touch made'
}

@test "a join is one fork, and init mounts and opens nothing for it" {
    keep_session
    S true
    init=$(pgrep -nx sbxsh-init)
    background as_root strace -o "$OUTSIDE/trace" -p "$init" -p "$(pgrep -nx sbxsh-spawner)" 2>"$OUTSIDE/said"
    wait_for grep -q "$(pgrep -nx sbxsh-spawner) attached" "$OUTSIDE/said"
    S true
    end_sessions
    wait "$PID" || true
    assert_equal "$(grep -cE ' clone3?\(' "$OUTSIDE/trace")" 1
    not grep -E ' (openat2?|statx|newfstatat|open_tree|move_mount)\(' "$OUTSIDE/trace"
}
