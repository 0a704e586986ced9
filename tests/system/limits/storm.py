"""usage: storm.py MOST [FILE]

Forks until the kernel refuses, or MOST children live, and prints how many there are. With FILE it
makes that, and keeps them until it is removed. Exits with 1 if it was refused.
"""
import os
import signal
import sys
import time

most = int(sys.argv[1])
count = 0
while count < most:
    try:
        if os.fork() == 0:
            os.closerange(0, 3)
            os.execv("/bin/sleep", ["sleep", "60"])
    except BlockingIOError:
        break
    count += 1
print(count, flush=True)
if sys.argv[2:]:
    open(sys.argv[2], "w").close()
    while os.path.exists(sys.argv[2]):
        time.sleep(0.02)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    os.killpg(0, signal.SIGTERM)
sys.exit(count < most)
