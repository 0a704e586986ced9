"""usage: plain.py CHECK: asserts that sockets behave as with no sandbox, and prints "ok"."""

import array
import contextlib
import ctypes
import errno
import fcntl
import os
import signal
import socket
import struct
import sys
import tempfile
import threading
import time

from calls import listening

libc = ctypes.CDLL(None, use_errno=True)
LEVEL = socket.SOL_SOCKET


def datagram(name=None):
    one = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    if name:
        one.bind(name)
    return one


def connected(name, own_name=None):
    one = socket.socket(socket.AF_UNIX)
    if own_name:
        one.bind(own_name)
    one.connect(name)
    return one


@contextlib.contextmanager
def fails(code):
    try:
        yield
    except OSError as error:
        assert error.errno == code, error
    else:
        raise AssertionError(f"no {errno.errorcode[code]}")


def fork(action):
    child = os.fork()
    if not child:
        try:
            action()
            os._exit(0)
        finally:
            os._exit(1)
    return child


def status(child):
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def in_thread(action):
    thread = threading.Thread(target=action, daemon=True)
    thread.start()
    return thread


def address_of(name):
    return struct.pack("H108s", socket.AF_UNIX, name.encode())


def raw_connect(one, name):
    """Unlike Python's, it does not try again. Returns an errno."""
    return ctypes.get_errno() if libc.connect(one.fileno(), address_of(name), 110) else 0


def send_many(one, messages):
    """sendmmsg for pairs of name and data. Returns the length of each that was sent."""
    kept = [[ctypes.create_string_buffer(part) for part in (address_of(name), data)]
            for name, data in messages]
    parts = [array.array("L", [ctypes.addressof(data), len(data) - 1]) for _, data in kept]
    entries = array.array("L")
    for (name, _), part in zip(kept, parts):
        entries.extend([ctypes.addressof(name), 110, part.buffer_info()[0], 1, 0, 0, 0, 0])
    count = libc.sendmmsg(one.fileno(), ctypes.c_void_p(entries.buffer_info()[0]), len(kept), 0)
    return list(entries[7::8][:max(count, 0)])


def datagrams():
    for name in "server", b"\0" + os.getcwdb():
        with datagram(name) as server, datagram(name * 2) as client:
            client.sendto(b"ask", name)
            data, sender = server.recvfrom(9)
            assert (data, sender) == (b"ask", name * 2)
            server.sendmsg([b"an", b"", b"swer"], [], 0, sender)
            assert client.recvfrom(9) == (b"answer", name)
            client.connect(name)
            os.write(client.fileno(), b"1")
            client.sendmsg([b""])
            client.sendmsg([bytes(150_000)])
            assert [len(server.recv(200_000)) for _ in range(3)] == [1, 0, 150_000]
            with fails(errno.EMSGSIZE):
                client.sendmsg([bytes(50_000_000)])
        datagram(name * 3).close()
        for closed in name, name * 3:
            with fails(errno.ECONNREFUSED):
                datagram().sendto(b"late", closed)
    datagram(name).close()
    datagram(name).close()
    with datagram("a") as a, datagram("b") as b:
        assert send_many(a, [("b", b"1"), ("a", b"22"), ("absent", b""), ("b", b"4")]) == [1, 2]
        assert (b.recv(9), a.recv(9)) == (b"1", b"22")
        with fails(errno.EAGAIN):
            while True:
                a.sendto(b"x", socket.MSG_DONTWAIT, "b")
    for kind in socket.SOCK_DGRAM, socket.SOCK_SEQPACKET:
        near, far = socket.socketpair(type=kind)
        near.sendmsg([b"pair"])
        assert far.recv(9) == b"pair"
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        udp.sendto(b"udp", udp.getsockname())
        assert udp.recv(9) == b"udp"


