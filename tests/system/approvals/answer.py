"""Approves at a request's socket with none of sbxctl's own checks, and prints what it is told.

usage: answer.py SOCKET [PERSON], who is claimed to be behind the caller
"""

import socket
import struct
import sys

REQUEST, ANSWER, TAKEN = 102, 103, 104
ONCE = 1

line = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
line.connect(sys.argv[1])
packet = line.recv(9000)
if packet.startswith(struct.pack("I", REQUEST)):
    claim = struct.pack("I", 0) + sys.argv[2].encode() + b"\0" if sys.argv[2:] else b""
    line.send(struct.pack("II", ANSWER, ONCE) + claim)
    packet = line.recv(9000)
taken = packet.startswith(struct.pack("I", TAKEN))
print(packet[4 if taken else 8:-1].decode())
sys.exit(not taken)
