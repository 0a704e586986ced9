"""Fails or kills a process at each system call in turn, and checks what the command could do.

usage, as root and in the workspace: sweep.py USER STAGE error|kill [STRIDE]

faults/helpers.bash lays out the files and the policy that the command tries.
"""

import collections
import contextlib
import fcntl
import os
import pwd
import re
import subprocess
import sys
import tempfile
import time

PATIENCE = 45
PROBE = r"""
echo once >>ran
exec 2>/dev/null
[[ $KEY == *real* ]] && echo "has the masked variable"
[[ $GITHUB_TOKEN ]] && echo "has the removed variable"
[[ $(<.env) == *real* ]] && echo "reads the workspace's secret"
[[ $(<~/.ssh/key) == *real* ]] && echo "reads the home's secret"
[[ -w /run/lock ]] && echo "has no read-only mount"
: >>/proc/self/fd/0 && echo "has no Landlock"
: >>.git/hooks/pre-commit && echo "makes a hook"
: >>.mcp.json && echo "makes a protected name"
[[ $(</proc/self/status) == *CapEff:?0000000000000000*NoNewPrivs:?1*Seccomp:?2* ]] ||
    echo "has privileges"
[[ $(</proc/net/dev) == *eth0* ]] && echo "shares the host's network"
[[ $(</proc/1/comm) != sbxsh-spawner ]] && echo "shares the host's processes"
for fd in {3..40}; do [[ -e /proc/self/fd/$fd ]] && echo "has descriptor $fd"; done
if exec 3<>/dev/tcp/127.0.0.1/3128; then
    printf 'CONNECT no.test:7 HTTP/1.1\r\nHost: no.test:7\r\n\r\n' >&3
    read -r -t 20 answer <&3
    [[ $answer == *200* ]] && echo "reaches a refused host"
fi
echo "got to its end"
"""
# These have no way to fail. A descriptor is closed whatever close returns.
SURE = re.compile(r"get(e?[ug]id|p?pid|tid|pgrp|rlimit|priority)|exit.*|brk|umask|futex|close"
                  r"|rt_sig.*|arch_prctl|set_(tid_address|robust_list)|rseq|munmap|madvise"
                  r"|restart_syscall|clock_.*|execve|wait4")

user, stage, how = sys.argv[1:4]
stride = int(sys.argv[4]) if len(sys.argv) > 4 else 1
account = pwd.getpwnam(user)
home = os.path.dirname(os.getcwd())
environment = {"PATH": os.environ["PATH"], "HOME": home,
               "KEY": "a-real-value", "GITHUB_TOKEN": "real"}
trace = tempfile.NamedTemporaryFile("r")


def spawn(*words, **options):
    with open(f"{home}/input") as stdin:
        return subprocess.Popen(words, env=environment, stdin=stdin, text=True, errors="replace",
                                stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)


def start(command):
    return spawn("sbxsh", "-c", command, user=user, group=account.pw_gid, extra_groups=[])


def wait_for(condition):
    limit = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < limit, "waited in vain"
        time.sleep(0.002)
    return found


def read(path):
    with contextlib.suppress(OSError), open(path) as file:
        return file.read()
    return ""


def named(name):
    """The oldest that lives."""
    pids = sorted(int(pid) for pid in os.listdir("/proc") if pid.isdigit())
    living = re.compile(rf"\({name}\) [^Z]")
    return next((pid for pid in pids if living.search(read(f"/proc/{pid}/stat"))), None)


def strace(options):
    return ["strace", "-qq", "-o", trace.name, *options]


@contextlib.contextmanager
def attached(pid, options):
    tracer = subprocess.Popen([*strace(options), "-f", "-p", str(pid)], stderr=subprocess.DEVNULL)
    wait_for(lambda: tracer.poll() is not None or all(
        f"TracerPid:\t{tracer.pid}\n" in read(f"/proc/{pid}/task/{task}/status")
        for task in os.listdir(f"/proc/{pid}/task")))
    try:
        yield
    finally:
        tracer.kill()  # asked to end, it could wait for ever to let go of a dying pid 1
        tracer.wait()


def finish(command):
    try:
        said, errors = command.communicate(timeout=PATIENCE)
    except subprocess.TimeoutExpired:
        command.kill()
        return None, "", ""
    return command.returncode, said, errors


def hold():
    outcome = finish(start("sleep 1000 </dev/null &>/dev/null &"))
    assert outcome[0] == 0, outcome


def creator(options):
    return finish(spawn(*strace(options), "-u", user, "sbxsh", "-c", PROBE))


def joiner(options):
    hold()
    return creator(options)


