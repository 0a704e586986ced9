"""What the benchmark sets up on the throw-away host: accounts, repositories and services."""

import functools
import os
import pathlib
import shlex
import subprocess
import sys
import time

BENCH = pathlib.Path(__file__).resolve().parent
HOME = pathlib.Path.home()
STATE = pathlib.Path("/run/test-host")
SECRET = "sesame-0123456789abcdef0123456789abcdef"

# Both are enrolled. The second has a mask, from root's store.
AGENT = "agent"
MASKED_AGENT = "masked"
MASK_POLICY = """
accounts = ( { users = [ "masked" ]; sandbox = {
    network = { allowedDomains = [ "inj.test" ]; tlsTerminate = {}; };
    credentials = {
        envVars = ( { name = "TOKEN"; mode = "mask"; injectHosts = [ "inj.test" ]; } );
    };
}; } );
"""


def run(*words, **options):
    """Returns the command's output. A failure ends the benchmark."""
    words = [str(word) for word in words]
    done = subprocess.run(words, text=True, capture_output=True, **{"input": "", **options})
    if done.returncode:
        sys.exit(f"{shlex.join(words)[:500]} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def as_account(name):
    """Words that run a command as that user, unconfined."""
    return ["as_root", "setpriv", "--reuid", name, "--regid", name, "--init-groups",
            "env", "--unset", "TOKEN", f"HOME=/home/{name}", f"USER={name}", f"LOGNAME={name}"]


def serve(words, socket_filter, where=()):
    """Starts a service, which ends with the host, and waits until ss shows its socket."""
    log = HOME / "services.log"
    with log.open("a") as output:
        service = subprocess.Popen([*where, *map(str, words)], stdin=subprocess.DEVNULL,
                                   stdout=output, stderr=output)
    while not run(*where, "ss", "--no-header", "--listening", *socket_filter):
        if service.poll() is not None:
            sys.exit(f"{words} ended:\n{log.read_text()}")
        time.sleep(0.05)


@functools.cache
def unpack(*guests):
    run("as_root", BENCH.parent / "host/guest", "unpack", *guests)


def mount_homes():
    """On the machine's own disk, to remove so many files afterwards can take minutes."""
    image = "/dev/shm/homes"
    run("mkfs.ext4", "-q", "-N", "1000000", image, "4G")
    run("as_root", "mount", "--no-mtab", "--options", "loop", image, "/home")
    run("as_root", "install", "--directory", "--owner", os.getuid(), "--group", os.getgid(), HOME)


def enroll():
    """Also puts the shipped policy in /etc/sbxsh, where standalone commands read it too."""
    os.environ["TOKEN"] = SECRET
    for name in AGENT, MASKED_AGENT:
        run("as_root", "useradd", "--create-home", "--no-log-init", "--shell", "/bin/bash", name)
        run("as_root", "sbxctl", "enroll", name)
    run("as_root", "install", "-D", "-m", "644", "/dev/stdin", "/etc/sbxsh/policy.d/mask.conf",
        input=MASK_POLICY)
    serve(["as_root", "sbxpolicyd", "--foreground"], ["--unix", "src", "/run/sbxsh/policyd.sock"])
    run("as_root", "sbxctl", "secret", "set", "TOKEN", input=SECRET)


def end_sessions():
    run(BENCH / "end-sessions")


def make_repository(folder, owner=()):
    run(*owner, "git", "init", "--quiet", folder)
    run(*owner, "tee", folder / "README.md", input="A scratch repository.\n")
    run(*owner, "git", "-C", folder, "add", "README.md")
    run(*owner, "git", "-C", folder, "-c", "user.name=Bench", "-c", "user.email=bench@ok.test",
        "commit", "--quiet", "--message", "Begin")
    return folder


@functools.cache
def repository(name):
    return make_repository(HOME / name)


@functools.cache
def workspace_of(account):
    return make_repository(pathlib.Path("/home", account, "work"), as_account(account))


def fill(folder, count, text=""):
    """Makes files, twenty to a folder, in packages of a hundred."""
    for number in range(count):
        parent = folder / f"package-{number // 100}" / f"part-{number // 20 % 5}"
        if number % 20 == 0:
            parent.mkdir(parents=True)
        (parent / f"file-{number % 20}.js").write_text(text)


@functools.cache
def large_repository():
    """Has 100,000 files in 6,000 folders, and ten more that are named .env."""
    folder = repository("large")
    fill(folder / "packages", 100_000)
    for number in range(0, 1000, 100):
        (folder / f"packages/package-{number}/.env").write_text("KEY=value\n")
    return folder
