"""Runs many commands side by side, and checks that each works and that nothing grows.

usage, as root and in the workspace: load.py USER COUNT WIDTH

Each starts in a new folder, so that the session takes on covers and drops them again.
"""

import concurrent.futures
import os
import pwd
import subprocess
import sys
import time

import gauges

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
    os.rmdir(folder)  # the session rightly watches each that there is
    if (done.returncode, done.stdout) != (number % 7, folder + "\n"):
        return f"command {number}: {done.returncode} {done.stdout} {done.stderr}"


def measure():
    for _ in range(2):
        run("true")
        time.sleep(0.2)
    reading = gauges.measure(account.pw_uid)
    # In a short run, how the heap happens to lie outweighs any leak.
    for name in [name for name in reading if name.endswith("kB") and count < 1000]:
        del reading[name]
    return reading


def batch(numbers):
    with concurrent.futures.ThreadPoolExecutor(width) as pool:
        return [fault for fault in pool.map(work, numbers) if fault]


def main():
    warm = max(count // 10, width)
    run("sleep 100000 &>/dev/null &").check_returncode()
    faults = batch(range(warm))
    before = measure()
    began = time.monotonic()
    faults += batch(range(warm, warm + count))
    seconds = time.monotonic() - began
    after = gauges.settle(measure, before)
    if sorted(map(int, gauges.read("ran").split())) != list(range(warm + count)):
        faults.append("not every command ran once")
    faults += gauges.growth(before, after)
    print(f"{count} commands, {width} at a time, in {seconds:.0f} s:",
          gauges.describe(before, after))
    print(f"{len(faults)} faults", *faults[-20:], sep="\n")
    return bool(faults)


sys.exit(main())
