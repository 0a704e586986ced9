"""usage: client.py PUBLIC_KEY_FILE. Asks the agent what ssh never would, and prints its answers."""

import base64
import os
import socket
import struct
import sys


def string(data):
    return struct.pack(">I", len(data)) + data


def ask(message):
    agent.sendall(string(message))
    length = agent.recv(4, socket.MSG_WAITALL)
    return agent.recv(struct.unpack(">I", length)[0], socket.MSG_WAITALL)


def sign(data):
    return "signed" if ask(b"\x0d" + string(key) + string(data) + bytes(4))[0] == 14 else "refused"


agent = socket.socket(socket.AF_UNIX)
agent.connect(os.environ["SSH_AUTH_SOCK"])
with open(sys.argv[1]) as file:
    key = base64.b64decode(file.read().split()[1])
login = (string(bytes(32)) + b"\x32" + string(b"git") + string(b"ssh-connection")
         + string(b"publickey") + b"\x01" + string(b"ssh-ed25519") + string(key))
commit = b"SSHSIG" + string(b"git") + string(b"") + string(b"sha512") + string(bytes(64))

# Each line of input asks again, on the same connection.
for _ in sys.stdin:
    assert ask(b"") == ask(b"\x0d\xff") == b"\x05"
    print("login", sign(login), "commit", sign(commit), flush=True)
