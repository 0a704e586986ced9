#!/usr/bin/env bats
# Many commands, and many connections.

load helpers

@test "10,000 commands, 50 at a time, all work and leave nothing: standalone" {
    stage plain
    load_test 10000 50
}

@test "10,000 commands, 50 at a time, all work and leave nothing: managed" {
    stage agent
    load_test 10000 50
}

proxy_has() {
    (($(as_root ls "/proc/$1/fd" | wc -l) == $2))
}

proxy_memory() {
    awk '/^RssAnon/ { print $2 }' "/proc/$1/status"
}

@test "2,000 open connections all answer, and leave nothing in the proxy" {
    for account in plain agent; do
        stage "$account"
        crowd=(as_account "$account" env --chdir work sbxsh -c "python3 $FAULTS/crowd.py \$0")
        as_account "$account" env --chdir work sbxsh -c 'sleep 1000 &>/dev/null &' 3>&-
        "${crowd[@]}" 0
        proxy=$(pgrep -nx sbxproxy)
        "${crowd[@]}" 1
        idle=$(as_root ls "/proc/$proxy/fd" | wc -l)
        memory=()
        for _ in 1 2 3 4; do
            assert_equal "$("${crowd[@]}" 2000)" 2000
            wait_for proxy_has "$proxy" "$idle"
            memory+=("$(proxy_memory "$proxy")")
        done
        echo "# $account: $idle descriptors; kB after each round: ${memory[*]}" >&3
        ((memory[3] < memory[0] + 2048))
        end_sessions
    done
}

@test "a client that does not read its download costs the proxy next to no memory" {
    stage plain
    background as_account plain env --chdir work sbxsh -c \
        'curl -sS https://inj.test/bytes/2000000000 | { head -c 1 >begun; sleep 100; }'
    wait_for test -s begun
    sleep 5
    used=$(proxy_memory "$(pgrep -nx sbxproxy)")
    echo "# $used kB" >&3
    ((used < 8192))
}

@test "a caller that says nothing is sent away by the daemon" {
    assert_has "$(as_account agent python3 "$CHECKOUT/tests/system/daemon/caller.py" stall)" "in 5 seconds"
}

@test "a slow daemon serves an account in time while another floods it" {
    default_policy
    make_account other
    enroll other
    background as_root strace -qq -o /dev/null -p "$(daemon_pid)" -e trace=clone \
        -e inject=clone:delay_enter=50ms
    at_teardown as_root kill "$PID"
    background as_account other timeout 60 python3 "$CHECKOUT/tests/system/daemon/caller.py" flood \
        >"$OUTSIDE/said"
    wait_for test -s "$OUTSIDE/said"
    at_teardown as_root kill "$(pgrep -u other -x python3)"
    for _ in {1..10}; do
        as_account agent sbxsh -c true
    done
}
