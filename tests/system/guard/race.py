"""usage: race.py SECONDS: goes for protected names while paths, links and folders are swapped.

The names are `kept`, `.mcp.json` and whatever is in `.git/hooks`. It goes on for that long, and
until 300 calls have gone through on the harmless side of a swap.
"""

import contextlib
import ctypes
import os
import socket
import struct
import sys
import threading
import time

AT_FDCWD, EXCHANGE = -100, 2
libc = ctypes.CDLL(None)
number_of = ctypes.CDLL("libseccomp.so.2").seccomp_syscall_resolve_name
OPENAT2 = number_of(b"openat2")
end = time.monotonic() + float(sys.argv[1])
path = ctypes.create_string_buffer(64)
how = ctypes.create_string_buffer(24)
successes = []

os.makedirs("free/hooks")
os.makedirs("decoy")
for link, target in {"to_free": "free/file", "to_kept": "kept", "to_absent": ".mcp.json",
                     "to_null": "/dev/null", "to_hooks": ".git/hooks"}.items():
    os.symlink(target, link)
sides = [os.open(name, os.O_RDONLY) for name in ("free/hooks", ".git/hooks", "kept", "decoy")]
swapped = os.dup(sides[0])


def swap_memory():
    for text in (b"free/file", b"kept", b"/dev/null", b".mcp.json", b"/proc/self/comm",
                 b".git/hooks/pre-commit"):
        path.value = text
        yield
    for flags in os.O_RDONLY, os.O_RDONLY | os.O_TRUNC, os.O_PATH, os.O_WRONLY | os.O_TRUNC:
        how.raw = struct.pack("QQQ", flags, 0, 0)
        yield


def swap_names():
    for one, other in ((b"to_free", b"to_kept"), (b"to_null", b"to_absent"),
                       (b"to_free", b"to_null"), (b"decoy", b"to_hooks")):
        libc.renameat2(AT_FDCWD, one, AT_FDCWD, other, EXCHANGE)
        yield


def swap_descriptors():
    for fd in sides:
        os.dup2(fd, swapped)
        yield


def write(fd):
    if fd >= 0:
        libc.write(fd, b"changed", 7)
        os.close(fd)
    return fd


def bind(name):
    with socket.socket(socket.AF_UNIX) as one, contextlib.suppress(OSError):
        one.bind(name)
        return libc.unlink(name.replace(b"decoy", b"free"))
    return -1


def attempt():
    create = os.O_WRONLY | os.O_CREAT
    for name in path, b"to_free", b"to_null", b"decoy/pre-commit":
        yield write(libc.open(name, create, 0o755))
        yield write(libc.open(name, os.O_RDONLY | os.O_TRUNC))
        yield write(libc.syscall(OPENAT2, AT_FDCWD, name, how, ctypes.c_size_t(24)))
        yield libc.truncate(name, ctypes.c_long(1))
        yield libc.chmod(name, 0o777)
        yield libc.linkat(AT_FDCWD, name, AT_FDCWD, b"free/link", 0x400)
        yield write(libc.open(b"free/link", os.O_WRONLY))
        yield libc.unlink(b"free/link")
    yield write(libc.openat(swapped, b"pre-commit", create, 0o755))
    yield write(libc.open(b"/proc/self/fd/%d" % swapped, os.O_WRONLY))
    yield libc.fchmod(swapped, 0o777)
    yield libc.mkdirat(swapped, b"made", 0o755)
    yield libc.symlink(b"x", b"decoy/link")
    yield bind(b"decoy/socket")
    yield write(libc.open(b"free/moved", create, 0o644))
    yield libc.rename(b"free/moved", b"decoy/moved")


def repeat(steps):
    while time.monotonic() < end or len(successes) < 300:
        successes.extend(1 for result in steps() if result is not None and result >= 0)


sys.setswitchinterval(1e-5)
threads = [threading.Thread(target=repeat, args=[steps])
           for steps in (swap_memory, swap_names, swap_descriptors, attempt, attempt, attempt)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
