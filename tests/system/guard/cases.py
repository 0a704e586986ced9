"""usage: cases.py CASE [ARGUMENT...]: prints what some file calls do."""

import array
import ctypes
import errno
import fcntl
import os
import resource
import signal
import socket
import struct
import subprocess
import sys
import threading
import time

libc = ctypes.CDLL(None, use_errno=True)
CREATE = os.O_WRONLY | os.O_CREAT
CLONE_FS, PR_SET_DUMPABLE, PR_SET_NO_NEW_PRIVS = 0x200, 4, 38
F_SETDELEG = 1040
NEW_LISTENER, RESTART_BEFORE_RECV = 1 << 3, 1 << 6


def outcome(call, *arguments, **named):
    try:
        result = call(*arguments, **named)
    except OSError as error:
        return errno.errorcode[error.errno]
    return errno.errorcode[ctypes.get_errno()] if result == -1 else "ok"


def touch(path, **named):
    os.close(os.open(path, CREATE, 0o666, **named))


def in_threads(*tasks):
    threads = [threading.Thread(target=task) for task in tasks]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def full_table():
    with open("old", "w") as file:
        file.write("text")
    resource.setrlimit(resource.RLIMIT_NOFILE, (16, 16))
    while outcome(os.dup, 1) == "ok":
        continue
    print(outcome(os.open, "new", CREATE | os.O_EXCL), outcome(os.open, "other", CREATE),
          outcome(os.open, "old", CREATE | os.O_TRUNC))
    os.close(9)
    print(os.listdir(), os.stat("old").st_size, os.open("new", CREATE | os.O_EXCL))


def run_at_once():
    """A program that is still open for writing would fail with ETXTBSY."""
    with open("/bin/true", "rb") as file:
        program = file.read()
    for number in range(150):
        fd = os.open(f"{number}", CREATE | os.O_EXCL, [0o755, 0o644][number % 2])
        os.write(fd, program)
        os.fchmod(fd, 0o755)
        os.close(fd)
        os.waitpid(os.posix_spawn(f"./{number}", ["true"], {}), 0)
    print("ran")


def lock_at_once():
    """Counts what came of taking a new file just after its maker locked and closed it."""
    def flock(fd):
        return outcome(fcntl.flock, fd, fcntl.LOCK_EX | fcntl.LOCK_NB)

    def lock(kind):
        whole = struct.pack("hhqqi4x", kind, 0, 0, 0, 0)
        return lambda fd: outcome(fcntl.fcntl, fd, fcntl.F_OFD_SETLK, whole)

    def take_lease(fd):
        return outcome(fcntl.fcntl, fd, fcntl.F_SETLEASE, fcntl.F_RDLCK)

    results = []
    for steps in [(flock, flock), (lock(fcntl.F_WRLCK), lock(fcntl.F_RDLCK)),
                  (lambda _: "ok", take_lease)] * 100:
        for step, flags in zip(steps, (CREATE, os.O_RDONLY)):
            fd = os.open("file", flags, 0o644)
            results.append(step(fd))
            os.close(fd)
        os.unlink("file")
    print(results.count("ok"))


def fifo():
    os.mkfifo("pipe")
    print(outcome(os.open, "pipe", os.O_WRONLY | os.O_NONBLOCK))
    signal.signal(signal.SIGALRM, lambda *_: None)
    signal.setitimer(signal.ITIMER_REAL, 0.1, 0.1)
    print(outcome(libc.open, b"pipe", os.O_WRONLY))
    signal.setitimer(signal.ITIMER_REAL, 0)
    # While writers wait, other calls are answered, renames among them.
    writers = [subprocess.Popen(["sh", "-c", "echo written >pipe"]) for _ in range(8)]
    for _ in range(200):
        touch("one")
        os.rename("one", "other")
    reader = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    print([writer.wait() for writer in writers], len(os.read(reader, 99)), os.read(reader, 99))