def passing():
    """Descriptors and credentials, also from a thread of a process that cannot be traced."""
    libc.prctl(4, 0)  # PR_SET_DUMPABLE
    own = struct.pack("3i", os.getpid(), os.getuid(), os.getgid())
    for kind in socket.SOCK_DGRAM, socket.SOCK_STREAM:
        near, far = socket.socketpair(type=kind)
        reader, writer = os.pipe()
        in_thread(lambda: socket.send_fds(near, [b"x"], [reader, writer])).join()
        os.close(writer)
        copies = socket.recv_fds(far, 9, 9)[1]
        os.write(copies[1], b"through")
        os.close(copies[1])
        assert os.read(reader, 9) == b"through" and os.read(copies[0], 9) == b""
        for closed in [fd for fd in range(40) if libc.fcntl(fd, fcntl.F_GETFD) < 0]:
            with fails(errno.EBADF):
                socket.send_fds(near, [b"x"], [reader, closed])
        with fails(errno.EINVAL):
            socket.send_fds(near, [b"x"], [reader] * 254)
        far.setsockopt(LEVEL, socket.SO_PASSCRED, 1)
        for control in [], [(LEVEL, socket.SCM_CREDENTIALS, own)]:
            in_thread(lambda: near.sendmsg([b"x"], control)).join()
            assert far.recvmsg(9, 99)[1] == [(LEVEL, socket.SCM_CREDENTIALS, own)]
        with fails(errno.EPERM):
            near.sendmsg([b"x"], [(LEVEL, socket.SCM_CREDENTIALS, struct.pack("i", 1) + own[4:])])


def peer_of(one):
    return struct.unpack("3i", one.getsockopt(LEVEL, socket.SO_PEERCRED, 12))


def peers():
    ids = os.getuid(), os.getgid()
    for name in "server", "\0" + os.getcwd():
        with listening(name) as server, connected(name) as client:
            assert peer_of(client) == peer_of(server.accept()[0]) == (os.getpid(), *ids)
            children = []
            for action in (lambda: connected(name),
                           lambda: in_thread(lambda: connected(name)).join(),
                           lambda: connected(name, name + "-client")):
                children.append(fork(action))
                assert status(children[-1]) == 0
            assert [peer_of(server.accept()[0]) for _ in children] == [(c, *ids) for c in children]
    assert peer_of(socket.socketpair()[0])[0] == os.getpid()
    # gunicorn, for one, decodes each client's name.
    with listening("decoder") as server:
        for _ in range(300):
            with connected("decoder"):
                assert server.accept()[1].isascii()


def tcp_pair():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return socket.create_connection(server.getsockname()), server.accept()[0]


def streams():
    data = os.urandom(6_000_001)
    for near, far in socket.socketpair(), tcp_pair():
        sender = fork(lambda: near.sendmsg([data[:5], data[5:300_000], data[300_000:]]))
        time.sleep(0.05)
        # Under a tracer, the sender's SIGCHLD would cut MSG_WAITALL short.
        assert far.makefile("rb").read(len(data)) == data and status(sender) == 0
        count = near.sendmsg([data * 9], [], socket.MSG_DONTWAIT)
        assert 0 < count < len(data) * 9
        assert far.recv(count, socket.MSG_WAITALL) == (data * 9)[:count]
        near.shutdown(socket.SHUT_WR)
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        with fails(errno.EPIPE):
            near.sendmsg([b"x"], [], socket.MSG_NOSIGNAL)
        assert status(fork(lambda: near.sendmsg([b"x"]))) == -signal.SIGPIPE


def full_server():
    server = listening("full", 0)
    return server, connected("full")


def waiting():
    """Calls that wait hold up no other, end with their caller, and go on when there is room."""
    full, _ = full_server()
    doomed, *callers = [fork(lambda: connected("full")) for _ in range(20)]
    time.sleep(0.1)
    with listening("free"):
        connected("free")
    os.kill(doomed, signal.SIGKILL)
    assert status(doomed) == -signal.SIGKILL
    for _ in range(20):
        full.accept()
    assert {status(caller) for caller in callers} == {0}


