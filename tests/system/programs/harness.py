#!/usr/bin/python3
"""Stands in for a harness: runs each argument as a step, and prints what the model would get."""

import subprocess
import sys

for number, text in enumerate(sys.argv[1:], 1):
    step = subprocess.run(["bash", "-c", text], capture_output=True, text=True, check=False)
    print(f"step {number}, status {step.returncode}:", *(step.stdout + step.stderr).splitlines())
