"""`listen NAME` serves three Unix sockets and prints each that hears; `call NAME` tries them."""

import select
import socket
import sys

name = sys.argv[2]
KINDS = {
    "stream": (socket.SOCK_STREAM, name + ".stream"),
    "datagram": (socket.SOCK_DGRAM, name + ".datagram"),
    "abstract": (socket.SOCK_STREAM, "\0" + name),
}


def listen():
    servers = {}
    for label, (kind, address) in KINDS.items():
        server = socket.socket(socket.AF_UNIX, kind)
        server.bind(address)
        if kind == socket.SOCK_STREAM:
            server.listen()
        servers[server] = label
    print("ready", flush=True)
    while True:
        for server in select.select(list(servers), [], [])[0]:
            if server.type == socket.SOCK_STREAM:
                server.accept()
            else:
                server.recv(1)
            print(servers[server], flush=True)


def call():
    for label, (kind, address) in KINDS.items():
        try:
            if kind == socket.SOCK_STREAM:
                socket.socket(socket.AF_UNIX, kind).connect(address)
            else:
                socket.socketpair(type=kind)[0].sendto(b"x", address)
            print(label)
        except OSError:
            pass


{"listen": listen, "call": call}[sys.argv[1]]()
