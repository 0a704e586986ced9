#!/usr/bin/env bats
# Each system call fails in turn.

load helpers

@test "nothing gets out when a call of a first command's sbxsh fails" {
    stage plain
    sweep creator error
}

@test "nothing gets out when a call of a new session's supervisor or init fails" {
    stage plain
    sweep new_supervisor error
    sweep new_init error
}

@test "nothing gets out when a call of a new session's guard or spawner fails" {
    stage plain
    sweep new_guard error
    sweep new_spawner error
}

@test "nothing gets out when a call of a joining sbxsh fails" {
    stage agent
    sweep joiner error
}

@test "nothing gets out when a call of the spawner, a monitor or the guard in a join fails" {
    stage plain
    sweep spawner error
    sweep guard error
}

@test "nothing gets out when a call of the supervisor or init fails as policy hides a file" {
    stage plain
    sweep planner error 41 # these two take seconds for each call, and make thousands
    sweep init error 5
}

@test "nothing gets out when a call of the supervisor or the proxy fails" {
    stage plain
    sweep supervisor error
}

@test "the next command has its ssh key when a call of the agents' launcher fails" {
    stage plain
    stage_signing_key
    sweep launcher error
}

@test "nothing gets out when a call of the daemon or its proxy in a login fails" {
    stage agent
    sweep daemon error
}

@test "the log is whole, or has a mark, when a call of a scribe fails" {
    stage agent
    sweep scribe error
}

@test "a change can be undone, or its command is told, when a call of the guard fails" {
    stage plain
    sweep_undo keeping error
}

@test "an undo is finished by the next when a call of it fails" {
    stage plain
    sweep_undo undoing error
    sweep_undo undoing_inside error
}
