"""Times cases by turns, with hyperfine."""

import contextlib
import dataclasses
import json
import os
import pathlib
import shlex
import sys
import time

import host
import sandboxes

PAUSE = "sleep 0.005"
NEW_SESSION = shlex.join(["sh", "-c", f"{host.BENCH}/end-sessions && {PAUSE}"])


@dataclasses.dataclass
class Case:
    name: str
    command: list
    folder: pathlib.Path
    rounds: int
    runs: int = 1             # in each round
    warm_up: int = 0          # runs before those
    prepare: str = PAUSE      # comes before each run, and is not timed
    fails: bool = False       # the command is meant to
    output: str = "null"      # or "inherit"
    within: list = None       # the sandbox in which hyperfine itself runs
    baseline: "Case" = None   # what the ratio divides by
    target: float = None      # the highest ratio that meets it; for a rate, the lowest
    mebibytes: int = None     # makes the figure a rate
    seconds: list = dataclasses.field(default_factory=list)  # for each round, for each run

    def take_turn(self):
        hyperfine = ["hyperfine", "--shell=none", "--style=none", f"--output={self.output}",
                     f"--warmup={self.warm_up}", f"--runs={self.runs}", f"--prepare={self.prepare}",
                     *["--ignore-failure"] * self.fails, shlex.join(map(str, self.command))]
        script = (f'cd {shlex.quote(str(self.folder))} && times=$(mktemp -p /dev/shm) && '
                  f'{shlex.join(hyperfine)} --export-json "$times" && cat "$times" && rm "$times"')
        output = host.run("env", "--chdir", self.folder, f"PWD={self.folder}",
                          *(self.within or sandboxes.BARE), script)
        # On a terminal, hyperfine's warnings come first.
        self.seconds.append(json.loads(output[output.index("{"):])["results"][0]["times"])
        host.end_sessions()

    def samples(self):
        if self.mebibytes:
            return [[self.mebibytes / run for run in runs] for runs in self.seconds]
        return [[run * 1000 for run in runs] for runs in self.seconds]


def measure(cases):
    """Returns their rows. Each round starts one case further on."""
    host.end_sessions()
    os.sync()  # or writing the cases' files out would slow the first rounds
    for number in range(max(case.rounds for case in cases)):
        first = number % len(cases)
        for case in cases[first:] + cases[:first]:
            if number < case.rounds:
                case.take_turn()
    return [{"name": case.name, "unit": "MiB/s" if case.mebibytes else "ms",
             "samples": case.samples(), "baseline": case.baseline and case.baseline.name,
             "target": case.target} for case in cases]


@contextlib.contextmanager
def progress(name):
    print(f"{name}: ", end="", file=sys.stderr, flush=True)
    began = time.monotonic()
    yield
    print(f"{time.monotonic() - began:.0f} s", file=sys.stderr)
