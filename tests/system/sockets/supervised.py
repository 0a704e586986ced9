"""usage: supervised.py COMMAND...: runs it as in a container that has a seccomp supervisor."""

import ctypes
import subprocess
import sys

ALLOW, NOTIFY = 0x7FFF0000, 0x7FC00000

seccomp = ctypes.CDLL("libseccomp.so.2")
seccomp.seccomp_init.restype = ctypes.c_void_p
rules = ctypes.c_void_p(seccomp.seccomp_init(ALLOW))
unused = seccomp.seccomp_syscall_resolve_name(b"swapon")
assert seccomp.seccomp_rule_add_array(rules, NOTIFY, unused, 0, None) == 0
assert seccomp.seccomp_load(rules) == 0
sys.exit(subprocess.run(sys.argv[1:]).returncode)
