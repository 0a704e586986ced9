#!/usr/bin/env bats
# Each process is killed at every third of its system calls in turn.

load helpers

@test "a command runs alone, once, when its session's init or supervisor is stopped" {
    for victim in sbxsh-init sbxsh-session; do
        S 'nohup sleep 98765 >/dev/null 2>&1 &'
        pid=$(pgrep -nx "$victim")
        kill -STOP "$pid"
        run S 'echo once >>ran; ! touch ~/x'
        kill -CONT "$pid"
        assert_success
        assert_output_has "has not answered in 20 seconds"
        end_sessions
        assert_file ran once
        rm ran
    done
}

@test "a session whose supervisor was only late is joined again" {
    keep_session
    pid=$(pgrep -nx sbxsh-session)
    kill -STOP "$pid"
    run S true
    kill -CONT "$pid"
    assert_output_has "has not answered in 20 seconds"
    S 'pgrep -x sleep'
}

@test "nothing gets out when a call of a first command's sbxsh is its last" {
    stage plain
    sweep creator kill 3
}

@test "nothing gets out when a call of a new session's supervisor or init is its last" {
    stage plain
    sweep new_supervisor kill 3
    sweep new_init kill 3
}

@test "nothing gets out when a call of a new session's guard or spawner is its last" {
    stage plain
    sweep new_guard kill 3
    sweep new_spawner kill 3
}

@test "nothing gets out when a call of a joining sbxsh is its last" {
    stage agent
    sweep joiner kill 3
}

@test "nothing gets out when a call of the spawner, a monitor or the guard in a join is its last" {
    stage plain
    sweep spawner kill 3
    sweep guard kill 3
}

@test "nothing gets out when a call of the supervisor or init is its last as policy hides a file" {
    stage plain
    sweep planner kill 101
    sweep init kill 11
}

@test "nothing gets out when a call of the supervisor or the proxy is its last" {
    stage plain
    sweep supervisor kill 3
}

@test "the next command has its ssh key when a call of the agents' launcher is its last" {
    stage plain
    stage_signing_key
    sweep launcher kill 3
}

@test "nothing gets out when a call of the daemon or its proxy in a login is its last" {
    stage agent
    sweep daemon kill 3
}

@test "the log is whole, or has a mark, when a call of a scribe is its last" {
    stage agent
    sweep scribe kill 3
}

@test "a change can be undone when a call of the guard is its last" {
    stage plain
    sweep_undo keeping kill 3
}

@test "an undo is finished by the next when a call of it is its last" {
    stage plain
    sweep_undo undoing kill 3
    sweep_undo undoing_inside kill 3
}
