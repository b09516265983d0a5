"""A stop never changes what a system call returns. All of this runs without privileges, where threads are stopped."""

import contextlib
import fcntl
import json
import os
import signal
import socket
import struct
import subprocess
import sys
import termios
import time

import pytest

from campaign import size
from harness import PATIENCE, children, is_free, names, ready, run_command, started, thread_statuses, wait_until

STOPPING = ["--engine", "ptrace", "-r", 5000]
CALLS = {
    "pipes": ["write", "writev"],
    "sending": ["send", "send-tcp", "sendmsg", "sendfile", "splice"],
    "receiving": ["recv", "recvmsg"],
    "devices": ["getrandom", "urandom", "zero"],
    "fallocate": ["fallocate"],
    "waits": ["epoll_wait"],
}


@pytest.mark.parametrize("calls", CALLS)
def test_no_call_is_cut_short_or_fails(user, calls):
    seconds = size(0.06, 0.15)  # at least 300 periods for each kind of call
    recorded = user.record(*STOPPING, "--", sys.executable, "-S", user.copy("transfers.py"), seconds, *CALLS[calls])
    assert json.loads(recorded.stdout) == {}
    assert recorded.within("repeat").total


PRINTS = "line = 'x' * 999999\nfor _ in range(20): print(line)"


def test_unbuffered_output_arrives_whole(user):
    assert len(user.record("-r", 5000, "--", sys.executable, "-Suc", PRINTS).stdout) == 20_000_000


READS_RANDOM = """
import ctypes, os, select, sys
ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_long(-1))  # under Yama, let anyone trace us
print(flush=True)
short = 0
while not select.select([0], [], [], 0)[0]:
    short += len(os.getrandom(1 << 22)) != 1 << 22
print(short, "short")
"""


def test_dump_cuts_no_call_short(user):
    with ready(*user.prefix, sys.executable, "-c", READS_RANDOM) as target:
        for _ in range(5):
            assert "<module>" in run_command(*user.pyprof, "dump", "-p", target.pid).stdout
        assert target.communicate("\n", timeout=PATIENCE)[0] == "0 short\n"


def test_top_cuts_no_call_short(user):
    with ready(*user.prefix, sys.executable, "-c", READS_RANDOM) as target:
        with started(*user.pyprof, "top", "--delay", 0.1, "-p", target.pid) as top:
            assert any("<module>" in line for line in top.stdout)
            top.terminate()
            top.communicate(timeout=PATIENCE)
        assert target.communicate("\n", timeout=PATIENCE)[0] == "0 short\n"


WRITES_ONCE = """
import ctypes, os, signal, sys
ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_long(-1))  # under Yama, let anyone trace us
signal.signal(signal.SIGUSR1, lambda *_: None)
data = bytes(range(256)) * (1 << 18)
def writes(): return os.write(int(sys.argv[1]), data)
print(flush=True)
print(writes())
"""
WHOLE = 64 << 20


class CutWrite:
    """A target that is in the middle of one long write, which a stop has cut and pyprof is seeing through."""

    def __init__(self, target, pipe, pyprof):
        self.target, self.pipe, self.pyprof = target, pipe, pyprof
        self.taken = 0

    def take(self, most):
        piece = os.read(self.pipe.fileno(), most)
        assert piece[:1] in (bytes([self.taken % 256]), b"")
        self.taken += len(piece)
        return piece

    def is_waiting_while_traced(self):
        (status,) = thread_statuses(self.target.pid)
        return status["State"][0] == "S" and status["TracerPid"] != "0"

    def await_cut(self):
        def is_cut():
            self.take(1 << 16)
            return self.is_waiting_while_traced()

        wait_until(is_cut)

    def in_pipe(self):
        return struct.unpack("i", fcntl.ioctl(self.pipe, termios.FIONREAD, bytes(4)))[0]

    def result(self):
        """What the write returned, once all that it wrote is read."""
        while not self.pipe.closed and self.take(1 << 20):
            pass
        return int(self.target.communicate(timeout=PATIENCE)[0])


@pytest.fixture
def cut(user):
    reader, writer = os.pipe()
    with (
        open(reader, "rb", 0) as pipe,
        ready(*user.prefix, sys.executable, "-c", WRITES_ONCE, writer, pass_fds=[writer]) as target,
    ):
        os.close(writer)
        command = [*user.pyprof, "record", *STOPPING, "--idle", "-p", target.pid, "-o", user.folder / "out.txt"]
        with started(*command, stderr=subprocess.PIPE) as pyprof:
            assert "sampling process" in pyprof.stderr.readline()
            write = CutWrite(target, pipe, pyprof)
            write.await_cut()
            yield write


def test_a_signal_with_a_handler_still_ends_the_call_with_its_true_count(cut):
    cut.target.send_signal(signal.SIGUSR1)
    assert cut.result() == cut.taken < WHOLE


