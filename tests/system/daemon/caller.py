"""Calls sbxpolicyd as a faulty or flooding client would, and prints what it says."""

import collections
import contextlib
import os
import pwd
import signal
import socket
import struct
import sys

SOCKET = "/run/sbxsh/policyd.sock"
FAILED, STATE, POLICY = 1, 4, 6
STATUS, OPEN = struct.pack("II", 2, 1), struct.pack("II", 5, 1)
OPEN_PROXY = struct.pack("II", 9, 1) + b"ab\0\0"


def connect():
    line = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    line.connect(SOCKET)
    return line


def say(*packets):
    """Each packet is numbers with commas between, or x and a count of bytes."""
    line = connect()
    for packet in packets:
        try:
            if packet.startswith("x"):
                line.send(b"x" * int(packet[1:]))
            else:
                line.send(b"".join(struct.pack("I", int(n)) for n in packet.split(",")))
        except (BrokenPipeError, ConnectionResetError):
            pass
        try:
            answer = line.recv(9000)
        except ConnectionResetError:
            answer = line.recv(9000)
        (kind,) = struct.unpack("I", answer[:4])
        print(answer[8:-1].decode() if kind == FAILED else f"answer {kind}")


def stall():
    print(connect().recv(9000)[8:-1].decode())


def ask(request):
    line = connect()
    with contextlib.suppress(ConnectionError):
        line.send(request)
    return line


def is_served(line):
    with contextlib.suppress(ConnectionError):
        return line.recv(9000).startswith(struct.pack("I", POLICY))
    return False


def hold(count):
    """Prints its pid once so many calls are served, and their workers have nothing more to do."""
    held = []
    while len(held) < int(count):
        held += filter(is_served, [ask(OPEN) for _ in range(int(count) - len(held))])
    print(os.getpid(), flush=True)
    signal.pause()


def flood():
    """Never waits for room in the queue, and so takes it before those who do.

    Prints its pid once it has made more calls than an account may have.
    """
    latest = collections.deque(maxlen=900)
    calls = 0
    while True:
        line = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET | socket.SOCK_NONBLOCK)
        if line.connect_ex(SOCKET) == 0:
            latest.append(line)
            calls += 1
            if calls == 1001:
                print(os.getpid(), flush=True)


def send_stuck_socket(line, receiver):
    """Leaves in a message the last descriptor of a socket whose closing waits for ten minutes."""
    server = socket.create_server(("127.0.0.1", 0))
    stuck = socket.create_connection(server.getsockname())
    stuck.setblocking(False)
    with contextlib.suppress(BlockingIOError):
        while True:
            stuck.send(bytes(65536))
    stuck.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 600))
    os.kill(receiver, signal.SIGSTOP)
    socket.send_fds(line, [STATUS], [stuck.fileno()])
    stuck.close()
    line.close()
    os.kill(receiver, signal.SIGCONT)
    print(os.getpid(), flush=True)
    signal.pause()


def serve_as_first_release():
    """As root. Checks the version as 0.1.0 does, and otherwise only says that it is well."""
    with contextlib.suppress(FileNotFoundError):
        os.unlink(SOCKET)
    os.umask(0)
    door = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    door.bind(SOCKET)
    door.listen()
    print(os.getpid(), flush=True)
    while True:
        with door.accept()[0] as line, contextlib.suppress(ConnectionError, struct.error):
            (version,) = struct.unpack("I", line.recv(9000)[4:8])
            line.send(struct.pack("I", STATE) + b"0.1.0\0" + struct.pack("I", 1) + b"\0"
                      if version == 1 else
                      struct.pack("II", FAILED, 0) + b"it speaks protocol 1, not %d\0" % version)


def connect_as(name):
    os.seteuid(pwd.getpwnam(name).pw_uid)
    line = connect()
    os.seteuid(0)
    return line


def linger_at_door(name, daemon):
    """As root, for an account. The daemon finds that the caller has hung up."""
    os.kill(int(daemon), signal.SIGSTOP)
    send_stuck_socket(connect_as(name), int(daemon))


def linger_in_session(name):
    """As root, for an account whose session has a proxy."""
    line = connect_as(name)
    line.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
    line.send(OPEN_PROXY)
    # The proxy's socket stays open here, or the proxy and its worker would end by themselves.
    [(_, _, sender), _] = line.recvmsg(9000, socket.CMSG_SPACE(12) + socket.CMSG_SPACE(4))[1]
    worker = struct.unpack("3i", sender)[0]
    print(worker)
    send_stuck_socket(line, worker)


def overtake(early, late, daemon):
    """As root, queues 50 calls of one account at a stopped daemon, then one of another.

    Lets the daemon go on, and prints in which place the last was served, by the workers' pids.
    """
    lines = []
    for name in [early] * 50 + [late]:
        os.seteuid(pwd.getpwnam(name).pw_uid)
        lines.append(ask(STATUS))
        lines[-1].setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
        os.seteuid(0)
    os.kill(int(daemon), signal.SIGCONT)
    order = []
    for line in lines:
        [(_, _, sender)] = line.recvmsg(9000, socket.CMSG_SPACE(12))[1]
        # Counted from our own, since pids wrap around.
        order.append((struct.unpack("3i", sender)[0] - os.getpid()) % 2**32)
    print(sorted(order).index(order[-1]) + 1)


globals()[sys.argv[1]](*sys.argv[2:])
