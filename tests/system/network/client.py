"""Clients that do what curl will not. They run inside the sandbox, and print what they got.

usage: client.py COMMAND [ARGUMENT...]

Each command is a function below. Byte arguments take escapes such as \\r and \\x00.
"""

import codecs
import contextlib
import hashlib
import http.client
import ipaddress
import select
import socket
import ssl
import sys
import threading
import time

HTTP_PROXY = ("127.0.0.1", 3128)
SOCKS_PROXY = ("127.0.0.1", 1080)
PATIENCE = 30
COMMANDS = {}


def command(function):
    COMMANDS[function.__name__] = function
    return function


def unescape(text):
    return codecs.decode(text, "unicode_escape").encode("latin-1")


def show(data):
    print(data.decode("latin-1").replace("\r\n", "\n"), end="", flush=True)


def read_until(connection, end):
    """Takes no byte past `end`, and stops early if the connection does."""
    data = b""
    while not data.endswith(end) and (byte := connection.recv(1)):
        data += byte
    return data


def show_rest(connection):
    try:
        while data := connection.recv(65536):
            show(data)
    except ConnectionResetError:
        print("<reset>")


def open_socks(host, port, operation=1):
    """Returns the connection and the reply code. A host in <> is sent as an address."""
    if host.startswith("<"):
        packed = ipaddress.ip_address(host[1:-1]).packed
        address = bytes([1 if len(packed) == 4 else 4]) + packed
    else:
        address = bytes([3, len(unescape(host))]) + unescape(host)
    connection = socket.create_connection(SOCKS_PROXY)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    for byte in bytes([5, 1, 0, 5, operation, 0]) + address + int(port).to_bytes(2, "big"):
        connection.sendall(bytes([byte]))
    replies = b"".join(connection.recv(1) for _ in range(12))
    return connection, replies[3]


def open_tunnel(host, port, way="connect"):
    if way == "socks":
        connection, reply = open_socks(host, port)
        assert reply == 0, reply
        return connection
    connection = socket.create_connection(HTTP_PROXY)
    connection.sendall(f"CONNECT {host}:{port} HTTP/1.1\r\n\r\n".encode())
    head = read_until(connection, b"\r\n\r\n")
    assert head.startswith(b"HTTP/1.1 200"), head
    return connection


def take_steps(connection, steps):
    for step in steps:
        if step == ".":
            connection.shutdown(socket.SHUT_WR)
        elif step.startswith("?"):
            show(read_until(connection, unescape(step[1:])))
        else:
            connection.sendall(unescape(step))
    show_rest(connection)


@command
def send(*steps):
    """Talks to the HTTP proxy until it closes. "?TEXT" waits for TEXT, and "." stops sending."""
    with socket.create_connection(HTTP_PROXY) as connection:
        take_steps(connection, steps)


@command
def socks(host, port, operation="1"):
    print("reply", open_socks(host, port, int(operation))[1])


@command
def verdicts(host):
    """Asks for port 80 of the host as a URL, by CONNECT and by SOCKS."""
    found = []
    for request in (f"GET http://{host}/", f"CONNECT {host}:80"):
        with socket.create_connection(HTTP_PROXY) as connection:
            connection.sendall(unescape(request) + b" HTTP/1.1\r\n\r\n")
            status = int(read_until(connection, b"\r\n").split()[1])
            found.append({200: "reached", 400: "refused", 403: "refused"}.get(status, status))
    reply = open_socks(host, 80)[1]
    print(*found, {0: "reached", 2: "refused"}.get(reply, reply))


@command
def echo(way, host):
    """Hears the greeting, sends 8 MiB and an urgent byte, stops sending, and gets the 8 back."""
    data = bytes(range(256)) * 32768
    connection = open_tunnel(host, 7, way)
    show(read_until(connection, b"\n"))

    def upload():
        connection.sendall(data[:-100])
        connection.send(b"!", socket.MSG_OOB)
        connection.sendall(data[-100:])
        connection.shutdown(socket.SHUT_WR)

    threading.Thread(target=upload).start()
    print("whole" if connection.makefile("rb").read() == data else "damaged")


@command
def hear(way, host, wanted, sent=""):
    """Sends a text to port 7, and shows what comes up to the wanted one."""
    connection = open_tunnel(host, 7, way)
    connection.sendall(unescape(sent))
    show(read_until(connection, unescape(wanted)))


@command
def tls(way, host, server_name):
    """Sends a real hello in records of 50 bytes, a few bytes at a time."""
    incoming, outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
    session = ssl.create_default_context().wrap_bio(incoming, outgoing, False, server_name)
    with contextlib.suppress(ssl.SSLWantReadError):
        session.do_handshake()
    hello = outgoing.read()[5:]
    connection = open_tunnel(host, 443, way)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    for start in range(0, len(hello), 50):
        record = hello[start:start + 50]
        for piece in (b"\x16", b"\x03\x01" + len(record).to_bytes(2, "big"), record):
            connection.sendall(piece)
            time.sleep(0.001)
    while data := connection.recv(65536):
        incoming.write(data)
        try:
            session.do_handshake()
            return print("shook hands")
        except ssl.SSLWantReadError:
            connection.sendall(outgoing.read())
        except ssl.SSLError as error:
            return print(error.reason)


@command
def fresh(count):
    """Fetches a page over that many new connections, one after the other."""
    statuses = []
    for _ in range(int(count)):
        connection = http.client.HTTPConnection(*HTTP_PROXY)
        connection.request("POST", "http://ok.test/upload", b"data")
        statuses.append(connection.getresponse().status)
        connection.close()
    print(statuses.count(200))


@command
def upload(url, size):
    """Sends the whole body before it reads anything."""
    connection = http.client.HTTPConnection(*HTTP_PROXY)
    connection.request("POST", url, bytes(int(size)))
    print(connection.getresponse().status)


@command
def stall(way, size):
    """Asks for a large body, and reads it only after the proxy has had time to run ahead."""
    connection = http.client.HTTPConnection(*HTTP_PROXY)
    if way == "connect":
        connection.set_tunnel("ok.test", 80)
    connection.request("GET", f"http://ok.test/chunked/{size}")
    response = connection.getresponse()
    time.sleep(0.5)
    print(hashlib.file_digest(response, "sha256").hexdigest())


@command
def crowd(count):
    """Holds that many idle connections until stdin closes."""
    held = [socket.create_connection(HTTP_PROXY) for _ in range(int(count))]
    select.select([sys.stdin], [], [], PATIENCE)
    for connection in held:
        connection.close()


if __name__ == "__main__":
    socket.setdefaulttimeout(PATIENCE)
    COMMANDS[sys.argv[1]](*sys.argv[2:])
