"""A scripted server on the host's loopback. It logs to stdout what it hears.

usage: origin.py ADDRESS PORT STEP...

On each connection it waits for a request's head, and then takes the steps: "?TEXT" waits for TEXT,
"!" resets the connection, and all else is sent. Texts take escapes such as \\r.
"""

import contextlib
import socket
import struct
import sys

from client import read_until, show, unescape


def converse(connection, steps):
    for step in ["?\r\n\r\n", *steps]:
        if step == "!":
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        elif step.startswith("?"):
            show(read_until(connection, unescape(step[1:])))
        else:
            connection.sendall(unescape(step))


def main(address, port, *steps):
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    listener = socket.create_server((address, int(port)), family=family)
    print("listening", flush=True)
    while True:
        with listener.accept()[0] as connection, contextlib.suppress(ConnectionError):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            converse(connection, steps)


if __name__ == "__main__":
    main(*sys.argv[1:])
