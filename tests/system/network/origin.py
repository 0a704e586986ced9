"""A scripted server on the host's loopback. It logs to stdout what it hears.

usage: origin.py ADDRESS PORT STEP...

On each connection it waits for a request's head, and then takes the steps: "?TEXT" waits for TEXT,
"!" resets the connection, and all else is sent. Texts take escapes such as \\r.
If the variable ORIGIN_TLS is set, it speaks TLS with that path's .crt and .key, and the step "."
ends its TLS in good order.
"""

import contextlib
import os
import socket
import ssl
import struct
import sys

from client import read_until, show, unescape


def converse(connection, steps):
    for step in ["?\r\n\r\n", *steps]:
        if step == "!":
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        elif step == ".":
            connection.unwrap()
        elif step.startswith("?"):
            show(read_until(connection, unescape(step[1:])))
        else:
            connection.sendall(unescape(step))


def secure(connection):
    if not (path := os.environ.get("ORIGIN_TLS")):
        return connection
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(f"{path}.crt", f"{path}.key")
    return context.wrap_socket(connection, server_side=True)


def main(address, port, *steps):
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    listener = socket.create_server((address, int(port)), family=family)
    print("listening", flush=True)
    while True:
        with listener.accept()[0] as connection, contextlib.suppress(OSError):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with secure(connection) as secured:
                converse(secured, steps)


if __name__ == "__main__":
    main(*sys.argv[1:])
