"""usage: random_calls.py FOLDER SEED ROUNDS: makes random file calls in new folders below FOLDER.

It prints each call with its result, and after each round the tree. Two runs with one seed print the
same, so any difference between a run inside and one outside is the guard's doing.
"""

import ctypes
import errno
import fcntl
import os
import random
import re
import resource
import signal
import socket
import stat
import struct
import sys

CALLS_IN_ROUND = 150
PADDING = "up/" * 16  # above the folder in use, so that no chain of ".." leads out of the round
AT_FDCWD, NOFOLLOW, REMOVEDIR, FOLLOW, EMPTY_PATH = -100, 0x100, 0x200, 0x400, 0x1000
OPEN_FLAGS = [os.O_CREAT] * 5 + [os.O_TRUNC] * 2 + [
    os.O_EXCL, os.O_APPEND, os.O_NOFOLLOW, os.O_DIRECTORY, os.O_CLOEXEC, os.O_TMPFILE, os.O_PATH,
    os.O_SYNC, os.O_NOATIME]
MODES = [0o644] * 3 + [0o755] * 4 + [0o777, 0o600, 0o500, 0o300, 0o444, 0, 0o4755, 0o2775, 0o1777]
DEFAULT_ACL = struct.pack("<I" + "HHi" * 3, 2, 1, 7, -1, 4, 7, -1, 32, 5, -1)
OLD = 1_000_000_000  # times that are set lie below it

libc = ctypes.CDLL(None, use_errno=True)
libc.syscall.restype = ctypes.c_long
number_of = ctypes.CDLL("libseccomp.so.2").seccomp_syscall_resolve_name


