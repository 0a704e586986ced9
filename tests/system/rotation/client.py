"""An agent that reads its token once, and keeps one connection to each host.

usage: client.py VARIABLE | FILE PATTERN

For each line "HOST PATH" on stdin it prints the status and the body, on one line. "token" prints
what it has for the token.
"""

import http.client
import os
import re
import sys
import urllib.parse

if len(sys.argv) > 2:
    with open(sys.argv[1]) as file:
        token = re.search(sys.argv[2], file.read())[1]
else:
    token = os.environ.get(sys.argv[1], "unset")
proxy = urllib.parse.urlsplit(os.environ["HTTPS_PROXY"])
connections = {}


def ask(host, path):
    if host not in connections:
        connections[host] = http.client.HTTPSConnection(proxy.hostname, proxy.port)
        connections[host].set_tunnel(host)
    try:
        connections[host].request("GET", path, headers={"Authorization": f"Bearer {token}"})
        response = connections[host].getresponse()
        return f"{response.status} {' '.join(response.read().decode().split())}"
    except (OSError, http.client.HTTPException) as error:
        del connections[host]
        return f"broken {error!r}"


for line in sys.stdin:
    print(token if line == "token\n" else ask(*line.split()), flush=True)
