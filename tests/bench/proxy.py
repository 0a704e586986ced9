"""HTTPS through the proxy."""

import sys

import host
import origin
import sandboxes
import timing
from origin import INTERCEPTED, INTERCEPTED_2, TUNNELLED, curl
from sandboxes import BARE, MASKING, TUNNELLING
from timing import Case

ROUNDS = 5


def start_tinyproxy():
    host.unpack("tinyproxy")
    settings = host.HOME / "tinyproxy.conf"
    settings.write_text("Port 8888\nListen 127.0.0.1\nTimeout 60\nLogLevel Critical\n")
    host.serve(["tinyproxy", "-d", "-c", settings], ["--tcp", "sport", "8888"])
    return sandboxes.behind(8888)


def start_mitmproxy():
    host.unpack("mitmproxy")
    host.serve(["mitmdump", "--quiet", "--listen-host", "127.0.0.1", "--listen-port", "8889",
                "--set", "stream_large_bodies=1m", "--set",
                "ssl_verify_upstream_trusted_ca=/etc/ssl/certs/ca-certificates.crt"],
               ["--tcp", "sport", "8889"])
    return sandboxes.behind(8889, host.HOME / ".mitmproxy/mitmproxy-ca-cert.pem")


def check(routes, url, intercepts):
    """With verification on, the issuer shows whether each route does what its row says."""
    for name, route in routes.items():
        said = host.run(*route, f"curl -fsSv -o /dev/null {url}/small 2>&1",
                        cwd=host.repository("plain"))
        if ("issuer: CN=sbxsh test CA" not in said) != intercepts:
            sys.exit(f"{name} does not treat {url} as it should:\n{said}")


def compare(work, script, routes, target=None, rounds=ROUNDS, **options):
    """The peers are slow, so each has one round."""
    common = {"command": [*BARE, script], "folder": host.repository("plain"), **options}
    direct = Case(f"{work}: direct", rounds=rounds, **common)
    return [direct, *(Case(f"{work}: {name}", within=route, baseline=direct, **common,
                           rounds=rounds if name == "sbxsh" else 1,
                           target=target if name == "sbxsh" else None)
                      for name, route in routes.items())]


def measure():
    origin.start()
    ours = {"sbxsh": sandboxes.sbxsh(MASKING)}
    tunnels = {"sbxsh": sandboxes.sbxsh(TUNNELLING), "tinyproxy": start_tinyproxy(),
               "srt": sandboxes.srt(TUNNELLING)}
    readers = {**ours, "mitmproxy": start_mitmproxy(), "srt": sandboxes.srt(MASKING)}
    check(tunnels, TUNNELLED, intercepts=False)
    check(readers, INTERCEPTED, intercepts=True)
    large = {"mebibytes": origin.LARGE_MEBIBYTES}
    return timing.measure([
        *compare("1 GiB, tunnelled", curl(f"{TUNNELLED}/large"), tunnels, 0.8, **large),
        *compare("1 GiB, intercepted", curl(f"{INTERCEPTED}/large"), readers, 0.85, **large),
        *compare("1 GiB by HTTP/2", curl(f"{INTERCEPTED_2}/large"), ours, rounds=2, **large),
        *compare("2,000 requests", curl(f"{INTERCEPTED}/small?[1-2000]"), readers, 1.4),
        *compare("200 connections",
                 f"for _ in {{1..200}}; do {curl(f'{INTERCEPTED}/small')} || exit; done",
                 readers, 1.3, rounds=3),
        *compare("200 connections of one curl",
                 curl(f"{INTERCEPTED}/small?[1-200]", "--header 'Connection: close'"), ours),
    ])
