"""Compares `sbxctl why`, outside and inside, with the kernel, on random trees and rules.

usage: agreement.py FIRST_SEED ROUNDS
"""

import json
import os
import random
import subprocess
import sys
from pathlib import Path

NAMES = ["a", "b", "c", ".ssh", ".vscode"]
QUESTIONS = 12

# For each path: what sbxctl says of reading and writing, then what the kernel does.
# Opening a cover may succeed, so a read counts if it gives the file's content.
PROBE = """
for path; do
    sbxctl why read "$path" >/dev/null; echo $?
    sbxctl why write "$path" >/dev/null; echo $?
    { read -r line <"$path" && [[ $line == content ]]; } 2>/dev/null; echo $?
    { true >>"$path"; } 2>/dev/null; echo $?
done
"""


def grow(chance, folder, depth, folders, files):
    folder.mkdir(parents=True, exist_ok=True)
    folders.append(folder)
    files.append(folder / "file")
    files[-1].write_text("content\n")
    for name in chance.sample(NAMES, depth):
        grow(chance, folder / name, depth - 1, folders, files)


def make_tree(chance, home):
    folders, files = [], []
    grow(chance, home, 3, folders, files)
    grow(chance, home / "work", 2, folders, files)
    for number in range(4):
        link = chance.choice(folders) / f"link{number}"
        link.symlink_to(chance.choice(folders))
        folders.append(link)
        files.append(link / "file")
    chance.choice(files).chmod(0o444)
    return folders, files


def make_settings(chance, home, folders, files):
    def some(most, patterns=()):
        pool = [str(path) for path in folders * 2 + files] + list(patterns) * 3
        return chance.sample(pool, chance.randint(0, most))

    patterns = ["~/", "~/*/a", "**/b", "~/**/c/file", f"{home}/work/absent"]
    sandbox = {
        "filesystem": {
            "allowWrite": some(4, ["~/", "~/*"]),
            "denyWrite": some(3, patterns),
            "denyRead": some(4, patterns),
            "allowRead": ["."] + some(4),
        },
        "credentials": {"files": [{"path": path, "mode": "deny"} for path in some(1)]},
    }
    if chance.random() < 0.3:
        sandbox["userPolicy"] = {"filesystem": {"readonlyPaths": some(4), "deniedPaths": some(2)}}
    hide = chance.random() < 0.2
    return {"sandbox": sandbox, "permissions": {"blockReadsOutsideWorkingDirectories": hide}}


def play(seed, tally):
    chance = random.Random(seed)
    home = Path(os.environ["HOME"]) / f"round{seed}"
    folders, files = make_tree(chance, home)
    flags = ["--settings", json.dumps(make_settings(chance, home, folders, files))]
    (home / "work/.claude").mkdir()
    project = make_settings(chance, home, folders, files) if seed % 2 else {}
    (home / "work/.claude/settings.json").write_text(json.dumps(project))
    paths = chance.sample(files, QUESTIONS - 3)
    paths += {folder.resolve() / "new": 0 for folder in chance.sample(folders, 3)}

    def run(*command):
        environment = dict(os.environ, HOME=str(home))
        return subprocess.run(
            command, cwd=home / "work", env=environment, capture_output=True, text=True
        )

    outside = [[run("sbxctl", "why", *flags, how, path) for how in ("read", "write")]
               for path in paths]
    probe = run("sbxsh", *flags, "-c", PROBE, "probe", *paths)
    if probe.returncode == 126:
        assert all(answer.returncode == 1 for pair in outside for answer in pair), seed
        return
    found = [int(word) for word in probe.stdout.split()]
    assert len(found) == 4 * len(paths), (seed, probe)
    for index, path in enumerate(paths):
        for how in range(path.name == "new", 2):
            answer = outside[index][how]
            inside, kernel = found[4 * index + how], found[4 * index + 2 + how]
            assert answer.returncode == inside == kernel, (seed, inside, kernel, answer, project)
            tally[how][kernel] += 1


def main():
    first, rounds = map(int, sys.argv[1:])
    tally = [[0, 0], [0, 0]]
    for seed in range(first, first + rounds):
        play(seed, tally)
    print(f"allowed and refused: reads {tally[0]}, writes {tally[1]}")
    assert min(tally[0] + tally[1]) >= rounds


main()
