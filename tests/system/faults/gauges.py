"""Measures what sbxsh's processes hold, for the tests that require that nothing grows."""

import collections
import contextlib
import glob
import os
import re
import time

MEMORY_SLACK_KB = 512
# Caches of a fixed size, which fill slowly.
BOUNDS = {
    "sbxsh-guard kB": 512,  # the table of what commands wrote
    "sbxpolicyd watches": 300,  # one for each folder that was opened since the last plan
}
PATIENCE = 20


class Reading(collections.Counter):
    """Amounts by name. The mounts themselves say more than their number when that has grown."""

    mounts = collections.Counter()


def read(path):
    with open(path) as file:
        return file.read()


def processes():
    """The living processes of the throw-away host, as lists of pids by name."""
    found = collections.defaultdict(list)
    for pid in sorted(int(name) for name in os.listdir("/proc") if name.isdigit()):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            name, state = re.search(r"\((.*)\) (.)", read(f"/proc/{pid}/stat"), re.S).groups()
            if state != "Z":
                found[name].append(pid)
    return found


def holdings(pid):
    status = read(f"/proc/{pid}/status")
    memory = re.search(r"RssAnon:\s*(\d+)", status)
    if not memory:
        raise ProcessLookupError(pid)
    descriptors = glob.glob(f"/proc/{pid}/fdinfo/*")
    return {"processes": 1,
            "kB": int(memory[1]),
            "threads": int(re.search(r"Threads:\s*(\d+)", status)[1]),
            "descriptors": len(descriptors),
            "watches": len(re.findall(r"^(?:inotify wd|fanotify (?!flags))",
                                      "".join(map(read, descriptors)), re.M))}


def measure_once(uid):
    running = processes()
    found = Reading()
    # In sums, as the daemon's workers come and go in any order.
    for name in sorted(name for name in running if name.startswith("sbx")):
        for pid in running[name]:
            found.update({f"{name} {kind}": amount for kind, amount in holdings(pid).items()})
    # A process that was replaced would hide what it had gathered.
    for name in "sbxsh-init", "sbxsh-session", "sbxproxy", "sbxpolicyd":
        found[f"{name} pid"] = running[name][0]
    init = f"/proc/{found['sbxsh-init pid']}"
    stock = os.statvfs(f"{init}/root/dev")
    found.mounts = collections.Counter(line.split()[4]
                                       for line in read(f"{init}/mountinfo").splitlines())
    found["mounts"] = found.mounts.total()
    found["files in memory"] = stock.f_files - stock.f_ffree
    found["files"] = sum(len(glob.glob(f"{top}/**", recursive=True, include_hidden=True))
                         for top in (f"/tmp/sbxsh-{uid}", "/run/sbxsh", "/var/lib/sbxsh"))
    return found


def measure(uid):
    while True:
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # a worker has just ended
            return measure_once(uid)


def slack(name):
    return BOUNDS.get(name, 0) + (MEMORY_SLACK_KB if name.endswith("kB") else 0)


def growth(before, after):
    more = {"mounts": f", with {' '.join(after.mounts - before.mounts)}"}
    return [f"{name}: {before[name]}, then {now}{more.get(name, '')}" for name, now in after.items()
            if now > before[name] + slack(name)]


def settle(take_reading, before):
    """Measures until nothing has grown, since a session tidies up after its command has ended."""
    limit = time.monotonic() + PATIENCE
    while growth(before, after := take_reading()) and time.monotonic() < limit:
        pass
    return after


def describe(before, after):
    return ", ".join(f"{name} {before[name]} -> {now}" for name, now in after.items()
                     if before[name] != now) or "every gauge is as it was"
