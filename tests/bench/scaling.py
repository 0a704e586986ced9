"""Each cost at a large size, against a tenth of that size."""

import shlex

import host
import origin
import sandboxes
import start
import timing
from sandboxes import BARE, HOSTS, MASKING, SBXSH, TUNNELLING, sbxsh
from timing import Case

ROUNDS = 3


def host_rules(count):
    """The host that is used comes last."""
    folder = host.repository("plain")
    rules = [f"{'*.' * (number % 2)}host-{number}.example" for number in range(count - len(HOSTS))]
    sandbox = sbxsh({"network": {"allowedDomains": rules + HOSTS}})
    fetch = origin.curl(f"{origin.TUNNELLED}/small?[1-200]", "--header 'Connection: close'")
    name = f"{count:,} host rules"
    return [*start.pair(name, sandbox, folder, (None, None), rounds=ROUNDS),
            Case(f"{name}, 200 connections", [*BARE, fetch], folder, ROUNDS, within=sandbox)]


def path_rules(count):
    """Each denies a file that exists in the workspace, and so needs a mount and a watch."""
    folder = host.repository(f"rules-{count}")
    host.fill(folder, count)
    return start.pair(f"{count:,} path rules", sbxsh(sandboxes.deny_read(*folder.rglob("*.js"))),
                      folder, (None, None), rounds=ROUNDS)


def sessions(count):
    folder = host.HOME / f"sessions-{count}"
    for number in range(count):
        (folder / str(number)).mkdir(parents=True)
        (folder / f"{number}/README.md").touch()
    lasting = shlex.join([*SBXSH, "sleep 600 >/dev/null 2>&1 &"])
    found = f'for each in *; do env --chdir "$each" {lasting} || exit; done'
    among = [*BARE, f'{found}; cd 0 && eval "$0"']
    return [Case(f"{count} sessions, starting all", [*BARE, found], folder, ROUNDS),
            start.start(f"{count} sessions, joining one", SBXSH, folder, rounds=2, within=among)]


def connections(count):
    """h2load opens all at once, and ends with 0 whatever became of them."""
    def case(kind, url, settings):
        script = (f"h2load --h1 --clients {count} --requests {count * 5} {url}/small | "
                  f"grep -F ' {count * 5} succeeded'")
        return Case(f"{count:,} connections, {kind}", [*BARE, script], host.repository("plain"),
                    ROUNDS, within=settings and sbxsh(settings))

    network = MASKING["network"] | {"tlsTerminate": {"maxTunnels": count}}
    return [case("direct", origin.TUNNELLED, None),
            case("tunnelled", origin.TUNNELLED, TUNNELLING),
            case("intercepted", origin.INTERCEPTED, MASKING | {"network": network})]


def measure():
    origin.start()
    cases = []
    sizes = {host_rules: 10_000, path_rules: 1000, sessions: 200, connections: 2000}
    for make, size in sizes.items():
        for small, large in zip(make(size // 10), make(size)):
            large.baseline = small
            large.target = None if large.name.endswith("direct") else 10
            cases += small, large
    return timing.measure(cases)
