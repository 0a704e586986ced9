#!/usr/bin/env bats
# Without this, a cap that had stopped working would let every other file pass on the newer ABI.

load ../system/helpers

@test "the programs see Landlock ABI 2, and the guard makes a sandbox's socket calls" {
    run sbxctl doctor
    assert_output_has "Landlock ABI 2"
    run S 'python3 -c "import socket; socket.socket().setsockopt(socket.SOL_SOCKET, 60, 1)"' # SO_ZEROCOPY
    assert_output_has 'Protocol not available'
}
