"""The start of a command that does nothing."""

import sys

import host
import sandboxes
import timing
from sandboxes import BARE, MASKING, SBXSH, sbxsh
from timing import Case

ROUNDS = 10
LONG_COMMAND = "true #" + "0" * 120_000
MANY_HOSTS = [f"host-{number}.example" for number in range(10_000)]


def start(name, sandbox, folder, command="true", **options):
    return Case(name, [*sandbox, command], folder,
                **{"rounds": ROUNDS, "runs": 10, "warm_up": 2, **options})


def new(name, sandbox, folder, **options):
    return start(f"{name}, new session", sandbox, folder, prepare=timing.NEW_SESSION,
                 **{"runs": 5, "warm_up": 1, **options})


def running(name, sandbox, folder, **options):
    """The runs that warm up found the session."""
    return start(f"{name}, running session", sandbox, folder, **options)


def pair(name, sandbox, folder, baselines, targets=(None, None), **options):
    return [kind(name, sandbox, folder, baseline=baseline, target=target, **options)
            for kind, baseline, target in zip((new, running), baselines, targets)]


def paused(name, sandbox, folder, **options):
    """At an agent's pace. A processor that has rested starts anything more slowly."""
    return start(f"{name}, after a two-second pause", sandbox, folder, prepare="sleep 2",
                 **{"rounds": 2, "runs": 3, "warm_up": 1, **options})


def managed_pair(name, account, baselines, targets):
    return pair(name, SBXSH, host.workspace_of(account), baselines, targets,
                within=[*host.as_account(account), *BARE])


def with_worktrees():
    folder = host.repository("branched")
    for number in range(300):
        host.run("git", "-C", folder, "worktree", "add", "--quiet", "--detach",
                 host.HOME / f"worktrees/{number}")
    return folder


def with_home(entries):
    """Returns the words that run a script with a home of that many files and folders."""
    home = host.HOME / f"homes/{entries}"
    host.make_repository(home / "work")
    for number in range(entries // 2):
        (home / f"folder-{number}").mkdir()
        (home / f".file-{number}").touch()
    return {"within": ["env", f"HOME={home}", *BARE], "folder": home / "work"}


def check_peers(folder):
    """Each must let a command write the workspace, and nothing beside it."""
    script = "touch inside; touch ../beside; true"
    for words in ([*sandboxes.codex(), script], sandboxes.mxc(folder, script),
                  [*sandboxes.srt(), script], [*sandboxes.bwrap(folder), script]):
        host.run(*words, cwd=folder)
        (folder / "inside").unlink()
        if (folder.parent / "beside").exists():
            sys.exit(f"{words[0]} confines nothing")


def measure():
    plain, large = host.repository("plain"), host.large_repository()
    bwrap = start("bwrap", sandboxes.bwrap(plain), plain)
    ours = pair("sbxsh", SBXSH, plain, (bwrap, bwrap), (0.9, 0.45))
    managed = managed_pair("managed", host.AGENT, (bwrap, bwrap), (None, 0.55))
    slow = {"rounds": 3, "runs": 1, "warm_up": 0, "baseline": bwrap}
    few = {"rounds": 3}
    rested = paused("bwrap", sandboxes.bwrap(plain), plain, rounds=3, warm_up=0)
    check_peers(plain)
    return timing.measure([
        start("bash", BARE, plain, baseline=bwrap),
        bwrap,
        Case("mxc", sandboxes.mxc(plain, "true"), plain, 3, runs=5, warm_up=1, baseline=bwrap),
        start("codex", sandboxes.codex(), plain, baseline=bwrap, rounds=3, runs=3, warm_up=1),
        start("srt", sandboxes.srt(), plain, **slow),
        start("srt, masking", sandboxes.srt(MASKING), plain, **slow),
        start("sbxsh --isolated", ["sbxsh", "--isolated", "-c"], plain, baseline=bwrap),
        *ours,
        rested,
        paused("sbxsh", SBXSH, plain, rounds=3, baseline=rested, target=0.55),
        running("a failing command", SBXSH, plain, command="false", fails=True, baseline=ours[1],
                target=1.25),
        *managed,
        paused("managed", SBXSH, managed[1].folder, within=managed[1].within, baseline=rested),
        *(new(f"{entries:,} entries in the home", SBXSH, **with_home(entries), baseline=bwrap,
              target=0.9, **few) for entries in (10, 2000)),
        running("10,000 host rules", sbxsh({"network": {"allowedDomains": MANY_HOSTS}}), plain,
                baseline=ours[1], target=1.25),
        *pair("100,000 files", SBXSH, large, ours, (1.1, 1.1)),
        *pair("masking", sbxsh(MASKING), plain, (bwrap, ours[1]), (0.9, 1.25)),
        *managed_pair("managed, masking", host.MASKED_AGENT, managed, (None, 1.25)),
        *pair("100,000 denied files", sbxsh(sandboxes.deny_read(large / "packages")), large,
              ours, **few),
        *pair("300 worktrees", SBXSH, with_worktrees(), ours, **few),
        running("120 KB command", SBXSH, plain, command=LONG_COMMAND, baseline=ours[1], **few),
    ])
