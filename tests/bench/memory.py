"""The memory of what a sandbox keeps running beside its command."""

import os
import re
import subprocess
import sys
import time

import host
import origin
import sandboxes
from sandboxes import MASKING, SBXSH

WORKLOAD = ("cat", "curl")


def processes():
    return {int(name) for name in os.listdir("/proc") if name.isdigit()}


def mebibytes(pids):
    """Sums their proportional set sizes. One that has ended meanwhile has none."""
    script = "for pid; do cat /proc/$pid/comm /proc/$pid/smaps_rollup; echo; done; true"
    records = host.run("as_root", "sh", "-c", script, "-", *pids).split("\n\n")
    return sum(int(size) for record in records if record.split()[:1] not in [[w] for w in WORKLOAD]
               for size in re.findall(r"^Pss: +(\d+)", record, re.MULTILINE)) / 1024


def peak(sandbox, command):
    """Samples for a second. The command is cat, which ends with its input, or a download."""
    before = processes()
    with subprocess.Popen([*sandbox, f"echo; exec {command}"], cwd=host.repository("plain"),
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as running:
        running.stdout.readline()
        sizes = []
        for _ in range(5):
            time.sleep(0.2)
            sizes.append(mebibytes(processes() - before))
    host.end_sessions()
    if running.returncode:
        sys.exit(f"{sandbox} failed to run {command}")
    return max(sizes)


def measure():
    origin.start()
    download = origin.curl(f"{origin.INTERCEPTED}/large",
                           "--output /dev/null --range 0-300000000 --limit-rate 200M")
    return [{"name": name, "unit": "MiB", "baseline": None, "target": target,
             "samples": [[peak(sandbox, command)] for _ in range(rounds)]}
            for name, sandbox, command, target, rounds in [
                ("idle: sbxsh", SBXSH, "cat", 3, 3),
                ("idle: srt", sandboxes.srt(), "cat", None, 1),
                ("intercepting: sbxsh", sandboxes.sbxsh(MASKING), download, 12, 3),
                ("intercepting: srt", sandboxes.srt(MASKING), download, None, 1)]]
