"""Prints the syslog priority, event and outcome of each record of a few commands.

Root runs it in a mount namespace of its own, where it has its own /dev/log and daemon.
"""
import json
import os
import socket
import subprocess

NAMES = {3: "err", 4: "warning", 5: "notice", 6: "info"}

subprocess.run("mount -t tmpfs none /mnt && cp -a /dev/null /mnt && "
               "cp -a /dev/*random /dev/zero /dev/full /dev/tty /mnt && "
               "mkdir /mnt/pts /mnt/shm && mount --move /mnt /dev && "
               "mount -t tmpfs -o mode=755 none /run/sbxsh", shell=True, check=True)
log = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
log.bind("/dev/log")
log.settimeout(20)


def show_until(event):
    while True:
        line = log.recv(9000).decode()
        # Earlier daemons of this host had no syslog.
        if "sbxpolicyd[" not in line or "syslog did not take" in line:
            continue
        record = json.loads(line[line.index("{"):])
        priority = int(line[1:line.index(">")]) % 8
        outcome = [record[key] for key in ("verdict", "ok") if key in record]
        print(NAMES[priority], record["event"], *outcome)
        if record["event"] == event:
            return


def as_agent(command, event):
    subprocess.run(["setpriv", "--reuid=agent", "--regid=agent", "--init-groups",
                    "sbxsh", "--isolated", "-c", command],
                   cwd="/home/agent/work", capture_output=True)
    show_until(event)


daemon = subprocess.Popen(["sbxpolicyd", "--foreground"], stderr=subprocess.DEVNULL)
try:
    show_until("reload")
    as_agent("curl -s http://ok.test/", "connection")
    as_agent("curl -s http://no.test/", "connection")
    as_agent("rm a", "refused")
    with open("/etc/sbxsh/broken", "w") as file:
        file.write("sandbox = {\n")
    os.rename("/etc/sbxsh/broken", "/etc/sbxsh/policy.conf")
    subprocess.run(["sbxctl", "reload"], capture_output=True)
    show_until("admin")
finally:
    daemon.terminate()
