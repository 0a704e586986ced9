"""usage: greeter.py serve|call PATH

Serves a greeting to anyone on a Unix socket, or prints what such a socket says.
"""
import os
import socket
import sys

role, path = sys.argv[1:]
with socket.socket(socket.AF_UNIX) as own:
    if role == "call":
        own.connect(path)
        sys.exit(print(own.makefile().read()))
    os.umask(0)
    own.bind(path)
    own.listen()
    while True:
        with own.accept()[0] as caller:
            caller.sendall(b"hello from the host")
