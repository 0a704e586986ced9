#!/usr/bin/env bats
# Each system call fails in turn.

load helpers

@test "nothing gets out when a call of a first command's sbxsh fails" {
    stage plain
    sweep creator error
}

@test "nothing gets out when a call of a new session fails" {
    stage plain
    sweep setup error
}

@test "nothing gets out when a call of a joining sbxsh fails" {
    stage agent
    sweep joiner error
}

@test "nothing gets out when a call of init or monitor in a join fails" {
    stage plain
    sweep init error
}

@test "nothing gets out when a call of the supervisor or the proxy fails" {
    stage plain
    sweep supervisor error
}

@test "nothing gets out when a call of the daemon or its proxy in a login fails" {
    stage agent
    sweep daemon error
}
