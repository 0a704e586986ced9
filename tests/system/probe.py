"""Tries the named kernel calls, and prints "ok" or the error's name for each, on one line."""

import ctypes
import errno
import fcntl
import itertools
import mmap
import os
import platform
import socket
import struct
import sys
import termios

libc = ctypes.CDLL(None, use_errno=True)
X86 = platform.machine() == "x86_64"
CLONE_FS = 0x200
CLONE_NEWUSER = 0x10000000
HIGH = 1 << 32


def call(x86_64, arm64, *arguments):
    words = [ctypes.c_long(a) if isinstance(a, int) else a for a in arguments]
    result = libc.syscall(ctypes.c_long(x86_64 if X86 else arm64), *words)
    if result < 0:
        raise OSError(ctypes.get_errno(), "refused")
    return result


def ioctl(request):
    call(16, 29, 0, request, b" ")


def clone_user():
    """The kernel answers these flags with EINVAL, so EPERM can only be the filter's."""
    call(56, 220, CLONE_NEWUSER | CLONE_FS, 0, 0, 0, 0)


def i386_getpid():
    page = mmap.mmap(-1, 4096, prot=mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
    page.write(bytes.fromhex("b814000000 cd80 c3"))  # mov $20, %eax; int $0x80; ret
    result = ctypes.CFUNCTYPE(ctypes.c_int)(ctypes.addressof(ctypes.c_char.from_buffer(page)))()
    if result < 0:
        raise OSError(-result, "refused")


def no_other_socket():
    """Tries every family, type and protocol. Any that the filter's lists lack must be refused."""
    refusals = errno.EAFNOSUPPORT, errno.EPROTONOSUPPORT, errno.ESOCKTNOSUPPORT
    kinds = [*itertools.product(range(64), (1, 2, 3, 5), (0, 1)),
             *itertools.product((2, 10), range(11), (0, 6)),
             *itertools.product((2, 10, 16), (1, 2, 3), (*range(264), 132 | HIGH))]
    for family, kind, protocol in kinds:
        if not (family == 1 or (family == 16 and kind < 4 and protocol == 0) or
                (family in (2, 10) and kind < 4 and protocol in (0, 1, 6, 17, 58))):
            try:
                call(41, 198, family, kind | socket.SOCK_CLOEXEC, protocol)
            except OSError as error:
                if error.errno in refusals:
                    continue
            sys.exit(f"not refused: {family} {kind} {protocol}")


def perf_event_open(attributes, pid, cpu, flags=0):
    call(298, 241, attributes, pid, cpu, -1, flags)


# A software clock that leaves the kernel out.
TASK_CLOCK = struct.pack("IIQ24xQ", 1, 64, 1, 0x60).ljust(64, b"\0")

PROBES = {
    "tiocsti": lambda: ioctl(termios.TIOCSTI),
    "tiocsti_high": lambda: ioctl(termios.TIOCSTI | HIGH),
    "tioclinux": lambda: ioctl(termios.TIOCLINUX),
    "io_uring": lambda: call(425, 425, 1, ctypes.create_string_buffer(120)),
    "keyctl": lambda: call(250, 219, 0, -2, 1),
    "bpf": lambda: call(321, 280, -1, 0, 0),
    "mount": lambda: call(165, 40, b"", b"/absent", b"tmpfs", 0, 0),
    "open_tree": lambda: call(428, 428, -100, b"/", 0),
    "open_tree_attr": lambda: call(467, 467, -100, b"/", 0, 0, 0),
    "clone_user": clone_user,
    "clone3": lambda: call(435, 435, 0, 0),
    "i386": i386_getpid,
    "inet": lambda: socket.socket(socket.AF_INET),
    "tcp": lambda: socket.socket(proto=socket.IPPROTO_TCP),
    "udp": lambda: socket.socket(type=socket.SOCK_DGRAM, proto=socket.IPPROTO_UDP),
    "sctp": lambda: socket.socket(proto=132),
    "smc": lambda: socket.socket(proto=256),
    "mptcp": lambda: socket.socket(socket.AF_INET6, proto=262),
    "sctp_by_type": lambda: socket.socket(type=socket.SOCK_SEQPACKET),
    "dccp": lambda: socket.socket(type=6),
    "inet_pair": lambda: socket.socketpair(socket.AF_INET, proto=132),
    "no_other_socket": no_other_socket,
    "nodelay": lambda: socket.socket().setsockopt(socket.SOL_TCP, socket.TCP_NODELAY, 1),
    "ulp_empty": lambda: socket.socket().setsockopt(socket.SOL_TCP, 31, b""),
    "udp_encap": lambda: socket.socket(type=socket.SOCK_DGRAM).setsockopt(socket.SOL_UDP, 100, 0),
    "line_discipline": lambda: fcntl.ioctl(os.openpty()[1], termios.TIOCSETD, bytes(4)),
    "bridge": lambda: fcntl.ioctl(socket.socket(), 0x8940, bytes(24)),
    "vlan": lambda: fcntl.ioctl(socket.socket(), 0x8982, bytes(64)),
    "perf_self": lambda: perf_event_open(TASK_CLOCK, 0, -1),
    "perf_processor": lambda: perf_event_open(0, -1, 0),
    "perf_cgroup": lambda: perf_event_open(0, 0, 0, 4),
    "route": lambda: socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE),
    "uevent": lambda: socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, 15),
    "vsock": lambda: socket.socket(socket.AF_VSOCK),
    "packet": lambda: socket.socket(socket.AF_PACKET, socket.SOCK_RAW),
    "unix": lambda: socket.socket(socket.AF_UNIX),
    "unix_high": lambda: call(41, 198, socket.AF_UNIX | HIGH, socket.SOCK_STREAM, 0),
    "stream_pair": lambda: socket.socketpair(type=socket.SOCK_STREAM),
    "datagram_pair": lambda: socket.socketpair(type=socket.SOCK_DGRAM),
}


def attempt(name):
    try:
        PROBES[name]()
    except OSError as error:
        return errno.errorcode[error.errno]
    return "ok"


print(*map(attempt, sys.argv[1:]))
