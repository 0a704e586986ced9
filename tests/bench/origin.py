"""nginx, among the test servers, and the commands that fetch from it."""

import functools
import os
import pathlib
import resource

import host

TUNNELLED = "https://ok.test:8001"
INTERCEPTED = "https://inj.test:8001"
INTERCEPTED_2 = "https://inj.test:8002"
LARGE_MEBIBYTES = 1024

AMONG_SERVERS = ["as_root", "nsenter", "--net=/run/netns/servers",
                 "--setuid", str(os.getuid()), "--setgid", str(os.getgid())]


@functools.cache
def start():
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    site = pathlib.Path("/dev/shm/site")
    site.mkdir()
    (site / "small").write_bytes(os.urandom(1024))
    block = os.urandom(1 << 20)
    with (site / "large").open("wb") as large:
        large.writelines([block] * LARGE_MEBIBYTES)
    host.unpack("nginx")
    host.serve(["nginx", "-e", "stderr", "-p", site, "-c", host.BENCH / "nginx.conf"],
               ["--tcp", "sport", "8002"], AMONG_SERVERS)


def curl(url, options=""):
    """Loading the roots would take curl longer than most of what is measured, so it does not."""
    return ('curl --silent --show-error --fail --fail-early --insecure '
            f'--header "Authorization: Bearer $TOKEN" {options} "{url}"')