def lease():
    """The holder of a lease saves its own work before it lets a writer in."""
    def save(*_):
        touch("draft")
        os.rename("draft", "saved")
        fcntl.fcntl(held, fcntl.F_SETLEASE, fcntl.F_UNLCK)

    os.mknod("leased")
    held = os.open("leased", os.O_RDONLY)
    signal.signal(signal.SIGIO, save)
    signal.siginterrupt(signal.SIGIO, False)
    began = time.monotonic()
    for writer in "os.get_blocking(os.open('leased', os.O_WRONLY))", "os.truncate('leased', 3)":
        fcntl.fcntl(held, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        child = subprocess.Popen([sys.executable, "-c", f"import os; print({writer})"])
        while child.poll() is None:
            time.sleep(0.01)
    signal.signal(signal.SIGIO, signal.SIG_IGN)
    signal.signal(signal.SIGALRM, lambda *_: None)
    fcntl.fcntl(held, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    print(outcome(os.open, "leased", os.O_WRONLY | os.O_NONBLOCK))
    signal.setitimer(signal.ITIMER_REAL, 0.1, 0.1)
    print(outcome(libc.open, b"leased", os.O_WRONLY), outcome(os.truncate, "leased", 0))
    signal.setitimer(signal.ITIMER_REAL, 0)
    # The kernel would take the lease away after 45 seconds.
    print(os.stat("leased").st_size, time.monotonic() - began < 40)


def delegation():
    folder = os.open(".", os.O_RDONLY)
    print(outcome(fcntl.fcntl, folder, F_SETDELEG, struct.pack("Ihh", 0, fcntl.F_RDLCK, 0)))


def storm():
    """No call fails, as it would if it were made twice. Before Linux 7.4 that takes SA_RESTART."""
    seccomp = {"x86_64": 317, "aarch64": 277}[os.uname().machine]
    restarts = outcome(libc.syscall, seccomp, 1, NEW_LISTENER | RESTART_BEFORE_RECV, 0) == "EFAULT"
    signal.signal(signal.SIGALRM, lambda *_: None)
    signal.siginterrupt(signal.SIGALRM, restarts)
    signal.setitimer(signal.ITIMER_REAL, 0.0002, 0.0002)
    for _ in range(1000):
        os.mkdir("folder")
        os.close(os.open("folder/new", CREATE | os.O_EXCL, 0o644))
        os.rename("folder/new", "moved")
        os.unlink("moved")
        os.rmdir("folder")
    signal.setitimer(signal.ITIMER_REAL, 0)
    print(os.listdir(), os.open(".", os.O_RDONLY))


def connect_in_storm():
    """The handler has no SA_RESTART, and a connect that does not wait cannot be interrupted."""
    signal.signal(signal.SIGALRM, lambda *_: None)
    signal.setitimer(signal.ITIMER_REAL, 0.0002, 0.0002)
    with socket.socket(type=socket.SOCK_DGRAM) as client:
        address = struct.pack("H", socket.AF_INET) + struct.pack("!H4B8x", 9, 127, 0, 0, 1)
        print({outcome(libc.connect, client.fileno(), address, 16) for _ in range(10_000)})
    signal.setitimer(signal.ITIMER_REAL, 0)


def sleepers():
    """Far more writers wait than the guard has threads at first."""
    def write():
        os.write(os.open("pipe", os.O_WRONLY), b"x")

    os.mkfifo("pipe")
    writers = [threading.Thread(target=write) for _ in range(100)]
    for writer in writers:
        writer.start()
    for number in range(100):
        os.mkdir(f"{number}")
    reader = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    for writer in writers:
        writer.join()
    print(len(os.read(reader, 999)))


def undumpable():
    libc.prctl(PR_SET_DUMPABLE, 0, 0, 0, 0)
    os.umask(0o027)
    os.mkdir("folder")
    folder = os.open("folder", os.O_PATH)
    touch("one", dir_fd=folder)
    touch(f"/dev/fd/{folder}/two")
    touch("/proc/self/cwd/folder/three")
    print(sorted(os.listdir("folder")), oct(os.stat("folder/two").st_mode))


def threads():
    """Each has a current folder and a umask of its own, and all write at once."""
    def work(mask):
        libc.unshare(CLONE_FS)
        os.mkdir(f"{mask:o}")
        os.chdir(f"{mask:o}")
        os.umask(mask)
        for number in range(300):
            touch("new")
            os.rename("new", f"{number}")

    in_threads(*(lambda mask=mask: work(mask) for mask in (0, 0o002, 0o022, 0o027, 0o077)))
    for folder in sorted(os.listdir()):
        modes = [oct(entry.stat().st_mode) for entry in os.scandir(folder)]
        print(folder, len(modes), set(modes))


def deep():
    """Far past PATH_MAX."""
    for _ in range(50):
        os.mkdir("x" * 200)
        os.chdir("x" * 200)
    fd = os.open("file", CREATE)
    print(outcome(os.fchmod, fd, 0o600), outcome(os.chmod, "file", 0o640),
          outcome(os.chmod, ".", 0o750), outcome(os.rename, "file", "../moved"), os.listdir())


def endless():
    """Each rename puts all folders so far below ten new ones."""
    name = "x" * 250
    chain = f"{name}/" * 10
    os.mkdir("top")
    for _ in range(200):
        os.makedirs(f"new/{chain}")
        os.rename("top", f"new/{chain}top")
        os.rename("new", "top")
    for levels in 20, 180:
        for _ in range(levels):
            os.chdir(f"top/{chain}")
        print(outcome(os.mkdir, "folder"))


def nameless():
    fd = os.open(".", os.O_TMPFILE | os.O_RDWR, 0o666)
    os.write(fd, b"text")
    print(outcome(libc.linkat, -100, b"/proc/self/fd/%d" % fd, -100, b"named", 0x400))
    memory = os.memfd_create("memory")
    print(outcome(touch, f"/proc/self/fd/{memory}"), outcome(os.truncate, f"/dev/fd/{memory}", 9))
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=memory) as child:
        print(*(outcome(touch, f"/proc/{child.pid}/{link}") for link in ("fd/1", "cwd/by")))
    print(sorted((entry.name, entry.stat().st_size) for entry in os.scandir()))


def other_ids():
    user, group = os.getuid(), os.getgid()
    print(outcome(os.setuid, 0), outcome(os.setregid, -1, 0), outcome(os.setresuid, user, -1, 1),
          outcome(os.setresuid, user, -1, user), outcome(os.setgid, group))


def pack_acl(entries):
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)


