"""usage: compare.py FOLDER SETTINGS SEED ROUNDS

Changes the policy and the files in FOLDER at random while a session runs. After each change, a
command that joins must see what a new sandbox sees.
"""

import json
import random
import shutil
import subprocess
import sys
from pathlib import Path

LOOK = r"""
cd "$0" && find . 2>/dev/null | sort | while read -r name; do
    text=; [[ -f $name ]] && read -r text 2>/dev/null <"$name"
    [[ -w $name ]] && echo "$name writable $text" || echo "$name $text"
done"""

top, settings = Path(sys.argv[1]), Path(sys.argv[2])
seed, rounds = int(sys.argv[3]), int(sys.argv[4])
chance = random.Random(seed)
rules: dict[str, set[str]] = {"allowWrite": set(), "denyRead": set(), "allowRead": set()}


def any_path() -> Path:
    return top.joinpath(*chance.choices("ab", k=chance.randint(1, 3)))


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    elif path.exists():
        path.unlink()


def change_files() -> str:
    path = any_path()
    for folder in reversed(path.parents):
        if folder.is_file():
            folder.unlink()
    path.parent.mkdir(parents=True, exist_ok=True)
    action = chance.choice(["save", "save", "folder", "remove"])
    if action != "save" or path.is_dir():
        remove(path)
    if action == "folder":
        path.mkdir()
        (path / "a").write_text(f"{chance.random()}\n")
    elif action == "save":
        draft = settings.with_name("draft")
        draft.write_text(f"{chance.random()}\n")
        draft.rename(path)
    return f"{action} {path}"


def change_policy() -> str:
    key = chance.choice([*rules, "denyRead"])
    removes = len(rules[key]) > chance.randint(0, 3)
    path = chance.choice(sorted(rules[key])) if removes else str(any_path())
    rules[key] ^= {path}
    draft = settings.with_name("draft")
    lists = {name: sorted(paths) for name, paths in rules.items()}
    draft.write_text(json.dumps({"sandbox": {"filesystem": lists}}))
    draft.rename(settings)
    return f"{key} {sorted(rules[key])}"


def run(*arguments: str) -> str:
    return subprocess.run(["sbxsh", "--settings", str(settings), *arguments], check=True, text=True,
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE).stdout


history = [change_files() for _ in range(8)] + [change_policy()]
namespace = run("-c", "sleep 98765 &>/dev/null & readlink /proc/self/ns/pid")
for _ in range(rounds):
    for _ in range(chance.randint(1, 3)):
        history.append(chance.choice([change_files, change_policy])())
        # The session's own checks may fall between any two changes.
        if len(history) % 2:
            run("-c", "true")
    joined, fresh = run("-c", LOOK, str(top)), run("--isolated", "-c", LOOK, str(top))
    if joined != fresh:
        sys.exit("\n".join([f"seed {seed}", *history, "joined:", joined, "fresh:", fresh]))
    if run("-c", "readlink /proc/self/ns/pid") != namespace:
        sys.exit("\n".join([f"seed {seed}", *history, "the session was replaced"]))
    history.append("--")
