"""sbxsh as on Linux 6.1, with the Landlock ABI capped at 2, beside sbxsh on this kernel."""

import files
import host
import sandboxes
import start
import timing
from sandboxes import CAPPED, SBXSH

CALLS = "5000"
IN_PYTHON = """
import socket, sys, tempfile
family, address = {"tcp": (socket.AF_INET, ("127.0.0.1", 0)),
                   "unix": (socket.AF_UNIX, f"{tempfile.mkdtemp()}/s")}[sys.argv[1]]
server = socket.create_server(address, family=family)
address = server.getsockname()
for _ in range(int(sys.argv[2])):
    with socket.socket(family) as client:
        client.connect(address)
        server.accept()[0].close()
"""


def both(target):
    return {"this ABI": (SBXSH, None), "ABI 2": (CAPPED, target)}


def measure():
    plain = host.repository("plain")
    bwrap = start.start("start in bwrap", sandboxes.bwrap(plain), plain)
    cases = [bwrap, *start.pair("ABI 2", CAPPED, plain, (bwrap, bwrap), (0.9, 0.6))]
    rested = start.paused("bwrap", sandboxes.bwrap(plain), plain, warm_up=0)
    cases += rested, start.paused("ABI 2", CAPPED, plain, baseline=rested)
    for name, (target, work) in files.kinds_of_work().items():
        cases += files.work_cases(name, {**work, "rounds": 4}, {"ABI 2": (CAPPED, target)})
    return timing.measure(cases)


def measure_sockets():
    program = host.HOME / "calls"
    host.run("cc", "-O2", "-o", program, host.BENCH / "calls.c")
    python = ["python3", "-c", IN_PYTHON]
    cases = []
    for name, command, target in (("TCP connect", [program, "tcp"], 1.5),
                                  ("Unix connect", [program, "unix"], 1.5),
                                  ("TCP connect in Python", [*python, "tcp"], 1.5),
                                  ("Unix connect in Python", [*python, "unix"], 1.5),
                                  ("datagram", [program, "datagram"], None),
                                  ("sendmsg", [program, "sendmsg"], None)):
        work = {"command": [*command, CALLS], "folder": host.repository("plain"), "warm_up": 0}
        cases += files.work_cases(name, work, both(target))
    return timing.measure(cases)