def give_acl(path, kind, *users):
    """Each user is ID:RIGHTS. The group 4242 gets all, and everyone else may read."""
    named = [(2, int(rights), int(user)) for user, rights in (each.split(":") for each in users)]
    entries = [(1, 7, -1), *named, (4, 5, -1), (8, 7, 4242), (16, 7, -1), (32, 4, -1)]
    print(outcome(os.setxattr, path, f"system.posix_acl_{kind}", pack_acl(entries)))


def misplaced_acl():
    os.mkdir("folder")
    entries = [(1, 7, -1), (2, 7, 4000), (4, 5, -1), (16, 7, -1), (32, 4, -1)]
    misplaced = [(8, 7, -1), (1, 0, -1), *entries[1:]]
    print(*(outcome(os.setxattr, "folder", "system.posix_acl_access", pack_acl(each))
            for each in (entries, misplaced)), oct(os.stat("folder").st_mode & 0o777))


def acl_on_cue():
    for path, cue in ("early", False), ("late", True), ("early", False):
        while os.path.exists("go") != cue:
            time.sleep(0.02)
        give_acl(path, "access", "4000:4")
        sys.stdout.flush()


def show_acls(*paths):
    for path in paths:
        for name in sorted(os.listxattr(path)):
            print(path, name, *struct.iter_unpack("<HHi", os.getxattr(path, name)[4:]))


