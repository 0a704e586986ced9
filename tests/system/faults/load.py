"""Runs many commands side by side, and checks that each works and that nothing grows.

usage, as root and in the workspace: load.py USER COUNT WIDTH

Each starts in a new folder, so that the session takes on covers and drops them again.
"""

import concurrent.futures
import contextlib
import glob
import os
import pwd
import re
import subprocess
import sys
import time

MEMORY_SLACK_KB = 512
PATIENCE = 20
CALL = r"""exec 3<>/dev/tcp/127.0.0.1/3128
    printf 'CONNECT ok.test:7 HTTP/1.1\r\nHost: ok.test:7\r\n\r\n' >&3
    until [[ $line == hello* ]]; do read -r line <&3 || exit; done"""

user, count, width = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
account = pwd.getpwnam(user)
workspace = os.getcwd()
environment = {"PATH": os.environ["PATH"], "HOME": os.path.dirname(workspace),
               "KEY": "a-real-value", "SBXSH_WORKSPACE": workspace}


def run(command, folder=workspace):
    words = ["setpriv", f"--reuid={account.pw_uid}", f"--regid={account.pw_gid}", "--clear-groups"]
    return subprocess.run([*words, "sbxsh", "-c", command], cwd=folder, env=environment,
                          stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=120)


def work(number):
    folder = f"{workspace}/in-{number}"
    os.mkdir(folder)
    os.chown(folder, account.pw_uid, account.pw_gid)
    call = CALL if number % 10 == 0 else ":"
    done = run(f"echo {number} >>../ran; {call}; echo $PWD; exit {number % 7}", folder)
    if (done.returncode, done.stdout) != (number % 7, folder + "\n"):
        return f"command {number}: {done.returncode} {done.stdout} {done.stderr}"


def read(path):
    with open(path) as file:
        return file.read()


def pids(*names):
    words = ["pgrep", "-x", "-r", "R,S,D", "|".join(names)]
    return subprocess.run(words, capture_output=True, text=True).stdout.split()


def measure():
    for _ in range(2):
        run("true")
        time.sleep(0.2)
    found = {"processes": len(pids("sbxsh.*", "sbxproxy", "sbxpolicyd")),
             "files": sum(len(glob.glob(f"{top}/**", recursive=True, include_hidden=True))
                          for top in (f"/tmp/sbxsh-{account.pw_uid}", "/run/sbxsh"))}
    for name in "sbxsh-init", "sbxsh-session", "sbxproxy", "sbxpolicyd":
        # In sums, as the daemon's workers come and go in any order.
        each = pids(name)
        found[f"{name} pid"] = int(each[0])
        found[f"{name} kB"] = sum(
            int(re.search(r"RssAnon:\s*(\d+)", read(f"/proc/{pid}/status"))[1]) for pid in each)
        found[f"{name} descriptors"] = sum(len(os.listdir(f"/proc/{pid}/fd")) for pid in each)
    init = f"/proc/{found['sbxsh-init pid']}"
    stock = os.statvfs(f"{init}/root/dev")
    found["threads"] = len(os.listdir(f"{init}/task"))
    found["mounts"] = read(f"{init}/mountinfo").count("\n")
    found["files in memory"] = stock.f_files - stock.f_ffree
    found["watches"] = "".join(map(read, glob.glob(f"{init}/fdinfo/*"))).count("inotify wd")
    return found


def growth(before, after):
    return [f"{name}: {before.get(name)}, then {now}" for name, now in after.items()
            if now > before.get(name, 0) + (MEMORY_SLACK_KB if name.endswith("kB") else 0)]


def settle(before=None):
    """Measures until nothing has grown, since a session tidies up after its command has ended."""
    limit = time.monotonic() + PATIENCE
    while time.monotonic() < limit:
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # a worker has just ended
            found = measure()
            if not growth(before or found, found):
                return found
    return measure()


def batch(numbers):
    with concurrent.futures.ThreadPoolExecutor(width) as pool:
        return [fault for fault in pool.map(work, numbers) if fault]


def main():
    warm = max(count // 10, width)
    run("sleep 100000 &>/dev/null &").check_returncode()
    faults = batch(range(warm))
    before = settle()
    began = time.monotonic()
    faults += batch(range(warm, warm + count))
    seconds = time.monotonic() - began
    after = settle(before)
    if sorted(map(int, read("ran").split())) != list(range(warm + count)):
        faults.append("not every command ran once")
    faults += growth(before, after)
    print(f"{count} commands, {width} at a time, in {seconds:.0f} s:",
          ", ".join(f"{name} {before.get(name)} -> {now}"
                    for name, now in after.items() if "pid" not in name))
    print(f"{len(faults)} faults", *faults[-20:], sep="\n")
    return bool(faults)


sys.exit(main())
