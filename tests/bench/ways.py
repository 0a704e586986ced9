"""The same work through each way in: an enrolled account, real ssh, and a terminal."""

import pathlib
import shlex

import files
import host
import origin
import sandboxes
import start
import timing
from host import AGENT, MASKED_AGENT
from sandboxes import BARE, MASKING, SBXSH
from timing import Case

PLAIN = "plain"  # an account that is not enrolled
IN_TERMINAL = ["script", "--quiet", "--return", "/dev/null", "--command"]
KEY = host.HOME / "key"


def start_sshd():
    host.run("as_root", host.BENCH.parent / "host/guest", "install", "openssh-server")
    host.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", KEY)
    host.run("as_root", "useradd", "--create-home", "--no-log-init", "--shell", "/bin/bash", PLAIN)
    for account in PLAIN, AGENT, MASKED_AGENT:
        host.run("as_root", "usermod", "--password", "*", account)
        host.run("as_root", "install", "-D", "-m", "644", KEY.with_suffix(".pub"),
                 f"/home/{account}/.ssh/authorized_keys")
    host.run("as_root", "mkdir", "-p", "/run/sshd")
    host.serve(["as_root", "/usr/sbin/sshd", "-D", "-e", "-o", "ListenAddress=127.0.0.1"],
               ["--tcp", "sport", "22"])


def ssh(account, shared=False):
    """Calls that are `shared` go over one connection, and the others each make their own."""
    options = ["BatchMode=yes", "StrictHostKeyChecking=no", "UserKnownHostsFile=/dev/null",
               "LogLevel=ERROR", "KexAlgorithms=curve25519-sha256"]
    if shared:
        options += ["ControlMaster=auto", "ControlPersist=30", f"ControlPath={host.HOME}/to-%r"]
    return ["ssh", "-i", str(KEY), *(f"-o{each}" for each in options), f"{account}@127.0.0.1"]


def start_cases():
    plain = host.repository("plain")
    cases = []
    for name, kind, shared, options in (
            ("ssh", start.start, False, {"rounds": 3, "runs": 3, "warm_up": 1}),
            ("shared ssh", start.start, True, {"rounds": 5}),
            ("shared ssh", start.paused, True, {})):
        bash = kind(f"bash by {name}", ssh(PLAIN, shared), plain, **options)
        cases += bash, kind(f"sbxsh by {name}", ssh(AGENT, shared), plain, baseline=bash, **options)
    on_terminal = {"within": IN_TERMINAL, "output": "inherit", "rounds": 5}
    bwrap = start.start("bwrap on a terminal", sandboxes.bwrap(plain), plain, **on_terminal)
    return [*cases, bwrap,
            start.running("sbxsh on a terminal", SBXSH, plain, baseline=bwrap, **on_terminal)]


def output_cases():
    def through(shell):
        return [*IN_TERMINAL, shlex.join([*shell, "head -c 1G /dev/zero"])]

    plain = host.repository("plain")
    bash = Case("1 GiB through a terminal", through(BARE), plain, 2)
    return [bash, Case(f"{bash.name}, sbxsh", through(SBXSH), plain, 2, baseline=bash, target=1.3)]


def each_way(name, target, work, account=AGENT, standalone=SBXSH):
    """The account gets a copy of the work's folder, at the top of its workspace."""
    theirs = pathlib.Path("/home", account, "work")
    host.run("as_root", "cp", "-r", *work["folder"].glob("[!.]*"), theirs)
    host.run("as_root", "chown", "-R", f"{account}:", theirs)
    common = {"rounds": 3, "runs": 2, "warm_up": 1, **work}
    bare = Case(name, **common)
    ways = [("managed", [*host.as_account(account), *SBXSH], theirs),
            ("by ssh", ssh(account), theirs),
            ("on a terminal", [*BARE, shlex.join(IN_TERMINAL) + ' "${*@Q}"', "-", *standalone],
             work["folder"])]
    return [bare, *(Case(f"{name}, {way}", within=words, baseline=bare, target=target,
                         **common | {"folder": folder}) for way, words, folder in ways)]


def measure():
    start_sshd()
    origin.start()
    cases = start_cases() + output_cases()
    for name in "300 times /bin/true", "C build", "tar x, rm -r":
        cases += each_way(name, *files.kinds_of_work()[name])
    requests = {"command": [*BARE, origin.curl(f"{origin.INTERCEPTED}/small?[1-2000]")],
                "folder": host.repository("plain")}
    cases += each_way("2,000 requests", 1.4, requests, MASKED_AGENT, sandboxes.sbxsh(MASKING))
    return timing.measure(cases)
