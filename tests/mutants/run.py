"""usage: run.py [PATTERN]

Takes out each protection in `tables` whose name matches, in a copy of the checkout, and runs the
one test that should notice. docs/internals/testing.md describes the tables.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

TABLES = Path(__file__).resolve().with_name("tables")
CHECKOUT = TABLES.parents[2]
HOST = ["tests/host/run", "timeout", "--kill-after", "5", "300"]
REFUSAL = "refusal"


@dataclass
class Mutant:
    name: str
    test: str
    changes: list = field(default_factory=list)  # of [path, old, new]


def read_table(table):
    mutants, path = [], None
    for number, line in enumerate(table.read_text().splitlines(), 1):
        if heading := re.fullmatch(r"([a-z0-9-]+) -> (refusal|\w+\.(?:bats|c): .+)", line):
            mutants.append(Mutant(*heading.groups()))
        elif line.startswith("  in "):
            path = line[5:]
        elif line.startswith("  - "):
            mutants[-1].changes.append([path, line[4:], ""])
        elif line.startswith("  + "):
            mutants[-1].changes[-1][2] = line[4:]
        elif line and not line.startswith("#"):
            sys.exit(f"{table}:{number}: not a line of the table")
    return mutants


def check_table(mutants):
    stale = [
        f"{mutant.name}: {path} holds <{old}> {count} times, not once"
        for mutant in mutants
        for path, old, _ in mutant.changes
        if (count := (CHECKOUT / path).read_text().count(old)) != 1
    ]
    if stale:
        sys.exit("\n".join(stale))


def run(tree, *command):
    return subprocess.run(command, cwd=tree, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True, errors="replace")


def build(tree, test):
    # A substitution may leave a variable unused.
    made = run(tree, "make", "--silent", "BUILD=build", "WARNINGS=", "all",
               *(["build/unit"] if ".c: " in test else []))
    if made.returncode:
        sys.exit(made.stdout)


def run_true(tree):
    return run(tree, *HOST, "sh", "-c", "cd && sbxsh --isolated -c true")


def run_test(tree, test):
    """Returns "ok", "not ok", or None if it did not run to its end; and the output."""
    if test == REFUSAL:
        result = run_true(tree)
        return "not ok" if result.returncode else "ok", result.stdout
    file, name = test.split(": ", 1)
    if file.endswith(".c"):
        output = run(tree, "build/unit", name).stdout
    else:
        pattern = "^" + re.sub(r"[][\\.*^$+?(){}|]", r"\\\g<0>", name)
        output = run(tree, *HOST, "sh", "-c", '(cd && sbxsh --isolated -c true) && "$@"', "-",
                     "bats", "--tap", "--filter", pattern, f"tests/system/{file}").stdout
    # The whole of one test's name may be the start of another's.
    line = rf"(?m)^(ok|not ok) \d+ {re.escape(name)}"
    results = re.findall(f"{line}$", output) or re.findall(f"{line}(?!.*# skip)", output)
    return results[0] if len(results) == 1 else None, output


def judge(tree, test):
    """Returns whether the loss was noticed, and how."""
    if test == REFUSAL:
        result = run_true(tree)
        return result.returncode == 125 and result.stdout.startswith("sbxsh: "), result.stdout
    verdict, output = run_test(tree, test)
    if verdict == "ok":
        return False, "the test still passes"
    return verdict is not None, output.partition("not ok")[2].partition("\n")[2] or output


def passes(tree, test):
    build(tree, test)
    verdict, output = run_test(tree, test)
    if verdict != "ok":
        print(f"MISSED all of {test}: does not pass as it is, or is not one test\n{output}")
    return verdict == "ok"


def try_mutant(tree, mutant):
    originals = {path: (tree / path).read_text() for path, _, _ in mutant.changes}
    for path, old, new in mutant.changes:
        (tree / path).write_text((tree / path).read_text().replace(old, new))
    build(tree, mutant.test)
    noticed, account = judge(tree, mutant.test)
    for path, text in originals.items():
        (tree / path).write_text(text)
    print("noticed" if noticed else "MISSED", mutant.name)
    for line in account.splitlines()[:8]:
        print("   ", line[:160])
    return noticed


def main():
    sys.stdout.reconfigure(line_buffering=True)
    mutants = [each for table in sorted(TABLES.iterdir()) for each in read_table(table)]
    check_table(mutants)
    mutants = [each for each in mutants if re.search("".join(sys.argv[1:2]), each.name)]
    with tempfile.TemporaryDirectory(prefix="sbxsh-mutants.", dir="/var/tmp") as scratch:
        tree = Path(scratch, "tree")
        shutil.copytree(CHECKOUT, tree, symlinks=True,
                        ignore=shutil.ignore_patterns(".git", "checked", "fuzzed",
                                                      "corpus"))
        # A test that fails anyway would seem to notice everything.
        sound = {test: passes(tree, test) for test in dict.fromkeys(each.test for each in mutants)}
        noticed = sum(sound[each.test] and try_mutant(tree, each) for each in mutants)
    print(f"{noticed} noticed, {len(mutants) - noticed} missed")
    return 0 if mutants and noticed == len(mutants) else 1


sys.exit(main())
