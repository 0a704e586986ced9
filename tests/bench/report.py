"""Prints a Markdown table of hyperfine's results.

usage: report.py FOLDER <CASES

CASES has a line "NAME<tab>BASELINE" for each case. FOLDER holds INDEX.ROUND.json.
"""

import json
import os
import pathlib
import platform
import re
import statistics
import sys


def read_rounds(folder, index):
    """Returns a list of milliseconds for each round, in the same order for every case."""
    return [
        [seconds * 1000 for seconds in json.loads(path.read_text())["results"][0]["times"]]
        for path in sorted(folder.glob(f"{index}.*.json"))
    ]


def median(rounds):
    return statistics.median(time for times in rounds for time in times)


def row(name, rounds, baseline, baseline_rounds):
    ratios = [statistics.median(ours) / statistics.median(theirs)
              for ours, theirs in zip(rounds, baseline_rounds)]
    return (name, f"{median(rounds):.2f}",
            f"{median(rounds) / median(baseline_rounds):.2f}x {baseline}",
            f"{min(ratios):.2f} to {max(ratios):.2f}")


def print_table(rows):
    widths = [max(map(len, column)) for column in zip(*rows)]
    for cells in [rows[0], ["-" * width for width in widths], *rows[1:]]:
        print("|", " | ".join(map(str.ljust, cells, widths)), "|")


def machine():
    model = re.search(r"model name\s*: (.*)", pathlib.Path("/proc/cpuinfo").read_text())
    return (f"{model[1] if model else platform.machine()}, {os.cpu_count()} cores, "
            f"Linux {platform.release()}, load {os.getloadavg()[0]:.1f}")


def main(folder):
    baselines = dict(line.rstrip("\n").split("\t") for line in sys.stdin)
    rounds = {name: read_rounds(folder, index) for index, name in enumerate(baselines)}
    print_table([
        ("Case", "Median (ms)", "Ratio", "Ratio by round"),
        *(row(name, rounds[name], baseline, rounds[baseline])
          for name, baseline in baselines.items()),
    ])
    print(f"\n{machine()}")


if __name__ == "__main__":
    main(pathlib.Path(sys.argv[1]))