class Round:
    def __init__(self, top, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.top = top
        self.root = f"{top}/{PADDING}"
        os.umask(0o022)
        for folder in ("a/a", "a/b", "b/a"):
            os.makedirs(self.root + folder)
        os.chdir(self.root)
        for file in ("c", "a/c", "b/d"):
            os.mknod(file, 0o644)
        os.symlink("a", "l")
        os.symlink("c", "a/l")
        self.descriptors = [os.open(path, os.O_RDONLY) for path in (".", "a")]

    def chance(self, one_in):
        return self.random.randrange(one_in) == 0

    def descriptor(self):
        return self.pick([-1, 900]) if self.chance(30) else self.pick(self.descriptors)

    def folder(self):
        usual = [AT_FDCWD, *self.descriptors[:2]]
        return self.descriptor() if self.chance(10) else self.pick(usual)

    def name(self, last=True):
        if self.chance(14):
            return self.pick([".", "..", ".", "..", "", "n" * 255, "n" * 256, "a (deleted)", "é\n"])
        return self.pick("abccddefghll" if last else "aaabbl")

    def text(self):
        depth = self.pick([0] * 5 + [1] * 4 + [2])
        names = "/".join([self.name(self.chance(10)) for _ in range(depth)] + [self.name()])
        if self.chance(10):
            link = self.pick([f"{folder}/{self.descriptor()}" for folder in (
                "/proc/self/fd", "/dev/fd", "/proc/thread-self/fd", "/proc/self/./fd")]
                + ["/proc/self/cwd", "/proc/self/root" + self.root])
            names = self.pick([link, f"{link}/{names}"])
        elif names.startswith("/") or self.chance(8):
            names = self.root + names
        elif self.chance(80):
            names = "./" * self.pick([2040, 2048]) + names
        return (names + "/" * (names != "" and self.chance(16))).encode()

    def path(self):
        return 8 if self.chance(150) else self.text()

    def flags(self, *known):
        return self.pick([0, 0, *known, *known]) | (0x8000000 if self.chance(40) else 0)

    def open_flags(self):
        flags = self.pick([os.O_RDONLY, os.O_WRONLY, os.O_WRONLY, os.O_RDWR, os.O_RDWR])
        for flag in self.random.sample(OPEN_FLAGS, self.random.randrange(4)):
            flags |= flag
        # Before Landlock ABI 3 the guard refuses to truncate by such a call what it cannot judge.
        if flags & os.O_TRUNC and not flags & os.O_ACCMODE and "OLD_LANDLOCK" in os.environ:
            flags |= os.O_RDWR
        return flags | os.O_NONBLOCK

    def how(self):
        flags = self.open_flags()
        mode = self.pick(MODES) if flags & os.O_CREAT or self.chance(20) else 0
        return struct.pack("QQQ", flags, mode, self.pick([0, 0, 1, 2, 4, 8, 16, 9, 24, 1 << 20]))

    def times(self):
        fraction = self.pick([0, 5, 999_999, -1, 1_000_000, (1 << 30) - 2])
        return self.pick([0, 8] + [struct.pack("4q", 7, fraction, self.pick([8, 9]), fraction)] * 6)

    def owner(self):
        return self.pick([-1, os.getuid(), 0]), self.pick([-1, os.getgid(), 0])

    def attribute(self, file, count):
        """A bad argument goes with a good file, as kernels differ in which they check first."""
        good = self.pick([(b"user.a", b"value", 5, self.pick([0, 0, 1, 2])), (b"user.b", b"", 0, 0),
                          (b"trusted.a", b"value", 5, 0),
                          (b"system.posix_acl_default", DEFAULT_ACL, len(DEFAULT_ACL), 0)])
        if self.chance(5):
            bad = self.pick([(b"", b"", 0, 0), (b"user." * 60, b"", 0, 0), (b"user.a", 8, 5, 0),
                             (b"user.a", b"", 1 << 20, 0), (b"user.a", b"", 0, 4)])
            return self.descriptors[0] if isinstance(file, int) else self.top.encode(), *bad[:count]
        return file, *good[:count]

    def choices(self):
        at, path, fd, flags = self.folder, self.path, self.descriptor, self.flags

        def mode():
            return self.pick(MODES)

        def node():
            kinds = [0, stat.S_IFREG, stat.S_IFIFO, stat.S_IFSOCK, stat.S_IFDIR, stat.S_IFLNK]
            return self.pick(kinds) | mode(), 0

        return [
            (8, "openat", lambda: (at(), path(), self.open_flags(), mode())),
            (2, "open", lambda: (path(), self.open_flags(), mode())),
            (4 * ("OLD_LANDLOCK" not in os.environ), "openat2",
             lambda: (at(), path(), self.how(), self.pick([24] * 9 + [8]))),
            (2, "truncate", lambda: (path(), self.pick([0, 3, 100, 1 << 21, -1]))),
            (4, "mkdirat", lambda: (at(), path(), mode())),
            (2, "mkdir", lambda: (path(), mode())),
            (1, "mknodat", lambda: (at(), path(), *node())),
            (1, "mknod", lambda: (path(), *node())),
            (4, "symlinkat", lambda: (path(), at(), path())),
            (2, "symlink", lambda: (path(), path())),
            (3, "linkat", lambda: (at(), path(), at(), path(), flags(FOLLOW))),
            (1, "link", lambda: (path(), path())),
            (3, "unlinkat", lambda: (at(), path(), flags(REMOVEDIR))),
            (2, "unlink", lambda: (path(),)),
            (1, "rmdir", lambda: (path(),)),
            (2, "rename", lambda: (path(), path())),
            (1, "renameat", lambda: (at(), path(), at(), path())),
            (3, "renameat2", lambda: (at(), path(), at(), path(), flags(1, 2, 3))),
            (1, "chmod", lambda: (path(), mode())),
            (1, "fchmod", lambda: (fd(), mode())),
            (1, "fchmodat", lambda: (at(), path(), mode())),
            (1, "chown", lambda: (path(), *self.owner())),
            (1, "lchown", lambda: (path(), *self.owner())),
            (1, "fchown", lambda: (fd(), *self.owner())),
            (1, "fchownat", lambda: (at(), path(), *self.owner(), flags(NOFOLLOW, EMPTY_PATH))),
            (2, "utimensat", lambda: (at(), path(), self.times(), flags(NOFOLLOW, EMPTY_PATH))),
            (1, "utimensat", lambda: (fd(), 0, self.times(), flags(NOFOLLOW))),
            (1, "futimesat", lambda: (at(), 0, self.times())),
            (1, "utime", lambda: (path(), self.times())),
            (1, "utimes", lambda: (path(), self.times())),
            (1, "futimesat", lambda: (at(), path(), self.times())),
            (1, "setxattr", lambda: self.attribute(self.text(), 4)),
            (1, "lsetxattr", lambda: self.attribute(self.text(), 4)),
            (1, "fsetxattr", lambda: self.attribute(fd(), 4)),
            (1, "removexattr", lambda: self.attribute(self.text(), 1)),
            (1, "lremovexattr", lambda: self.attribute(self.text(), 1)),
            (1, "fremovexattr", lambda: self.attribute(fd(), 1)),
            (1, "umask", lambda: (self.pick([0, 0o022, 0o027, 0o077]),)),
            (1, "fchdir", lambda: (self.pick([fd(), self.descriptors[0]]),)),
        ]

    def keep(self, fd):
        """Describes a new descriptor, writes to it, and may use it in later calls."""
        flags = fcntl.fcntl(fd, fcntl.F_GETFL) & ~os.O_NOFOLLOW
        info = os.fstat(fd)
        if flags & os.O_ACCMODE and stat.S_ISREG(info.st_mode):
            os.write(fd, b"%d," % self.random.randrange(99))
        found = f"{fd} {flags:o} {os.get_inheritable(fd)} {info.st_mode:o} {info.st_size}"
        if os.readlink(f"/proc/self/fd/{fd}").startswith(self.root):
            self.descriptors.append(fd)
        else:
            os.close(fd)
        if len(self.descriptors) > 8:
            os.close(self.descriptors.pop(self.random.randrange(2, 9)))
        return found

    def bind(self):
        path = self.text()[:100] if self.chance(3) else self.name().encode()
        if not path or self.root.encode()[:20] in path:
            return
        with socket.socket(socket.AF_UNIX) as one:
            try:
                one.bind(path)
                result = path.startswith(b"/") or one.getsockname()
            except OSError as error:
                result = error.errno
        print("bind", path, result)

    def forget_renamed(self):
        """The guard cannot judge a file that has lost its name and has others."""
        for fd in self.descriptors[2:]:
            if os.readlink(f"/proc/self/fd/{fd}").endswith(" (deleted)") and os.fstat(fd).st_nlink:
                self.descriptors.remove(fd)
                os.close(fd)

    def call(self, choices):
        self.forget_renamed()
        if self.chance(50):
            return self.bind()
        _, name, make = self.random.choices(choices, [choice[0] for choice in choices])[0]
        arguments = make()
        result = libc.syscall(number_of(name.encode()), *(
            ctypes.c_long(one) if isinstance(one, int) else one for one in arguments))
        if result < 0:
            result = errno.errorcode[ctypes.get_errno()]
            # Nobody can add or remove a name in /proc/self/fd, and the errors for that differ.
            names = [one for one in arguments if isinstance(one, bytes)][-1 - ("rename" in name):]
            if re.match("(un)?link|rmdir|rename", name) and re.search(r"fd/-?\d+/?'", str(names)):
                result = "refused"
        elif name.startswith("open"):
            result = self.keep(result)
        shown = str(arguments).replace(self.root, "/ROOT/").replace(self.top, "/TOP")
        print(name, re.sub(r"(..)\1{20,}", r"\1...", shown), result)

    def show(self, path):
        info = os.lstat(path)
        facts = [f"{info.st_mode:o}", info.st_nlink, min(info.st_mtime_ns, OLD * 10**9)]
        if stat.S_ISLNK(info.st_mode):
            facts.append(os.readlink(path).replace(self.root, "/ROOT/")[-99:])
        elif stat.S_ISREG(info.st_mode) or stat.S_ISDIR(info.st_mode):
            os.chmod(path, 0o700)
            facts.append(sorted((name, os.getxattr(path, name)) for name in os.listxattr(path)))
        if stat.S_ISREG(info.st_mode):
            with open(path, "rb") as file:
                facts.append(file.read())
        print(" ", ascii(path[len(self.top):].replace(PADDING, "")), facts)
        for name in sorted(os.listdir(path)) if stat.S_ISDIR(info.st_mode) else []:
            self.show(f"{path}/{name}")

    def play(self):
        choices = [choice for choice in self.choices() if number_of(choice[1].encode()) >= 0]
        for _ in range(CALLS_IN_ROUND):
            self.call(choices)
        self.show(self.top)
        for fd in self.descriptors:
            os.close(fd)


def main():
    folder, seed, rounds = os.path.abspath(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
    os.closerange(3, 1000)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
    signal.signal(signal.SIGXFSZ, lambda *_: print("SIGXFSZ"))
    for number in range(seed, seed + rounds):
        print("round", number)
        Round(f"{folder}/{number}", number).play()


main()
