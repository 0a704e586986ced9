"""Runs a command as if the kernel had no netlink family for netfilter."""

import ctypes
import errno
import os
import socket
import sys

ALLOW, ERRNO, EQUAL, NETLINK_NETFILTER = 0x7FFF0000, 0x50000, 4, 12


class Comparison(ctypes.Structure):
    _fields_ = [("index", ctypes.c_uint), ("how", ctypes.c_int), ("values", ctypes.c_uint64 * 2)]


seccomp = ctypes.CDLL("libseccomp.so.2")
seccomp.seccomp_init.restype = ctypes.c_void_p
program = ctypes.c_void_p(seccomp.seccomp_init(ALLOW))
asked = (Comparison * 2)((0, EQUAL, (socket.AF_NETLINK, 0)), (2, EQUAL, (NETLINK_NETFILTER, 0)))
call = seccomp.seccomp_syscall_resolve_name(b"socket")
assert seccomp.seccomp_rule_add_array(program, ERRNO | errno.EPROTONOSUPPORT, call, 2, asked) == 0
assert seccomp.seccomp_load(program) == 0
os.execvp(sys.argv[1], sys.argv[1:])
