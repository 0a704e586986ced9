"""Reading an audit log of 160 MB, in which ten accounts take turns."""

import json
import os
import time

import host
import timing
from timing import Case

FILES = 10
RECORDS = 40_000  # in each


def write_log(name, seconds):
    """Returns a home whose log spans that many seconds."""
    folder = host.HOME / name / ".local/state/sbxsh/log"
    folder.mkdir(parents=True)
    now = time.time()
    for number in range(FILES):
        age = FILES - 1 - number
        path = folder / f"audit.jsonl{f'.{age}' * bool(age)}"
        with path.open("w") as log:
            for seq in range(number * RECORDS, (number + 1) * RECORDS):
                when = now - seconds * (1 - seq / FILES / RECORDS)
                step = seq // 20
                record = {"time": time.strftime("%FT%T.000Z", time.gmtime(when)),
                          "event": "exec" if seq % 20 else "step", "account": f"agent{step % 10}",
                          "uid": 1001, "session": "b" * 12, "step": f"{step:012x}", "text": "make",
                          "program": "/usr/bin/cc", "argv": ["cc", "-O2", "-c", f"source/{seq}.c"],
                          "directory": "/home/agent/work", "pid": 4711, "ppid": 4710,
                          "verdict": "allowed", "machine": "build-7", "seq": seq, "prev": "0" * 64}
                print(json.dumps(record, separators=",:"), file=log)
        os.utime(path, (when, when))
    return host.HOME / name


def measure():
    def case(name, home, *options):
        return Case(name, ["env", f"HOME={home}", "sbxctl", "log", "--own", *options], home, 3)

    day = write_log("day", 24 * 60 * 60)
    hour = write_log("hour", 50 * 60)
    recent = "--user", "agent3", "--since", "1h"
    return timing.measure([case("one account's last hour, of a day", day, *recent),
                           case("the same, where all is in that hour", hour, *recent),
                           case("every record", day, "--json")])
