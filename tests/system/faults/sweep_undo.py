"""Sweeps the keeping of a history, or an undo, and checks that nothing is lost; see tracing.py."""

import os
import shutil
import stat

from tracing import (as_user, attached, end_sessions, finish, hold, home, how, is_silenced, named,
                     spawn, stage, start, strace, succeed, sweep, user)

MAKE = """mkdir -p tree/folder/deep tree/moved && cd tree &&
    for name in edited replaced removed script folder/deep/file moved/file; do
        echo "$name" >$name
    done && ln -s edited link && ln removed twin"""
CHANGE = """cd tree || exit
    echo more >>edited; echo new >draft; mv draft replaced; chmod 700 script
    rm -r removed folder link; mv moved renamed; echo made >link"""


def snapshot():
    found = {}
    for folder, folders, files in os.walk("."):
        folders[:] = set(folders) - {".git"}
        for path in (f"{folder}/{name}" for name in folders + files):
            mode = os.lstat(path).st_mode
            if stat.S_ISREG(mode):
                with open(path, "rb") as file:
                    found[path] = oct(mode), file.read()
            else:
                found[path] = oct(mode), stat.S_ISLNK(mode) and os.readlink(path)
    return found


def differences(wanted):
    found = snapshot()
    return [f"{path} is {found.get(path)}, and was {wanted.get(path)}"
            for path in sorted({*wanted, *found}) if wanted.get(path) != found.get(path)]


def undo_words():
    """By id, so that a second run does not take the first one back."""
    steps = succeed(as_user("sbxctl", "history", "--json"))
    return ["sbxctl", "undo", steps.split('"id":')[-1].split('"')[1]]


def keeping(options):
    """The guard, while a command destroys files."""
    hold()
    with attached(named("sbxsh-guard"), [*options, "-f"]):
        outcome = finish(start(CHANGE))
    end_sessions()
    # By time, as a change whose process could not be looked up is in no known step.
    return outcome, finish(as_user("sbxctl", "undo", "--since", "1h"))


def undoing(options):
    """sbxctl undo outside, which is then run again."""
    succeed(start(CHANGE))
    end_sessions()
    words = undo_words()
    outcome = finish(spawn(*strace(options), "-u", user, *words))
    return outcome, finish(as_user(*words)) if outcome[0] != 0 else outcome


def undoing_inside(options):
    """The guard, which answers an undo inside. That is then run again."""
    hold()
    succeed(start(CHANGE))
    command = " ".join(undo_words())
    with attached(named("sbxsh-guard"), [*options, "-f"]):
        outcome = finish(start(command))
    return outcome, finish(start(command)) if outcome[0] != 0 else outcome


def attempt(options):
    for name in os.listdir("."):
        if name == "tree" or name.startswith(".sbxsh-undo-"):
            (shutil.rmtree if os.path.isdir(name) else os.remove)(name)
    shutil.rmtree(f"{home}/.local/state/sbxsh/history", ignore_errors=True)
    succeed(as_user("sh", "-c", MAKE))
    before = snapshot()
    outcome, last = globals()[stage](options)
    end_sessions()
    faults = differences(before)
    # A command is never stopped for the history's sake, but is told what was not kept.
    if stage == "keeping" and ("cannot be undone" in outcome[2] or "left " in last[2]
                               or "could not be recorded" in last[2]):
        faults = []
    if faults:
        faults.append(f"the last undo gives {last}")
    if None in (outcome[0], last[0]):
        faults.append("hangs")
    elif how == "error" and outcome[0] > 0 and not outcome[2] and not is_silenced():
        faults.append(f"fails with {outcome[0]}, and does not say why")
    return outcome, faults


sweep(attempt)