def test_an_ignored_signal_ends_nothing(cut):
    cut.target.send_signal(signal.SIGWINCH)
    cut.target.send_signal(signal.SIGPIPE)
    assert cut.result() == cut.taken == WHOLE


def test_a_reader_that_goes_away_leaves_the_true_count(cut):
    wait_until(lambda: cut.is_waiting_while_traced() and cut.in_pipe())
    written = cut.taken + cut.in_pipe()
    cut.pipe.close()
    assert written <= cut.result() <= written + (1 << 16)


def test_pyprof_ends_without_waiting_for_the_call_and_its_count_stays_true(cut, user):
    (sampler,) = children(cut.pyprof.pid)
    cut.pyprof.terminate()
    cut.pyprof.communicate(timeout=PATIENCE)
    assert cut.pyprof.returncode == 0
    assert "writes" in (user.folder / "out.txt").read_text()
    cut.target.send_signal(signal.SIGUSR1)
    assert cut.result() == cut.taken < WHOLE

    def has_ended():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            return all(status["State"][0] == "Z" for status in thread_statuses(sampler))
        return True

    wait_until(has_ended)


def test_the_call_ends_whole_even_if_the_sampler_is_killed(cut):
    os.kill(children(cut.pyprof.pid)[0], signal.SIGKILL)
    wait_until(lambda: is_free(cut.target.pid))
    assert cut.result() == cut.taken == WHOLE


def test_a_second_recording_works_while_the_first_sees_the_call_through(cut, user):
    assert user.record("-p", cut.target.pid, "-d", 0.2, "--idle").within("writes").total
    assert cut.result() == cut.taken == WHOLE


RECEIVES = """
import ctypes, mmap, socket, sys
ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_long(-1))  # under Yama, let anyone trace us
connection, buffer, got = socket.create_connection(("127.0.0.1", int(sys.argv[1]))), mmap.mmap(-1, 1 << 30), 0
print(flush=True)
try:
    while size := connection.recv_into(buffer, 0, socket.MSG_WAITALL): got += size
except ConnectionResetError: print("reset after", got)
"""


def test_a_reset_is_not_taken_for_the_end_of_a_stream(user):
    """The last stop comes as the last byte arrives, so the rest of the call gets nothing but the reset."""

    def is_traced_and_waiting():
        (status,) = thread_statuses(target.pid)
        return status["State"][0] == "S" and status["TracerPid"] != "0"

    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        ready(*user.prefix, sys.executable, "-c", RECEIVES, server.getsockname()[1]) as target,
        server.accept()[0] as connection,
        started(*user.pyprof, "record", *STOPPING, "-p", target.pid, "-o", os.devnull, stderr=subprocess.DEVNULL),
    ):
        sent = 0
        while not is_traced_and_waiting():
            sent += connection.send(bytes(1 << 15))
            time.sleep(0.005)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        connection.close()
        assert target.communicate(timeout=PATIENCE)[0] == f"reset after {sent}\n"


def is_kernel_worker(stack):
    return any("iou-" in label for label in stack)


@pytest.mark.parametrize("options", [("--engine", "ptrace"), ("--engine", "read", "--idle")], ids=" ".join)
def test_the_kernels_io_uring_thread_gets_no_python_stack(user, options):
    recorded = user.record("-t", "-r", 1000, *options, "--", sys.executable, user.copy("polling_ring.py"))
    assert {names(stack)[1:2] for stack in recorded.stacks if is_kernel_worker(stack)} == {("[native thread]",)}


IDLE_RING = """
import ctypes, os, struct, time
libc = ctypes.CDLL(None)
libc.prctl(0x59616D61, ctypes.c_long(-1))  # under Yama, let anyone trace us
ring = libc.syscall(425, 8, ctypes.create_string_buffer(struct.pack("5I", 0, 0, 2, 0, 100), 120))
libc.syscall(426, ring, 0, 0, 2, None, ctypes.c_long(0))
print(flush=True)
input()
"""


def test_the_kernels_io_uring_thread_is_not_kept_from_going_idle(user):
    def worker_sleeps():
        return [status["State"][0] for status in thread_statuses(pid) if "iou-" in status["Name"]] == ["S"]

    command = [*user.pyprof, "record", *STOPPING, "-o", os.devnull, "--", sys.executable, "-c", IDLE_RING]
    with ready(*command, stderr=subprocess.DEVNULL) as pyprof:
        (pid,) = children(children(pyprof.pid)[-1])
        wait_until(worker_sleeps)
        threads = json.loads(run_command(*user.pyprof, "dump", "--json", "-p", pid).stdout)
        assert [thread["os_thread_id"] for thread in threads if "<module>" in str(thread)] == [pid]
