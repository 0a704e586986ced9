"""A DNS server over UDP that knows a fixed table of names, and forwards nothing."""

import contextlib
import ipaddress
import socket
import struct

HEADER = struct.Struct("!6H")
TYPES = {1: "A", 28: "AAAA"}
TYPE_OF_IP_VERSION = {4: 1, 6: 28}
ANSWER_FLAGS = 0x8580  # a response, authoritative, recursion asked for and available
NO_SUCH_NAME = 3
POINTER_TO_QUESTION = 0xC000 | HEADER.size


def parse_question(packet):
    """Returns the name in lower case, the type, and the question's bytes."""
    labels = []
    at = HEADER.size
    while length := packet[at]:
        labels.append(packet[at + 1:at + 1 + length].decode("ascii", "backslashreplace"))
        at += 1 + length
    kind, _ = struct.unpack_from("!HH", packet, at + 1)
    return ".".join(labels).lower(), kind, packet[HEADER.size:at + 5]


def records(addresses, kind):
    """They live for no time, so that every look-up shows in the log."""
    return [
        struct.pack("!HHHIH", POINTER_TO_QUESTION, kind, 1, 0, len(address.packed)) + address.packed
        for address in map(ipaddress.ip_address, addresses)
        if TYPE_OF_IP_VERSION[address.version] == kind
    ]


class Server:
    def __init__(self, address, names, log):
        self.names = names
        self.log = log
        self.socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        self.socket.bind((address, 53))

    def fileno(self):
        return self.socket.fileno()

    def answer_waiting(self):
        with contextlib.suppress(BlockingIOError):
            while True:
                packet, client = self.socket.recvfrom(4096)
                if reply := self.reply_to(packet):
                    self.socket.sendto(reply, client)

    def reply_to(self, packet):
        try:
            name, kind, question = parse_question(packet)
        except (IndexError, struct.error):
            self.log(f"dns malformed {packet!r}")
            return None
        self.log(f"dns {TYPES.get(kind, kind)} {name}")
        role, addresses = self.names.get(name, (None, []))
        if role == "silent":
            return None
        answers = records(addresses, kind)
        flags = ANSWER_FLAGS | (0 if role else NO_SUCH_NAME)
        header = HEADER.pack(int.from_bytes(packet[:2], "big"), flags, 1, len(answers), 0, 0)
        return header + question + b"".join(answers)
