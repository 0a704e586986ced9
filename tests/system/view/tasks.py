"""Looks at tasks from inside a sandbox.

status         prints the privileges of each task in /proc
reach PID...   prints each way into one of these processes that is open
"""

import ctypes
import os
import sys
from pathlib import Path

PTRACE_SEIZE = 0x4206
SYS_PIDFD_GETFD = 438
libc = ctypes.CDLL(None, use_errno=True)


def status() -> None:
    for task in Path("/proc").glob("[0-9]*/task/*"):
        try:
            lines = (task / "status").read_text().splitlines()
        except OSError:
            continue
        fields = dict(line.split(":\t", 1) for line in lines)
        caps = 0
        for kind in "Inh", "Prm", "Eff", "Bnd", "Amb":
            caps |= int(fields["Cap" + kind], 16)
        print("spawner" if task.name == "1" else "other", f"caps={caps:x}",
              f"no_new_privs={fields['NoNewPrivs']}", f"seccomp={fields['Seccomp']}")


def ways_into(pid: int) -> set[str]:
    found = set()
    for name in "cwd", "environ", "fd", "maps", "mem", "root":
        try:
            os.close(os.open(f"/proc/{pid}/{name}", os.O_RDONLY))
            found.add(name)
        except PermissionError:
            pass
    pidfd = os.pidfd_open(pid)
    if any(libc.syscall(SYS_PIDFD_GETFD, pidfd, number, 0) >= 0 for number in range(16)):
        found.add("getfd")
    if libc.ptrace(PTRACE_SEIZE, pid, 0, 0) == 0:
        found.add("trace")
    return found


if sys.argv[1] == "status":
    status()
else:
    print(*sorted(set().union(*(ways_into(int(pid)) for pid in sys.argv[2:]))))