def signals():
    full, _ = full_server()
    one = socket.socket(socket.AF_UNIX)
    signal.signal(signal.SIGALRM, lambda *_: None)
    signal.setitimer(signal.ITIMER_REAL, 0.05, 0.05)
    assert raw_connect(one, "full") == errno.EINTR

    # With SA_RESTART the handler runs, as its byte shows, and the call goes on.
    signal.siginterrupt(signal.SIGALRM, False)
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer)
    helper = fork(lambda: ([os.read(reader, 1) for _ in range(3)], full.accept()))
    assert raw_connect(one, "full") == 0 and status(helper) == 0
    signal.setitimer(signal.ITIMER_REAL, 0)

    other = socket.socket(socket.AF_UNIX)
    other.setsockopt(LEVEL, socket.SO_SNDTIMEO, struct.pack("2l", 0, 100_000))
    assert raw_connect(other, "full") == errno.EAGAIN

    child = fork(lambda: connected("full"))
    time.sleep(0.05)
    os.kill(child, signal.SIGSTOP)
    assert os.WIFSTOPPED(os.waitpid(child, os.WUNTRACED)[1])
    os.kill(child, signal.SIGCONT)
    full.accept()
    assert status(child) == 0


def storm():
    """However signals fall, each message is sent once."""
    near, far = socket.socketpair()
    numbers = [b"%5d" % number for number in range(1500)]

    def send():
        signal.signal(signal.SIGALRM, lambda *_: None)
        signal.setitimer(signal.ITIMER_REAL, 0.001, float(sys.argv[2]))
        for number in numbers:
            near.sendmsg([number])

    sender = fork(send)
    near.close()
    assert far.makefile("rb").read() == b"".join(numbers) and status(sender) == 0


def successor():
    """How a daemon finds out that it is the only one."""
    for kind in socket.SOCK_STREAM, socket.SOCK_SEQPACKET:
        for name in f"stale{kind}", f"\0stale{os.getpid()}":
            with socket.socket(socket.AF_UNIX, kind) as earlier:
                earlier.bind(name)
            with socket.socket(socket.AF_UNIX, kind) as server:
                with fails(errno.ECONNREFUSED):
                    server.connect(name)
                if name[0] != "\0":
                    os.unlink(name)
                server.bind(name)
                server.listen()
                with socket.socket(socket.AF_UNIX, kind) as client:
                    client.connect(name)
                server.accept()[0].close()
                server.setblocking(False)
                with fails(errno.EAGAIN):
                    server.accept()


def turned_away():
    with contextlib.ExitStack() as stack, tempfile.TemporaryDirectory(dir=".") as folder:
        for code in errno.EACCES, errno.EPROTOTYPE, errno.EAGAIN:
            name = f"{folder}/{code}"
            kind = socket.SOCK_SEQPACKET if code == errno.EPROTOTYPE else socket.SOCK_STREAM
            server = stack.enter_context(socket.socket(socket.AF_UNIX, kind))
            server.bind(name)
            server.listen(0)
            if code == errno.EACCES:
                os.chmod(name, 0)
            if code == errno.EAGAIN:
                stack.enter_context(connected(name))
            with socket.socket(socket.AF_UNIX) as client:
                client.setblocking(False)
                with fails(code):
                    client.connect(name)
                client.bind(f"{name}.own")


def restarts():
    """However signals fall, a connect that the kernel restarts is made once."""
    signal.signal(signal.SIGALRM, lambda *_: None)
    signal.siginterrupt(signal.SIGALRM, False)
    signal.setitimer(signal.ITIMER_REAL, 0.001, float(sys.argv[2]))
    with listening("server") as server:
        for _ in range(1500):
            with connected("server"):
                server.accept()[0].close()
    signal.setitimer(signal.ITIMER_REAL, 0)


if __name__ == "__main__":
    os.chdir(tempfile.mkdtemp())
    globals()[sys.argv[1]]()
    print("ok")
