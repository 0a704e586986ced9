"""Calls sbxpolicyd as a faulty or flooding client would, and prints what it says."""

import collections
import socket
import struct
import sys
import time

SOCKET = "/run/sbxsh/policyd.sock"
FAILED = 1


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


def hold(count):
    lines = [connect() for _ in range(int(count))]
    for line in lines:
        try:
            line.send(struct.pack("II", 5, 1))
        except OSError:
            pass
    print("holding", flush=True)
    time.sleep(600)


def flood():
    """It never waits for room in the queue, and so takes it before those who do."""
    print("flooding", flush=True)
    latest = collections.deque(maxlen=900)
    while True:
        line = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET | socket.SOCK_NONBLOCK)
        if line.connect_ex(SOCKET) == 0:
            latest.append(line)


globals()[sys.argv[1]](*sys.argv[2:])
