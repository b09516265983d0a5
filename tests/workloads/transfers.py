"""Makes each system call that a stop could cut short or fail, again and again, and prints those that went wrong.

The arguments are the seconds for each call, and then the calls' names, or none for all. The data is checked too.
"""
import ctypes
import errno
import json
import os
import random
import select
import socket
import sys
import tempfile
import time

SIZE = 1 << 20
DATA = random.Random(1).getrandbits(8 * SIZE).to_bytes(SIZE, "little")
PIECES = [DATA[:1], DATA[1:70000], b"", DATA[70000:900000], DATA[900000:]]
libc = ctypes.CDLL(None, use_errno=True)


def beside(work, theirs, ours):
    """Runs `work` on one end in a child that is not sampled, so that only our end is ever stopped."""
    child = os.fork()
    if not child:
        os.close(ours)
        os.set_inheritable(theirs, True)
        os.execvp("perl", ["perl", "-e", work, str(theirs), source.name])
    os.close(theirs)
    return child


LOAD = 'open F, "<", $ARGV[1]; { local $/; $data = <F> }'
CHECK = LOAD + 'open P, "<&=", $ARGV[0]; $wrong ||= $got ne $data while read P, $got, length $data; exit !!$wrong'
FEED = LOAD + '$SIG{PIPE} = sub { exit }; open P, ">&=", $ARGV[0]; $| = 1; print P $data while 1'


def repeat(call, least=3):
    end, results = time.monotonic() + float(sys.argv[1]), []
    while time.monotonic() < end or len(results) < least:
        results.append(call())
    return results.count(False)


def socket_ends():
    return tuple(end.detach() for end in socket.socketpair())


def tcp_ends():
    with socket.create_server(("127.0.0.1", 0)) as server:
        client = socket.create_connection(server.getsockname())
        client.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1 << 16)
        return server.accept()[0].detach(), client.detach()


def sending(make_ends, send):
    theirs, ours = make_ends()
    child = beside(CHECK, theirs, ours)
    with open(ours, "wb", 0) if make_ends is os.pipe else socket.socket(fileno=ours) as end:
        wrong = repeat(lambda: send(end) == SIZE)
    return wrong + (os.waitpid(child, 0)[1] != 0)


def receiving(receive):
    theirs, ours = socket_ends()
    child = beside(FEED, theirs, ours)
    with socket.socket(fileno=ours) as end:
        wrong = repeat(lambda: receive(end) == DATA)
    os.waitpid(child, 0)
    return wrong


def receive_in_pieces(end):
    pieces = [bytearray(len(piece)) for piece in PIECES]
    return end.recvmsg_into(pieces, 0, socket.MSG_WAITALL)[0] == SIZE and b"".join(pieces)


def splice_through_pipe(end):
    """A pipe holds less than the whole, so each part must go through whole."""
    reader, writer = os.pipe()
    libc.fcntl(writer, 1031, SIZE)  # F_SETPIPE_SZ
    os.write(writer, DATA)
    sent = libc.splice(reader, None, end.fileno(), None, ctypes.c_size_t(SIZE), 0)
    os.close(reader)
    os.close(writer)
    return sent


def reading(path, read):
    with open(path, "rb", 0) as device:
        return repeat(lambda: read(device.fileno()) == SIZE)


def reserve_shared_memory():
    with open(os.memfd_create("reserved")) as memory:
        return libc.posix_fallocate(memory.fileno(), ctypes.c_long(0), ctypes.c_long(32 * SIZE)) == 0


def wait_briefly(poll):
    sum(range(3000))
    return libc.epoll_wait(poll.fileno(), ctypes.create_string_buffer(16), 1, 1) == 0 or (
        ctypes.get_errno() != errno.EINTR
    )


CALLS = {
    "write": lambda: sending(os.pipe, lambda end: os.write(end.fileno(), DATA)),
    "writev": lambda: sending(os.pipe, lambda end: os.writev(end.fileno(), PIECES)),
    "send": lambda: sending(socket_ends, lambda end: end.send(DATA)),
    "send-tcp": lambda: sending(tcp_ends, lambda end: end.send(DATA)),
    "sendmsg": lambda: sending(socket_ends, lambda end: end.sendmsg(PIECES)),
    "sendfile": lambda: sending(socket_ends, lambda end: os.sendfile(end.fileno(), source.fileno(), 0, SIZE)),
    "splice": lambda: sending(socket_ends, splice_through_pipe),
    "recv": lambda: receiving(lambda end: end.recv(SIZE, socket.MSG_WAITALL)),
    "recvmsg": lambda: receiving(receive_in_pieces),
    "getrandom": lambda: repeat(lambda: len(os.getrandom(SIZE)) == SIZE),
    "urandom": lambda: reading("/dev/urandom", lambda fd: len(os.read(fd, SIZE))),
    "zero": lambda: reading("/dev/zero", lambda fd: os.readv(fd, [bytearray(len(piece)) for piece in PIECES])),
    "fallocate": lambda: repeat(reserve_shared_memory),
    "epoll_wait": lambda: repeat(lambda poll=select.epoll(): wait_briefly(poll), least=150),  # noqa: B008
}

with tempfile.NamedTemporaryFile() as source:
    source.write(DATA)
    source.flush()
    wrong = {name: CALLS[name]() for name in sys.argv[2:] or CALLS}
print(json.dumps({name: count for name, count in wrong.items() if count}))
