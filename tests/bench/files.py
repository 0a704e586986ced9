"""A deny rule that must search the workspace, and work on files inside."""

import host
import sandboxes
import timing
from sandboxes import SBXSH
from timing import Case

ROUNDS = 8


def glob_cases():
    large = host.large_repository()
    settings = sandboxes.deny_read(large / "**/.env")
    ours = sandboxes.sbxsh(settings)
    host.run(*ours, "! cat packages/package-900/.env | grep KEY", cwd=large)
    common = {"folder": large, "rounds": ROUNDS, "runs": 2, "warm_up": 1}
    find = Case("find -name .env", ["find", "-name", ".env"], **common)
    judged = {"baseline": find, "target": 1.0, **common}
    return [
        find,
        Case("deny `**/.env`, new session", [*ours, "true"], prepare=timing.NEW_SESSION, **judged),
        Case("deny `**/.env`, running session", [*ours, "true"], **judged),
        Case("deny `**/.env`, srt", [*sandboxes.srt(settings), "true"], large, 2, baseline=find),
    ]


def work_cases(name, command, folder, **options):
    common = {"command": command, "folder": folder, "rounds": ROUNDS, "runs": 2, "warm_up": 1,
              **options}
    bare = Case(name, **common)
    return [bare,
            Case(f"{name}, in bwrap", within=sandboxes.bwrap(folder), baseline=bare, **common),
            Case(f"{name}, in sbxsh", within=SBXSH, baseline=bare, target=1.05, **common)]


def measure():
    sources = host.repository("sources")
    host.fill(sources / "src", 10_000, "export const answer = 42;\n" * 100)
    host.run("tar", "-cf", "some.tar", *(f"src/package-{n}" for n in range(20)), cwd=sources)
    return timing.measure([
        *glob_cases(),
        *work_cases("find", ["find", "-name", "*.c"], host.large_repository()),
        *work_cases("grep", ["grep", "-rc", "question\\|answer", "src"], sources),
        *work_cases("tar x", ["tar", "-xf", "some.tar", "-C", "out"], sources,
                    prepare="sh -c 'rm -rf out && mkdir out'"),
    ])
