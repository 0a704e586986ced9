"""usage: hold.py SOCKET PROCESS MOUNT <lib/wire/daemon.h

Asks the daemon to refuse opens of ./file, and prints its answer and what an open then gives.
PROCESS and MOUNT are each "host", or "own" for those of a new namespace.
"""

import os
import re
import socket
import struct
import subprocess
import sys

header = re.sub(r"/\*.*?\*/", "", sys.stdin.read(), flags=re.S)
VERSION = int(re.search(r"DAEMON_VERSION = (\d+)", header)[1])
NUMBERS = {}
number = 0
messages = re.search(r"enum daemon_message {(.*?)}", header, re.S)[1]
for entry in messages.replace("DAEMON_", "").strip().rstrip(",").split(","):
    name, _, value = map(str.strip, entry.partition("="))
    terms = value.split(" + ") if value else [number, 1]
    number = NUMBERS[name] = sum(NUMBERS.get(term) or int(term) for term in terms)
address, process, mount = sys.argv[1:]


def send(kind, *numbers, text=None, fds=()):
    fields = struct.pack(f"{len(numbers) + 1}I", NUMBERS[kind], *numbers)
    socket.send_fds(daemon, [fields + (text.encode() + b"\0" if text else b"")], fds)


child = subprocess.Popen(["unshare", "-cm", "sh", "-c", "echo; read _"],
                         stdin=subprocess.PIPE, stdout=subprocess.PIPE)
child.stdout.readline()
pids = {"own": child.pid, "host": os.getpid()}
folder = os.open(f"/proc/{pids[mount]}/cwd", os.O_PATH)
daemon = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
daemon.connect(address)
send("HOLD_OPENS", VERSION, pids[process])
send("HIDDEN", ord("h"), text="/file", fds=[folder])
send("DONE", 0, fds=[folder])
kind, fault = struct.unpack("2I", daemon.recv(8))
assert kind == NUMBERS["HOLDING"]
try:
    found = os.read(os.open("file", os.O_RDONLY, dir_fd=folder), 4).decode()
except PermissionError:
    found = "refused"
print("not held," if fault else "held,", found)
