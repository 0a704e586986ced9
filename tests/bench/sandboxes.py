"""The sandboxes, each as the words that come before a command string."""

import itertools
import json
import os
import pathlib
import platform
import shlex

import host

BARE = ["bash", "-c"]
SBXSH = ["sbxsh", "-c"]
CAPPED = [str(host.BENCH.parents[1] / "build/capped/bin/sbxsh"), "-c"]  # sees Landlock ABI 2
PEERS = pathlib.Path("/var/cache/sbxsh-tests/peers/node_modules")
MACHINE = {"x86_64": "x64", "aarch64": "arm64"}[platform.machine()]  # as npm names it

# ok.test is tunnelled. inj.test gets the secret, and so is intercepted.
HOSTS = ["ok.test", "inj.test"]
TUNNELLING = {"network": {"allowedDomains": HOSTS}}
MASKING = {
    "network": {"allowedDomains": HOSTS, "tlsTerminate": {}},
    "credentials": {"envVars": [{"name": "TOKEN", "mode": "mask", "injectHosts": ["inj.test"]}]},
}

numbers = itertools.count()


def save(settings):
    path = host.HOME / f"settings-{next(numbers)}.json"
    path.write_text(json.dumps(settings))
    return str(path)


def deny_read(*paths):
    return {"filesystem": {"denyRead": [str(path) for path in paths]}}


def bwrap(folder):
    return ["bwrap", "--ro-bind", "/", "/", "--bind", str(folder), str(folder), "--unshare-all",
            "--proc", "/proc", "--dev", "/dev", *BARE]


def sbxsh(settings):
    return ["sbxsh", "--settings", save({"sandbox": settings}), "-c"]


def srt(settings=None):
    """Takes the same settings as sbxsh, and adds the keys that srt insists on."""
    host.unpack("ripgrep", "socat")
    settings = dict(settings or {})
    for group, required in {
        "network": {"allowedDomains": [], "deniedDomains": []},
        "filesystem": {"denyRead": [], "allowWrite": ["."], "denyWrite": []},
    }.items():
        settings[group] = required | settings.get(group, {})
    return [str(PEERS / ".bin/srt"), "--settings", save(settings), "-c"]


def codex():
    """Its own program, without the node script that npm puts before it."""
    program, = PEERS.glob(f"@openai/codex-linux-{MACHINE}/vendor/*/bin/codex")
    return [str(program), "sandbox", "--permission-profile", ":workspace", "--", *BARE]


def mxc(folder, command):
    """Copilot's executor takes the command in a file, so these are all the words."""
    return [str(PEERS / f"@microsoft/mxc-sdk/bin/{MACHINE}/lxc-exec"), save({
        "version": "1.0.0",
        "containment": "bubblewrap",
        "process": {"commandLine": shlex.join([*BARE, command]), "cwd": str(folder)},
        "filesystem": {"readwritePaths": [str(folder)], "readonlyPaths": ["/usr", "/etc"]},
        "network": {"egress": {"default": "deny"}},
    })]


def behind(port, authority=None):
    """No sandbox, but a proxy on that port."""
    return ["env", f"https_proxy=http://127.0.0.1:{port}",
            f"CURL_CA_BUNDLE={authority or os.environ['NODE_EXTRA_CA_CERTS']}", *BARE]
