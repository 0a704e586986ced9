#!/usr/bin/env bats
# A sample of what `make test-stress` does in full.

load helpers
load managed/helpers
load faults/helpers

setup_file() {
    faults_host
}

@test "nothing gets out when a system call of a first command, or of a join, fails" {
    stage plain
    sweep creator error 61
    sweep new_spawner error 11
    sweep spawner error 23
}

@test "a session whose spawner is killed as it starts does not hang" {
    run timeout 60 strace -fqq -o /dev/null -e trace=unshare -e inject=unshare:signal=KILL sbxsh -c true
    assert_status 125
    S true
}

@test "nothing gets out when the daemon or its proxy is killed in a login" {
    stage agent
    sweep daemon kill 61
}

@test "commands that run side by side all work, and leave nothing in their session" {
    stage agent
    load_test 100 10
}
