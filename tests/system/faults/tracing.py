"""Has strace fail or kill a process at each system call in turn, for the sweeps beside this file.

They all take, as root and in the workspace: USER STAGE error|kill [STRIDE]

A stage is a function that runs something with strace's options applied to one process. It is first
run with none, which lists that process's calls, and then once for each of those.
"""

import collections
import contextlib
import os
import pwd
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time

import gauges

PATIENCE = 45
# These have no way to fail. A descriptor is closed whatever close returns.
SURE = re.compile(r"get(e?[ug]id|p?pid|tid|pgrp|rlimit|priority)|exit.*|brk|umask|futex|close"
                  r"|rt_sig.*|arch_prctl|set_(tid_address|robust_list)|rseq|munmap|madvise"
                  r"|restart_syscall|clock_.*|execve|wait(4|id)")
# Nor can those by which the guard lets a caller go on, but strace cannot spare one kind of ioctl
# or ptrace. The guard is then killed instead.
LOST_ANSWER = re.compile("(SECCOMP_IOCTL_NOTIF_SEND|PTRACE_(DETACH|SYSCALL|INTERRUPT)).*INJECTED")

user, stage, how = sys.argv[1:4]
stride = int(sys.argv[4] if len(sys.argv) > 4 else 1) * int(os.environ.get("SWEEP_STRIDE", 1))
account = pwd.getpwnam(user)
home = os.path.dirname(os.getcwd())
environment = {"PATH": os.environ["PATH"], "HOME": home,
               "KEY": "a-real-value", "GITHUB_TOKEN": "real"}
trace = tempfile.NamedTemporaryFile("r", errors="replace")


def spawn(*words, **options):
    with open(f"{home}/input") as stdin:
        return subprocess.Popen(words, env=environment, stdin=stdin, text=True, errors="replace",
                                stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)


def as_user(*words, **options):
    return spawn(*words, user=user, group=account.pw_gid, extra_groups=[], **options)


def start(command):
    return as_user("sbxsh", "-c", command)


def loses_answer():
    """With several threads, strace prints a call's start and its end on separate lines."""
    started = {}
    for thread, text in re.findall(r"^(\d*) *(.*)", read(trace.name), re.M):
        started[thread] = started.get(thread, "") + text if text.startswith("<...") else text
        if LOST_ANSWER.search(started[thread]):
            return True
    return False


def resume(pid):
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, signal.SIGCONT)


def resume_stopped():
    """A stop of attached_at_birth takes effect when its process next runs, which may be late."""
    for pids in gauges.processes().values():
        for pid in pids:
            if "State:\tT" in read(f"/proc/{pid}/status"):
                resume(pid)


def finish(command):
    """The status, which is None for a hang, then stdout and stderr."""
    for _ in range(PATIENCE * 5):
        with contextlib.suppress(subprocess.TimeoutExpired):
            said, errors = command.communicate(timeout=0.2)
            return command.returncode, said, errors
        resume_stopped()
        guard = named("sbxsh-guard")
        if guard and "TracerPid:\t0" not in read(f"/proc/{guard}/status") and loses_answer():
            with contextlib.suppress(ProcessLookupError):
                os.kill(guard, signal.SIGKILL)
    command.kill()
    return None, "", ""


def succeed(command):
    outcome = finish(command)
    assert outcome[0] == 0, outcome
    return outcome[1]


def hold():
    succeed(start("sleep 1000 </dev/null &>/dev/null &"))


def wait_for(condition):
    limit = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < limit, "waited in vain"
        time.sleep(0.002)
    return found


def read(path):
    with contextlib.suppress(OSError), open(path, errors="replace") as file:
        return file.read()
    return ""


def named(pattern):
    """The oldest that lives."""
    return min((pids[0] for name, pids in gauges.processes().items()
                if re.fullmatch(pattern, name)), default=None)


def end_sessions():
    finish(spawn("sbxctl", "kill", "--user", user))
    wait_for(lambda: resume_stopped() or not named("sbxsh.*|sbxproxy.*"))


