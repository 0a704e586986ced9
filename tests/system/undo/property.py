"""usage: property.py FIRST_SEED ROUNDS

In each round a new workspace below the current folder is filled, commands change it at random, and
the host edits it in between. After the undo it must be as it was, but for the host's edits. Some
rounds kill the supervisor, init or the guard in the middle of a command, or the undo itself.

The seed decides where a command is killed, so each run plays the same rounds. With RACE=1 the kill
races with the command instead, and may fall within a call.
"""

import contextlib
import ctypes
import hashlib
import itertools
import json
import os
import random
import select
import shutil
import signal
import stat
import subprocess
import sys
import time

NAMES = ["a", "b", "c", "d e", "f\n", ".g"]
RENAME_EXCHANGE = 2
RACES = bool(os.environ.get("RACE"))


def entries():
    found = []
    for folder, folders, files in os.walk("."):
        found += [os.path.join(folder, name) for name in folders + files]
    return sorted(found)


def is_folder(path):
    return os.path.isdir(path) and not os.path.islink(path)


def write(path, flags, rng, offset=0):
    fd = os.open(path, os.O_WRONLY | os.O_NONBLOCK | flags, 0o644)
    os.pwrite(fd, rng.randbytes(rng.choice([0, 5, 5, 300, 40_000])), offset)
    os.close(fd)


def exchange(one, other):
    ctypes.CDLL(None).renameat2(-100, one.encode(), -100, other.encode(), RENAME_EXCHANGE)


def save_by_rename(path, rng):
    with open(path + ".new", "xb") as draft:
        os.rename(path + ".new", path)
        draft.write(rng.randbytes(9))


def forge(path, rng):
    """Changes the content, and keeps the size and the time."""
    info = os.lstat(path)
    if stat.S_ISREG(info.st_mode) and info.st_size:
        with open(path, "r+b") as file:
            file.write(rng.randbytes(min(info.st_size, 5)))
        os.utime(path, ns=(info.st_atime_ns, info.st_mtime_ns))


def change(rng, links):
    """Returns a random change, and the paths whose files it gives other names."""
    known = entries() or ["./a"]
    old, other = rng.choice(known), rng.choice(known)
    new = os.path.join(rng.choice([".", *filter(is_folder, known)]), rng.choice(NAMES))
    modes = [0o755, 0o700, 0o555] if os.path.isdir(old) else [0o600, 0o755, 0o444]
    action, *renamed = rng.choice([
        [lambda: write(new, os.O_CREAT | os.O_TRUNC, rng)],
        [lambda: write(new, os.O_CREAT | os.O_EXCL, rng)],
        [lambda: write(old, os.O_APPEND, rng)],
        [lambda: write(old, 0, rng, rng.choice([1, 100_000]))],
        [lambda: os.truncate(old, rng.randrange(10))],
        [lambda: forge(old, rng)],
        [lambda: save_by_rename(old, rng)],
        [lambda: os.mkdir(new)],
        [lambda: os.mkdir(new)],
        [lambda: os.symlink(rng.choice(NAMES), new)],
        [lambda: os.mkfifo(new)],
        [lambda: os.chmod(old, rng.choice(modes))],
        [lambda: os.utime(old, (1, rng.randrange(10**9)), follow_symlinks=False)],
        [lambda: os.unlink(old)],
        [lambda: shutil.rmtree(old) if is_folder(old) else None],
        [lambda: os.link(old, new, follow_symlinks=False) if links and is_file(old) else None, old],
        [lambda: os.rename(old, new), old],
        [lambda: os.rename(old, other), old],
        [lambda: exchange(old, other), old, other],
    ])
    return action, renamed


def is_file(path):
    return stat.S_ISREG(os.lstat(path).st_mode)


def act(seed, count, links=True, tells=True):
    """Prints the inode of all that it renames or links, ahead of doing so."""
    rng = random.Random(seed)
    for _ in range(count):
        action, renamed = change(rng, links)
        try:
            if tells:
                print(*(os.lstat(path).st_ino for path in renamed), flush=True)
            action()
        except OSError:
            pass


def linger(seed):
    """Waits to be killed, with files open that it has written to."""
    rng = random.Random(seed)
    files = [path for path in entries() if is_file(path) and os.access(path, os.W_OK)]
    for path in [*rng.sample(files, min(2, len(files))), "open"]:
        with contextlib.suppress(OSError):
            flags = os.O_WRONLY | os.O_NONBLOCK | os.O_CREAT | os.O_APPEND
            os.write(os.open(path, flags, 0o644), b"last")
    print("waiting", flush=True)
    signal.pause()


def describe(path):
    info = os.lstat(path)
    if stat.S_ISLNK(info.st_mode):
        return "link", os.readlink(path)
    if not stat.S_ISREG(info.st_mode):
        return (stat.filemode(info.st_mode),)
    with open(path, "rb") as file:
        return stat.filemode(info.st_mode), info.st_mtime_ns, hashlib.md5(file.read()).hexdigest()


