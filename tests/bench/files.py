"""A deny rule that must search the workspace, and work on files inside."""

import functools
import json
import shlex

import host
import sandboxes
import timing
from sandboxes import SBXSH
from timing import Case

ROUNDS = 8
LOOP = "for i in {1..300}; do /bin/true; done"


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


def unpacking(*names):
    """Unpacks 2,000 files and removes them, in each of these folders at once."""
    jobs = (f"(mkdir {name} && tar -xf some.tar -C {name} && rm -r {name})" for name in names)
    return ["sh", "-c", " & ".join(jobs) + " & wait"]


def c_project():
    folder = host.repository("c")
    for number in range(12):
        functions = (f"int f{number}_{n}(char *s) {{ return printf(s, strlen(s) * {n}); }}\n"
                     for n in range(40))
        (folder / f"{number}.c").write_text(
            "#include <stdio.h>\n#include <string.h>\n" + "".join(functions))
    (folder / "Makefile").write_text(
        "all.so: $(patsubst %.c,%.o,$(wildcard *.c))\n\tgcc -shared -o $@ $^\n"
        "%.o: %.c\n\tgcc -O2 -g -fPIC -c $<\n")
    return folder


def npm_project():
    """Depends on twenty archives of a hundred files each."""
    folder = host.repository("npm")
    for number in range(20):
        host.fill(folder / "package", 100, f"exports.answer = {number};\n" * 100)
        (folder / "package/package.json").write_text(
            json.dumps({"name": f"p{number}", "version": "1.0.0"}))
        host.run("tar", "--remove-files", "-czf", f"p{number}.tgz", "package", cwd=folder)
    (folder / "package.json").write_text(
        json.dumps({"dependencies": {f"p{n}": f"file:p{n}.tgz" for n in range(20)}}))
    return folder


@functools.cache
def kinds_of_work():
    """For each, the target and the arguments of a Case."""
    sources = host.repository("sources")
    host.fill(sources / "src", 10_000, "export const answer = 42;\n" * 100)
    host.run("tar", "-cf", "some.tar", *(f"src/package-{n}" for n in range(20)), cwd=sources)
    install = ["npm", "install", "--offline", "--no-audit", "--no-fund", "--cache", ".cache"]
    return {
        "find": (1.05, {"command": ["find", "-name", "*.c"], "folder": host.large_repository()}),
        "grep": (1.05, {"command": ["grep", "-rc", "question\\|answer", "src"], "folder": sources}),
        "300 times /bin/true": (1.2, {"command": ["bash", "-c", LOOP], "folder": sources}),
        "C build": (1.05, {"command": ["make", "--always-make"], "folder": c_project(), "runs": 1}),
        "npm install": (1.2, {"command": install, "folder": npm_project(), "runs": 1,
                              "prepare": "rm -rf node_modules"}),
        "tar x, rm -r": (1.7, {"command": unpacking("out"), "folder": sources}),
        "four of those at once": (1.7, {"command": unpacking(*"abcd"), "folder": sources}),
    }


def work_cases(name, work, within):
    """The work with no sandbox, and then in each. `within` has their words and target, by label."""
    common = {"rounds": ROUNDS, "runs": 2, "warm_up": 1, **work}
    bare = Case(name, **common)
    return [bare, *(Case(f"{name}, {label}", within=words, baseline=bare, target=target, **common)
                    for label, (words, target) in within.items())]


def undo_cases():
    """What the history adds to the guard's cost, and how an undo compares with a copy."""
    folder = host.repository("undo")
    host.fill(folder / "model", 20_000, "export const answer = 42;\n" * 100)
    without = sandboxes.sbxsh({"undo": {"enabled": False}})
    common = {"folder": folder, "rounds": 4}
    fresh = "sh -c 'rm -rf tree && cp -a model tree && sync'"
    install = {"rounds": ROUNDS, **kinds_of_work()["npm install"][1]}
    cases = []
    for name, work in (("rm -rf of 20,000 files", {"command": ["rm", "-rf", "tree"],
                                                   "prepare": fresh, **common}),
                       ("npm install", install)):
        work = {**work, "command": [shlex.join(work["command"])]}
        guarded = Case(f"{name}, no history", **{**work, "command": [*without, *work["command"]]})
        cases += [guarded, Case(f"{name}, with history", baseline=guarded, target=1.1,
                                **{**work, "command": [*SBXSH, *work["command"]]})]
    copy = Case("cp -a of 20,000 files", ["cp", "-a", "model", "tree"], prepare="rm -rf tree",
                **common)
    removal = shlex.join(["sh", "-c", f"{fresh} && {shlex.join(map(str, SBXSH))} 'rm -rf tree'"])
    return [*cases, copy, Case("undo of their removal", ["sbxctl", "undo"], prepare=removal,
                               baseline=copy, target=2.0, **common)]


def measure():
    cases = glob_cases() + undo_cases()
    for name, (target, work) in kinds_of_work().items():
        cases += work_cases(name, work, {"in bwrap": (sandboxes.bwrap(work["folder"]), None),
                                         "in sbxsh": (SBXSH, target)})
    return timing.measure(cases)
