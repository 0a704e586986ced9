"""A running session's next command, where the plan is dear to make."""

import shlex

import host
import sandboxes
import start
import timing
from sandboxes import SBXSH, sbxsh

TARGET = 1.25
ROUNDS = 5


def with_rules(count):
    folder = host.repository("many-rules")
    host.fill(folder, count)
    return sbxsh(sandboxes.deny_read(*folder.rglob("*.js"))), folder


def with_submodules(count):
    folder, module = host.repository("modular"), host.repository("module")
    for number in range(count):
        host.run("git", "-C", folder, "-c", "protocol.file.allow=always", "submodule", "--quiet",
                 "add", module, f"modules/{number}")
    return SBXSH, folder


def with_tracked_secret(count):
    """The other files are only in the index, which is all that a plan reads of them."""
    folder = host.repository("tracking")
    (folder / ".env").write_text("KEY=value\n")
    host.run("git", "-C", folder, "add", ".env")
    blob = host.run("git", "-C", folder, "hash-object", ".env").strip()
    entries = "".join(f"100644 {blob}\tsrc/{n // 100}/file-{n}.js\n" for n in range(count))
    host.run("git", "-C", folder, "update-index", "--index-info", input=entries)
    return sbxsh(sandboxes.deny_read(folder / ".env")), folder


def measure():
    large = host.large_repository()
    searching = sbxsh(sandboxes.deny_read(large / "**/.env"))
    plain = start.running("plain", SBXSH, host.repository("joined"), rounds=ROUNDS)
    work = f"mkdir -p out/a && touch out/a/b && rm -r out && {timing.PAUSE}"

    def judged(name, sandbox, folder, **options):
        return start.running(name, sandbox, folder, rounds=ROUNDS, baseline=plain, target=TARGET,
                             warm_up=5, **options)

    return timing.measure([
        plain,
        judged("1,000 path rules", *with_rules(1000)),
        judged("50 submodules", *with_submodules(50)),
        judged("a hidden file among 200,000 tracked", *with_tracked_secret(200_000)),
        judged("`**/.env` over 100,000 files", searching, large),
        judged("the same, as files come and go", searching, large,
               prepare=shlex.join(["sh", "-c", work])),
    ])