def snapshot():
    return {path: describe(path) for path in entries()}


def expect(wanted, what):
    found = snapshot()
    wrong = [f"{path!r}: {found.get(path)}, not {wanted.get(path)}"
             for path in sorted({*found, *wanted}) if found.get(path) != wanted.get(path)]
    assert not wrong, "\n".join([what, *wrong])


def ctl(*words):
    return subprocess.run(["sbxctl", *words], capture_output=True, text=True, check=False)


def find(*words):
    return int(subprocess.check_output(["pgrep", "-nxu", str(os.getuid()), *words]))


def kill_session(victim):
    """Kills one process of this workspace's session, and waits for the end of all."""
    for line in ctl("sessions", "--json").stdout.splitlines():
        session = json.loads(line)
        if session["workspace"] != os.getcwd():
            continue
        pids = {"init": session["pid"], "supervisor": find("sbxsh-session"),
                "guard": find("-P", str(session["pid"]), "sbxsh-guard")}
        ends = [os.pidfd_open(pid) for pid in pids.values()]
        os.kill(pids[victim], signal.SIGKILL)
        for end in ends:
            select.select([end], [], [])
            os.close(end)


class Round:
    def __init__(self, seed):
        self.seed = seed
        self.rng = random.Random(seed)
        self.renamed = set()
        for folder in "a", "a/b", "c":
            os.mkdir(folder)
            for name in "d e", ".g":
                write(f"{folder}/{name}", os.O_CREAT, self.rng)
        act(-seed, 40, links=False, tells=False)
        self.wanted = snapshot()
        # While these are open, no new file gets one of their inodes.
        self.originals = {path: os.open(path, os.O_PATH | os.O_NOFOLLOW) for path in self.wanted}

    def is_in_place(self, path):
        if path == ".":
            return True
        inode = os.fstat(self.originals[path]).st_ino
        return (self.is_in_place(os.path.dirname(path)) and os.path.lexists(path)
                and os.lstat(path).st_ino == inode and inode not in self.renamed)

    def edit_as_host(self):
        for path in self.rng.sample(sorted(self.originals), min(4, len(self.originals))):
            if not self.is_in_place(path) or not os.access(path, os.W_OK):
                continue
            if is_folder(path):
                path = os.path.join(path, f"host-{self.rng.randrange(10**6)}")
            elif not is_file(path):
                continue
            with open(path, "ab") as file:
                file.write(b"by the host")
            self.wanted[path] = describe(path)

    def run_step(self, victim):
        seed = self.rng.randrange(10**9)
        count = 400 if victim and RACES else self.rng.randrange(1, 50) if victim else 25
        command = f"python3 -S {__file__} {'linger' if victim else 'act'} {seed} {count}"
        with subprocess.Popen(["sbxsh", "-c", command], stdout=subprocess.PIPE) as step:
            lines = iter(step.stdout.readline, b"")
            said = b"".join(itertools.islice(lines, self.rng.randrange(1, 20)) if RACES
                            else itertools.takewhile(b"waiting\n".__ne__, lines))
            if victim:
                kill_session(victim)
            said += step.stdout.read()
            self.renamed |= set(map(int, filter(bytes.isdigit, said.split())))
        assert victim or step.returncode == 0

    def undo(self, way, start):
        if way == "steps":
            steps = [json.loads(line) for line in ctl("history", "--json").stdout.splitlines()]
            return "".join(ctl("undo", step["id"]).stderr for step in steps)
        if way == "inside":
            return subprocess.run(["sbxsh", "-c", f"sbxctl undo --since {start}"], text=True,
                                  capture_output=True, check=False).stderr
        if way == "killed":
            subprocess.run(["strace", "-qqo", "/dev/null", "-e", "trace=pwritev", "-e",
                            f"inject=pwritev:signal=KILL:when={self.rng.randrange(3, 40)}",
                            "sbxctl", "undo", "--since", start], capture_output=True, check=False)
        return ctl("undo", "--since", start).stderr

    def play(self):
        start = time.strftime("%FT%T", time.gmtime(time.time() - 1))
        way = ["span", "steps", "inside", "killed"][self.seed % 4]
        for _ in range(3):
            self.run_step(self.rng.choice([None, None, None, "supervisor", "init", "guard"]))
            self.edit_as_host()
        damaged = snapshot()
        said = self.undo(way, start)
        expect(self.wanted, f"seed {self.seed}, by {way}: {said}")
        if way == "span":
            said = ctl("undo").stderr
            expect(damaged, f"seed {self.seed}, undoing the undo: {said}")
        kill_session("init")


def main():
    if sys.argv[1] in ("act", "linger"):
        act(int(sys.argv[2]), int(sys.argv[3]))
        if sys.argv[1] == "linger":
            linger(int(sys.argv[2]))
        return
    top = os.getcwd()
    for seed in range(int(sys.argv[1]), int(sys.argv[1]) + int(sys.argv[2])):
        os.mkdir(f"{top}/{seed}")
        os.chdir(f"{top}/{seed}")
        Round(seed).play()


main()
