"""usage: hold.py SOCKET PROCESS MOUNT

Asks the daemon to refuse opens of ./file, and prints its answer and what an open then gives.
PROCESS and MOUNT are each "host", or "own" for those of a new namespace.
"""

import os
import socket
import struct
import subprocess
import sys

DONE, HOLD_OPENS, HIDDEN, HOLDING = 17, 28, 29, 30  # as in lib/wire/daemon.h
address, process, mount = sys.argv[1:]


def send(kind, *numbers, text=None, fds=()):
    fields = struct.pack(f"{len(numbers) + 1}I", kind, *numbers)
    socket.send_fds(daemon, [fields + (text.encode() + b"\0" if text else b"")], fds)


child = subprocess.Popen(["unshare", "-cm", "sh", "-c", "echo; read _"],
                         stdin=subprocess.PIPE, stdout=subprocess.PIPE)
child.stdout.readline()
pids = {"own": child.pid, "host": os.getpid()}
folder = os.open(f"/proc/{pids[mount]}/cwd", os.O_PATH)
daemon = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
daemon.connect(address)
send(HOLD_OPENS, 1, pids[process])
send(HIDDEN, ord("h"), text="/file", fds=[folder])
send(DONE, 0, fds=[folder])
kind, fault = struct.unpack("2I", daemon.recv(8))
assert kind == HOLDING
try:
    found = os.read(os.open("file", os.O_RDONLY, dir_fd=folder), 4).decode()
except PermissionError:
    found = "refused"
print("not held," if fault else "held,", found)