def strace(options):
    return ["strace", "-qq", "-o", trace.name, *options]


def await_tracer(tracer, pid, every_thread):
    wait_for(lambda: tracer.poll() is not None or all(
        f"TracerPid:\t{tracer.pid}\n" in read(f"/proc/{pid}/task/{task}/status")
        for task in (os.listdir(f"/proc/{pid}/task") if every_thread else [pid])))


def dismiss(tracer):
    tracer.kill()  # asked to end, it could wait for ever to let go of a dying pid 1
    tracer.wait()


@contextlib.contextmanager
def attached(pid, options):
    tracer = subprocess.Popen([*strace(options), "-p", str(pid)], stderr=subprocess.DEVNULL)
    await_tracer(tracer, pid, "-f" in options)
    try:
        yield
    finally:
        dismiss(tracer)


def has_taken_name(pid, name):
    # Init bears the guard's name while it forks that.
    is_init = name == "sbxsh-guard" and re.search(r"NSpid:.*\t1\n", read(f"/proc/{pid}/status"))
    return read(f"/proc/{pid}/comm") == f"{name}\n" and not is_init


@contextlib.contextmanager
def attached_at_birth(ancestor, begin, name, options):
    """Calls `begin`, and traces only that descendant, from the moment at which it takes its name.

    strace counts calls for each process, so a parent's failure would hide its child's. A first
    strace therefore only stops each process at each prctl, until one has the name.
    """
    words = ["strace", "-qqf", "-o", "/dev/stdout", "-e", "trace=prctl",
             "-e", "inject=prctl:signal=STOP", "-p", str(ancestor)]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as finder:
        await_tracer(finder, ancestor, True)
        limit = threading.Timer(PATIENCE, finder.kill)
        limit.start()
        begin()
        for pid in (int(line.split()[0]) for line in finder.stdout if "stopped by SIGSTOP" in line):
            if has_taken_name(pid, name):
                break
            resume(pid)
        else:
            raise AssertionError(f"no {name} has started")
        limit.cancel()
        dismiss(finder)
    with attached(pid, options):
        resume(pid)
        resume_stopped()
        yield


def calls():
    counts = collections.Counter(re.findall(r"^(\d* *)(\w+)\(", read(trace.name), re.M))
    most = collections.Counter()
    for (_, name), count in counts.items():
        most[name] = max(most[name], count)
    return [(name, number) for name in sorted(most) if not SURE.fullmatch(name)
            for number in range(1, most[name] + 1)]


def is_silenced():
    """Each process has a call of that number, and the one that failed may have been the message."""
    return re.search(r"write\([12]<.*INJECTED", read(trace.name))


def sweep(attempt):
    """`attempt` runs the stage with the options, and returns its outcome and a list of faults."""
    assert os.path.isdir("/run/test-host"), "this kills by name, so use tests/host/run"
    outcome, faults = attempt([])
    assert outcome[0] == 0 and not faults, (outcome, faults)
    every = calls()
    cases = every[int(os.environ.get("SWEEP_OFFSET", 0)) % stride::stride]
    effect = "error=ENOMEM" if how == "error" else "signal=KILL"
    failed = stopped = struck = 0
    for name, number in cases:
        injection = f"inject={name}:{effect}:when={number}"
        outcome, faults = attempt(["-y", "-e", f"trace={name}", "-e", injection])
        stopped += outcome[0] != 0
        struck += bool(re.search(r"INJECTED|killed by SIGKILL|= \?", read(trace.name)))
        if faults:
            failed += 1
            print(f"{name} {number}: {'; '.join(faults)}", outcome[2], sep="\n")
            blows = re.findall(r".*INJECTED.*|.*= \?$", read(trace.name), re.M)
            print(*blows[:3], sep="\n", flush=True)
    print(f"{stage}, {how}: {len(cases)} of {len(every)} calls, {struck} reached,",
          f"{stopped} stopped the command, {failed} faults")
    assert struck, "strace has injected nothing"
    sys.exit(failed > 0)