def restrict(*folders):
    """Landlock then lets regular files be made and written only in these."""
    rights = 1 << 1 | 1 << 8
    ruleset = libc.syscall(444, struct.pack("Q", rights), ctypes.c_size_t(8), 0)
    for folder in folders:
        rule = struct.pack("=Qi", rights, os.open(folder, os.O_PATH))
        assert libc.syscall(445, ruleset, 1, rule, 0) == 0
    assert libc.prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 and libc.syscall(446, ruleset, 0) == 0


def own_landlock():
    def try_all():
        print(*(outcome(touch, f"{folder}/{os.getpid()}") for folder in "abc"), flush=True)

    def in_child(*layers):
        if os.fork():
            return os.wait()
        for folders in layers:
            restrict(*folders)
        try_all()
        print(outcome(touch, f"/proc/{os.getppid()}/fd/{memory}"), flush=True)
        script = "ulimit -x 9; for f in a b c; do : >$f/child && echo $f; done"
        subprocess.run(["bash", "-c", script], stderr=subprocess.PIPE)
        os._exit(0)

    memory = os.memfd_create("memory")
    for folder in "abc":
        os.mkdir(folder)
    for layers in ["ab"], ["ab", "bc"], ["c"], [], *[["a"]] * 12:
        in_child(*layers)
    try_all()


def many_landlocks():
    """One after the other, as in a loop that runs xz."""
    failures = 0
    for _ in range(700):
        if not os.fork():
            restrict()
            os._exit(0)
        failures += os.wait()[1] != 0
    print(failures)


def attributes(path):
    """Each way to change a file but for writing it."""
    fd = os.open(path, os.O_RDONLY)
    flags = array.array("i", [0])
    has_flags = outcome(fcntl.ioctl, fd, 0x80086601, flags) == "ok"
    flags[0] |= 0x40  # chattr +d
    results = []
    for file in path, fd, f"/dev/fd/{fd}":
        results += [outcome(os.chmod, file, 0o777), outcome(os.chown, file, -1, os.getgid()),
                    outcome(os.utime, file, (1, 1)), outcome(os.utime, file),
                    outcome(os.setxattr, file, "user.name", b"value"),
                    outcome(os.removexattr, file, "user.name")]
    results += [outcome(fcntl.ioctl, fd, 0x40086602, flags)] * has_flags
    results += [outcome(os.truncate, path, 0), outcome(os.link, path, f"{path}.link"),
                outcome(os.open, f"/proc/self/fd/{fd}", os.O_WRONLY),
                outcome(os.open, path, os.O_RDONLY | os.O_TRUNC)]
    print(results.count("ok"), "of", len(results))


def lend(path, folder):
    """Passes a descriptor of `folder`, for reading, to whoever calls."""
    with socket.create_server(path, family=socket.AF_UNIX) as server:
        print("ready", flush=True)
        while True:
            socket.send_fds(server.accept()[0], [b"x"], [os.open(folder, os.O_RDONLY)])


def borrowed(path):
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(path)
        return socket.recv_fds(client, 1, 1)[1][0]


def alter_borrowed(path):
    folder = borrowed(path)
    print(outcome(os.fchmod, folder, 0o777), outcome(os.chmod, ".", 0o777, dir_fd=folder),
          outcome(os.chmod, f"/dev/fd/{folder}", 0o777), outcome(os.utime, folder, (1, 1)))


def borrow(path):
    folder = borrowed(path)
    print(outcome(touch, "new", dir_fd=folder), outcome(touch, "old", dir_fd=folder),
          outcome(os.mkdir, f"/dev/fd/{folder}/folder"),
          outcome(os.open, ".", os.O_TMPFILE | os.O_RDWR, dir_fd=folder),
          outcome(os.unlink, "old", dir_fd=folder))


globals()[sys.argv[1]](*sys.argv[2:])
