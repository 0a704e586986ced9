"""The start of a command that does nothing."""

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


def managed_pair(name, account, baselines, targets):
    return pair(name, SBXSH, host.workspace_of(account), baselines, targets,
                within=[*host.as_account(account), *BARE])


def with_worktrees():
    folder = host.repository("branched")
    for number in range(300):
        host.run("git", "-C", folder, "worktree", "add", "--quiet", "--detach",
                 host.HOME / f"worktrees/{number}")
    return folder


def measure():
    plain, large = host.repository("plain"), host.large_repository()
    bwrap = start("bwrap", sandboxes.bwrap(plain), plain)
    ours = pair("sbxsh", SBXSH, plain, (bwrap, bwrap), (1.0, 0.45))
    managed = managed_pair("managed", host.AGENT, (bwrap, bwrap), (None, 0.55))
    slow = {"rounds": 3, "runs": 1, "warm_up": 0, "baseline": bwrap}
    few = {"rounds": 3}
    # A processor that has rested starts anything more slowly.
    paused = start("bwrap, after a two-second pause", sandboxes.bwrap(plain), plain,
                   prepare="sleep 2", rounds=3, runs=3, warm_up=0)
    return timing.measure([
        start("bash", BARE, plain, baseline=bwrap),
        bwrap,
        start("srt", sandboxes.srt(), plain, **slow),
        start("srt, masking", sandboxes.srt(MASKING), plain, **slow),
        start("sbxsh --isolated", ["sbxsh", "--isolated", "-c"], plain, baseline=bwrap),
        *ours,
        start("sbxsh, after a two-second pause", SBXSH, plain, prepare="sleep 2", rounds=3, runs=3,
              warm_up=1, baseline=paused, target=0.55),
        paused,
        running("a failing command", SBXSH, plain, command="false", fails=True, baseline=ours[1],
                target=1.25),
        *managed,
        running("10,000 host rules", sbxsh({"network": {"allowedDomains": MANY_HOSTS}}), plain,
                baseline=ours[1], target=1.25),
        *pair("100,000 files", SBXSH, large, ours, (1.1, 1.1)),
        *pair("masking", sbxsh(MASKING), plain, ours, (1.1, 1.25)),
        *managed_pair("managed, masking", host.MASKED_AGENT, managed, (None, 1.25)),
        *pair("100,000 denied files", sbxsh(sandboxes.deny_read(large / "packages")), large,
              ours, **few),
        *pair("300 worktrees", SBXSH, with_worktrees(), ours, **few),
        running("120 KB command", SBXSH, plain, command=LONG_COMMAND, baseline=ours[1], **few),
    ])
