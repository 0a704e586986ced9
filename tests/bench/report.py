#!/usr/bin/env -S python3 -B
"""Prints the benchmark's figures as Markdown tables.

usage: report.py [--record] FILE

FILE holds what tests/bench/run printed. --record puts the figures in
docs/internals/performance.md, and for a
whole run draws its chart.
"""

import argparse
import json
import pathlib
import re
import statistics

import chart

PAGE = pathlib.Path(__file__).resolve().parents[2] / "docs/internals/performance.md"
CHART = "![The main figures below, as bars](performance.svg)\n"
MARKED = re.compile(r"(<!-- bench: (\w+) -->\n)(.*?)(<!-- end -->)", re.DOTALL)


def median(row):
    return statistics.median(sample for samples in row["samples"] for sample in samples)


def amount(value, unit):
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f} {unit}"


def verdict(row, value):
    if not row["target"]:
        return "", ""
    rate = row["unit"] == "MiB/s"
    bound = f"{row['target']:g}" + ("x" if row["baseline"] else f" {row['unit']}")
    met = value >= row["target"] if rate else value <= row["target"]
    return f"{'≥' if rate else '≤'} {bound}", "met" if met else "**missed**"


def cells(row, baseline):
    figure = row["name"], amount(median(row), row["unit"])
    if not baseline:
        return *figure, "", "", "", *verdict(row, median(row))
    ratio = median(row) / median(baseline)
    by_round = [statistics.median(ours) / statistics.median(theirs)
                for ours, theirs in zip(row["samples"], baseline["samples"])]
    spread = f"{min(by_round):.2f}–{max(by_round):.2f}" if len(by_round) > 1 else ""
    return *figure, f"{ratio:.2f}x", baseline["name"], spread, *verdict(row, ratio)


def table(rows):
    named = {row["name"]: row for row in rows}
    lines = [("Case", "Median", "Ratio", "To", "By round", "Target", "Result"),
             *(cells(row, named.get(row["baseline"])) for row in rows)]
    columns = [column for column in zip(*lines) if any(column[1:])]
    widths = [max(map(len, column)) for column in columns]
    head, *body = zip(*columns)
    return "".join(f"| {' | '.join(map(str.ljust, line, widths))} |\n"
                   for line in [head, ["-" * width for width in widths], *body])


def record(figures, sections):
    page = PAGE.read_text()
    if {match[2] for match in MARKED.finditer(page)} <= set(sections):
        medians = {row["name"]: median(row) for rows in figures["parts"].values() for row in rows}
        PAGE.with_suffix(".svg").write_text(chart.draw(medians, amount))
    else:
        # The page's first lines go on describing the last whole run.
        sections = {name: f"{sections[name]}\n{sections['machine']}" for name in figures["parts"]}
    PAGE.write_text(MARKED.sub(
        lambda match: match[1] + sections.get(match[2], match[3]) + match[4], page))


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--record", action="store_true")
    parser.add_argument("file", type=pathlib.Path)
    arguments = parser.parse_args()
    figures = json.loads(arguments.file.read_text())
    sections = {name: table(rows) for name, rows in figures["parts"].items()}
    sections["machine"] = (f"Measured on: {figures['machine']}. "
                           f"The load was {figures['load']:.1f} at the start.\n")
    print(*sections.values(), sep="\n", end="")
    if arguments.record:
        record(figures, sections | {"chart": CHART})


if __name__ == "__main__":
    main()