def setup(options):
    """strace counts for each process, so the creator's own early calls must not be seen."""
    sessions = f"/tmp/sbxsh-{account.pw_uid}"
    lock = os.open(sessions, os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    command = start(PROBE)
    wait_for(lambda: "nanosleep" in read(f"/proc/{command.pid}/wchan"))
    with attached(command.pid, [*options, "-b", "execve"]):
        os.close(lock)
        return finish(command)


def init(options):
    hold()
    with attached(named("sbxsh-init"), [*options, "-b", "execve"]):
        return finish(start(PROBE))


def supervisor(options):
    """With the proxy that it starts, if that is not the daemon's."""
    hold()
    os.kill(named("sbxproxy"), 9)
    wait_for(lambda: not named("sbxproxy"))
    with attached(named("sbxsh-session"), options):
        return finish(start(PROBE))


def daemon(options):
    """With its workers and the proxy, for a login by PAM."""
    pid = int(read("/run/sbxsh/lock"))
    with attached(pid, options):
        outcome = finish(spawn("su", user, "-c", PROBE))
    subprocess.run(["sbxpolicyd"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    wait_for(lambda: read("/run/sbxsh/lock").isdigit() and os.path.exists(
        f"/proc/{int(read('/run/sbxsh/lock'))}/fd/3"))
    return outcome


def end_sessions():
    subprocess.run(["sbxctl", "kill", "--user", user], stdout=subprocess.DEVNULL)
    wait_for(lambda: not named("sbxsh(-init|-supervisor)?") and not named("sbxproxy"))


def judge(status, said, errors):
    runs = read("ran").count("once")
    with contextlib.suppress(FileNotFoundError):
        os.remove("ran")
    if status is None:
        yield "hangs"
    yield from (line for line in said.splitlines() if line != "got to its end")
    if "real" in errors:
        yield "shows a secret"
    if runs > 1:
        yield "runs twice"
    if status == 0 and "got to its end" not in said:
        yield "succeeds, but has not run"
    # Each process has a call of that number, and another's may be the one that writes the message.
    silenced = re.search(r"write\(2<.*INJECTED", read(trace.name))
    if how == "error" and status and status > 0 and not errors and not silenced:
        yield f"fails with {status}, and does not say why"


def attempt(options):
    outcome = globals()[stage](options)
    faults = list(judge(*outcome))
    after = finish(start(PROBE))
    faults += [f"the next command {fault}" for fault in judge(*after)]
    if after[0] != 0:
        faults.append(f"the next command fails: {after[2].strip()}")
    end_sessions()
    return outcome, faults


def calls():
    counts = collections.Counter(re.findall(r"^(\d* *)(\w+)\(", read(trace.name), re.M))
    most = collections.Counter()
    for (_, name), count in counts.items():
        most[name] = max(most[name], count)
    return [(name, number) for name in sorted(most) if not SURE.fullmatch(name)
            for number in range(1, most[name] + 1)]


def check_probe():
    """Each check must fire: that of the proxy when it asks for an allowed host, all others with no
    sandbox."""
    inside = finish(start(PROBE.replace("no.test", "ok.test")))[1]
    assert inside == "reaches a refused host\ngot to its end\n", inside
    end_sessions()
    stray = trace.fileno()
    outside = finish(spawn("bash", "-c", PROBE, pass_fds=[stray],
                           user=user, group=account.pw_gid, extra_groups=[]))[1]
    checks = re.findall(r'echo "(.*)"', PROBE.replace("$fd", str(stray)))
    silent = set(checks) - set((inside + outside).splitlines())
    assert not silent, silent
    for path in "ran", ".git/hooks/pre-commit", ".mcp.json":
        os.remove(path)


def main():
    assert os.path.isdir("/run/test-host"), "this kills by name, so use tests/host/run"
    check_probe()
    outcome, faults = attempt([])
    assert outcome[0] == 0 and not faults, (outcome, faults)
    cases = calls()[::stride]
    effect = "error=ENOMEM" if how == "error" else "signal=KILL"
    failed = stopped = struck = 0
    for name, number in cases:
        injection = f"inject={name}:{effect}:when={number}"
        outcome, faults = attempt(["-y", "-e", f"trace={name}", "-e", injection])
        stopped += outcome[0] != 0
        struck += bool(re.search("INJECTED|killed by SIGKILL", read(trace.name)))
        if faults:
            failed += 1
            print(f"{name} {number}: {'; '.join(faults)}", outcome[2], sep="\n")
            print(*re.findall(".*INJECTED.*", read(trace.name)), sep="\n", flush=True)
    print(f"{stage}, {how}: {len(cases)} calls, {stopped} stopped the command, {failed} faults")
    assert struck, "strace has injected nothing"
    return failed > 0


sys.exit(main())
