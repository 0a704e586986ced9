"""Dawdles on three connections to the proxy until it hangs up, beside a tunnel that is quiet."""

import contextlib
import select
import socket
import time

PATIENCE = 180


def connect(port, opening):
    line = socket.create_connection(("127.0.0.1", port), PATIENCE)
    line.sendall(opening)
    return line


def has_ended(line):
    with contextlib.suppress(ConnectionError):
        while select.select([line], [], [], 0)[0]:
            if not line.recv(4096):
                return True
        return False
    return True


tunnel = connect(3128, b"CONNECT ok.test:7 HTTP/1.1\r\nHost: ok.test:7\r\n\r\n")
answers = tunnel.makefile("rb")
assert b"hello from ok.test\n" in answers
tunnel.sendall(b"first\n")
assert answers.readline() == b"first\n"

lines = {"head": connect(3128, b"GET http://ok.test/ HTTP/1.1\r\nX-Slow: "),
         "SOCKS": connect(1080, b"\x05"),
         "idle": connect(3128, b"")}
time.sleep(1)
assert not any(map(has_ended, lines.values())), "refused at once, so not for being slow"
for _ in range(PATIENCE):
    if all(map(has_ended, lines.values())):
        break
    with contextlib.suppress(ConnectionError):
        lines["head"].sendall(b"x")  # progress must earn it no more time
    time.sleep(1)
for name, line in lines.items():
    print(f"{name}:", "cut off" if has_ended(line) else "open")
tunnel.sendall(b"second\n")
print("tunnel:", "open" if answers.readline() == b"second\n" else "cut off")
