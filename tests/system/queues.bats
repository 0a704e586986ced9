#!/usr/bin/env bats
# POSIX message queues, which no path leads to.

load helpers

@test "a command can use message queues, and finds none of the host's" {
    local open='import ctypes, os, sys
libc = ctypes.CDLL(None)
print(libc.mq_open(b"/" + sys.argv[1].encode(), os.O_RDWR | int(sys.argv[2]), 0o600, None) >= 0)'
    assert_equal "$(python3 -c "$open" hosts 64)" True
    run S 'python3 -c "$0" own 64; python3 -c "$0" own 0; python3 -c "$0" hosts 0' "$open"
    assert_output $'True\nTrue\nFalse'
}
