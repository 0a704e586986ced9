"""usage: memory.py PID TEXT. Prints how often the text is in that process's memory."""

import contextlib
import sys

pid, text = sys.argv[1:]
count = 0
with open(f"/proc/{pid}/maps") as maps, open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
    for line in maps:
        start, end = (int(address, 16) for address in line.split()[0].split("-"))
        if line.split()[1][0] == "r":
            with contextlib.suppress(OSError, OverflowError, ValueError):
                memory.seek(start)
                count += memory.read(end - start).count(text.encode())
print(count)
