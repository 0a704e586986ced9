"""Stands in for a harness: runs each line of stdin as a step, and answers with a line of JSON."""

import json
import subprocess
import sys

for line in sys.stdin:
    done = subprocess.run(["bash", "-c", json.loads(line)], cwd="work/app", text=True,
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, timeout=120)
    print(json.dumps([done.returncode, done.stdout]), flush=True)
