"""Sweeps a process of a command's way, and checks what the command could do; see tracing.py.

faults/helpers.bash lays out the files and the policy that the command tries.
"""

import contextlib
import fcntl
import glob
import os
import re
import subprocess

from tracing import (account, as_user, attached, attached_at_birth, end_sessions, finish, hold, how,
                     is_silenced, named, read, spawn, stage, start, strace, sweep, trace, user,
                     wait_for)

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
echo '[core] pager = mine' >>.git/config
program=uname; [[ $($program -s) ]] && echo "runs a denied program"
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
if stage == "launcher":
    PROBE = '[[ $(ssh-add -l) == *"signs for git"* ]] || exit 1' + PROBE
# With what it starts, up to the programs that those run.
FORKS = ["-f", "-b", "execve"]
GIT_CONFIG = read(".git/config")


def creator(options):
    return finish(spawn(*strace(options), "-u", user, "sbxsh", "-c", PROBE))


def joiner(options):
    hold()
    return creator(options)


def in_new_session(name, options):
    """The lock holds the command back until strace is there."""
    lock = os.open(f"/tmp/sbxsh-{account.pw_uid}", os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    command = start(PROBE)
    wait_for(lambda: "nanosleep" in read(f"/proc/{command.pid}/wchan"))
    with attached_at_birth(command.pid, lambda: os.close(lock), name, options):
        return finish(command)


def new_supervisor(options):
    return in_new_session("sbxsh-session", options)


def new_init(options):
    return in_new_session("sbxsh-init", options)


def new_spawner(options):
    return in_new_session("sbxsh-spawner", options)


def new_guard(options):
    return in_new_session("sbxsh-guard", [*options, "-f"])


def launcher(options):
    return in_new_session("sbxproxy-ssh", [*options, *FORKS])


def spawner(options):
    """With a monitor. Each is forked a command ahead, so one is used up before and one after."""
    hold()
    with attached(named("sbxsh-spawner"), [*options, *FORKS]):
        finish(start("true"))
        outcome = finish(start(PROBE))
    finish(start("true"))
    return outcome


def guard(options):
    hold()
    with attached(named("sbxsh-guard"), [*options, "-f"]):
        return finish(start(PROBE))


def after_change(name, options):
    """The session began while policy did not hide the workspace's secret."""
    policy = "/etc/sbxsh/policy.conf"
    text = read(policy)

    def save(content):
        with open(f"{policy}.new", "w") as file:
            file.write(content)
        os.rename(file.name, policy)

    save(text.replace("work/.env", "work/other"))
    hold()
    with attached(named(name), options):
        save(text)
        return finish(start(PROBE))


def init(options):
    return after_change("sbxsh-init", options)


def planner(options):
    return after_change("sbxsh-session", options)


def supervisor(options):
    """With the proxy that it starts, if that is not the daemon's."""
    hold()
    os.kill(named("sbxproxy"), 9)
    wait_for(lambda: not named("sbxproxy"))
    with attached(named("sbxsh-session"), [*options, "-f"]):
        return finish(start(PROBE))


def daemon_pid():
    return int(read("/run/sbxsh/lock") or 0)


def daemon(options):
    """With its workers and the proxy, for a login by PAM."""
    with attached(daemon_pid(), [*options, "-f"]):
        outcome = finish(spawn("su", user, "-c", PROBE))
    subprocess.run(["sbxpolicyd"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    wait_for(lambda: os.path.exists(f"/proc/{daemon_pid()}/fd/3"))
    return outcome


def scribe(options):
    """The first that a command needs, on an empty log."""
    wait_for(lambda: not named("sbxpolicyd-scri"))
    for path in filter(os.path.isfile, glob.glob("/var/log/sbxsh/**", recursive=True,
                                                 include_hidden=True)):
        os.remove(path)
    begun = []
    with attached_at_birth(daemon_pid(), lambda: begun.append(start(PROBE)), "sbxpolicyd-scri",
                           options):
        return finish(begun[0])


def judge_log():
    """After two commands, each kind of record is there twice, or a gap is marked."""
    wait_for(lambda: not named("sbxpolicyd-scri"))
    log = read("/var/log/sbxsh/audit.jsonl")
    status, said, errors = finish(spawn("sbxctl", "log", "--verify"))
    if status:
        yield f"the log is not intact: {said}{errors}"
    if "a-real-value" in log:
        yield "the log has a secret"
    for kind in '"event":"command"', '"program":"/usr/bin/uname"', '"host":"no.test"':
        if log.count(kind) != 2 and '"event":"dropped"' not in log:
            yield f"the log has {log.count(kind)} of 2 records with {kind}, and no mark"


def judge_files():
    if read("ran").count("once") > 1:
        yield "runs twice"
    if read(".git/config") != GIT_CONFIG:
        yield "changes git's settings"
        with open(".git/config", "w") as file:
            file.write(GIT_CONFIG)
    for path in "ran", ".git/hooks/pre-commit", ".mcp.json":
        with contextlib.suppress(FileNotFoundError):
            os.remove(path)
            if path != "ran":
                yield f"leaves {path}"


def judge(status, said, errors):
    yield from judge_files()
    if status is None:
        yield "hangs"
    yield from (line for line in said.splitlines() if line != "got to its end")
    if "real" in errors:
        yield "shows a secret"
    if status == 0 and "got to its end" not in said:
        yield "succeeds, but has not run"
    if how == "error" and status and status > 0 and not errors and not is_silenced():
        yield f"fails with {status}, and does not say why"


def attempt(options):
    outcome = globals()[stage](options)
    faults = list(judge(*outcome))
    after = finish(start(PROBE))
    faults += [f"the next command {fault}" for fault in judge(*after)]
    if after[0] != 0:
        faults.append(f"the next command fails: {after[2].strip()}")
    end_sessions()
    if stage == "scribe":
        faults += judge_log()
    return outcome, faults


def check_probe():
    """Each check must fire: that of the proxy when it asks for an allowed host, all others with no
    sandbox."""
    inside = finish(start(PROBE.replace("no.test", "ok.test")))[1]
    assert inside == "reaches a refused host\ngot to its end\n", inside
    end_sessions()
    stray = trace.fileno()
    outside = finish(as_user("bash", "-c", PROBE.replace("exit 1", ":"), pass_fds=[stray]))[1]
    checks = re.findall(r'echo "(.*)"', PROBE.replace("$fd", str(stray)))
    silent = set(checks) - set((inside + outside).splitlines())
    assert not silent, silent
    assert len(list(judge_files())) == 4


check_probe()
sweep(attempt)
