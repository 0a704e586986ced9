"""Prints each place that holds a secret, plain or in base64: files, /proc, processes' memory.

usage: search.py SECRET_IN_HEX...
"""

import base64
import contextlib
import os
import stat
import sys

# All that the sandbox, a test or sbxsh can write. The rest is the machine's, and gigabytes.
TOPS = ["/dev", "/etc", "/home", "/proc", "/run", "/tmp", "/var/lib/sbxsh", "/var/log/sbxsh"]
# The servers log what they are sent.
SKIPPED = {"/run/test-host/servers", f"/proc/{os.getpid()}"}

secrets = [bytes.fromhex(word) for word in sys.argv[1:]]
forms = secrets + [base64.b64encode(bytes(shift) + secret)[4:-4]
                   for secret in secrets for shift in range(3)]


def holds(data):
    return any(form in data for form in forms)


def read_file(path):
    if not stat.S_ISREG(os.lstat(path).st_mode):
        return b""
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    with open(descriptor, "rb") as file:
        return file.read(16 << 20) or b""


def read_memory(folder):
    with open(f"{folder}/maps") as maps, open(f"{folder}/mem", "rb", buffering=0) as memory:
        for line in maps:
            span, rights = line.split()[:2]
            start, end = (int(number, 16) for number in span.split("-"))
            if rights.startswith("rw"):
                yield os.pread(memory.fileno(), end - start, start)


def check(path):
    name = os.path.basename(path)
    if path.startswith("/proc/") and name == "mem":
        return any(map(holds, read_memory(os.path.dirname(path))))
    if path.startswith("/proc/") and name in ("pagemap", "kmsg"):
        return False
    return holds(read_file(path))


for top in TOPS:
    for folder, folders, files in os.walk(top):
        folders[:] = [name for name in folders if os.path.join(folder, name) not in SKIPPED]
        for name in files:
            with contextlib.suppress(OSError):
                if check(os.path.join(folder, name)):
                    print(os.path.join(folder, name))
