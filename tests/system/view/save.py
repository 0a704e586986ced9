"""usage: save.py read | save DRAFT COUNT

read   reads .env in a tight loop until the file "stop" appears, and prints each text that it got
save   saves .env that many times, by way of the name DRAFT
"""

import os
import sys
import time

if sys.argv[1] == "read":
    seen = set()
    open("ready", "w").close()
    while not os.path.exists("stop"):
        for _ in range(100):
            try:
                fd = os.open(".env", os.O_RDONLY)
            except OSError:
                continue
            seen.add(os.read(fd, 100).decode())
            os.close(fd)
    print(*sorted(seen), sep="", end="")
else:
    for number in range(int(sys.argv[3])):
        with open(sys.argv[2], "w") as draft:
            print(f"SECRET={number}", file=draft, flush=True)
            os.fsync(draft.fileno())
        os.rename(sys.argv[2], ".env")
        time.sleep(0.01)
