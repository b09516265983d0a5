"""Whatever happens to pyprof, the target runs on unchanged."""

import collections
import contextlib
import json
import os
import random
import select
import signal
import subprocess
import sys
import time

import pytest

from campaign import ENGINES, size
from harness import (
    PATIENCE,
    PYPROF,
    WORKLOADS,
    children,
    is_free,
    ready,
    record,
    recording,
    started,
    thread_states,
    wait_until,
)

UNHARMED = {"wrong": 0, "interrupted": 0}


@pytest.fixture
def counter(libhazards):
    with ready(sys.executable, WORKLOADS / "signal_counter.py", libhazards) as target:
        yield target


def findings(counter, patience=PATIENCE):
    """None if one of its threads stands still."""
    print(file=counter.stdin, flush=True)
    return json.loads(counter.stdout.readline()) if select.select([counter.stdout], [], [], patience)[0] else None


def options_for(target, engine, tmp_path):
    return "-p", target.pid, "-r", 10000, "--engine", engine, "-o", tmp_path / "out.txt"


def sampling(target, engine, tmp_path, *options):
    return recording(*options_for(target, engine, tmp_path), *options)


@pytest.mark.parametrize("options", [(), ("--idle",)], ids=" ".join)
def test_no_call_is_interrupted(engine, options):
    recorded = record("-r", 10000, "--engine", engine, *options, "--", sys.executable, WORKLOADS / "interrupted.py", 2)
    assert recorded.stdout == "0 interrupted\n"
    assert recorded.total > 100


SOCKET_TIMEOUT = """
import ctypes, errno, signal, socket, struct, time
libc, buffer = ctypes.CDLL(None, use_errno=True), ctypes.create_string_buffer(128)
ours, theirs = socket.socketpair()
ours.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, struct.pack("ll", 0, 1000))
calls = (lambda: libc.recv(ours.fileno(), buffer, 1, 0), lambda: libc.read(ours.fileno(), buffer, 1),
         lambda: libc.sigtimedwait(buffer, None, struct.pack("ll", 0, 100000)))
failures, end = set(), time.time() + 2
while time.time() < end:
    for call in calls:
        sum(range(3000)); call(); failures.add(errno.errorcode[ctypes.get_errno()])
print(*failures)
"""


def test_nor_is_a_socket_with_a_timeout(engine):
    assert record("-r", 10000, "--engine", engine, "--", sys.executable, "-c", SOCKET_TIMEOUT).stdout == "EAGAIN\n"


def test_every_signal_arrives_once(engine, counter, tmp_path):
    with sampling(counter, engine, tmp_path):
        for _ in range(3000):
            os.kill(counter.pid, signal.SIGRTMIN)
            time.sleep(0.0001)
        assert findings(counter) == UNHARMED | {"signals": 3000}


class Blows:
    """Starts a sampler again and again, and strikes it at a random moment: in a third of the rounds as it starts up."""

    def __init__(self, counter, *command, signals_at_once=3):
        self.counter, self.command, self.signals_at_once = counter, command, signals_at_once
        self.chance = random.Random(8)
        self.start_up = 0
        self.signals = 0
        self.struck = collections.Counter()

    def signal_target(self):
        for _ in range(self.signals_at_once):
            os.kill(self.counter.pid, signal.SIGRTMIN)
            self.signals += 1

    def await_moment(self, sampler):
        began = time.monotonic()
        if self.start_up and self.chance.random() < 1 / 3:
            select.select([sampler.stderr], [], [], self.chance.uniform(0, self.start_up))
            self.struck["starting"] += 1
        else:
            assert "sampling process" in sampler.stderr.readline()
            self.start_up = time.monotonic() - began
            for _ in range(3):
                self.signal_target()
                time.sleep(self.chance.uniform(0, 0.004))
        self.struck["with a thread held"] += not is_free(self.counter.pid)

    @contextlib.contextmanager
    def deal(self, blow):
        """Its process group gets the blow, as from a terminal. Afterwards all of its processes have ended."""
        with started(*self.command, stderr=subprocess.PIPE) as sampler:
            self.await_moment(sampler)
            self.signal_target()
            os.killpg(sampler.pid, blow)
            self.signal_target()
            self.struck[blow.name] += 1
            yield
            if blow == signal.SIGSTOP:
                os.killpg(sampler.pid, signal.SIGKILL)
            messages = sampler.communicate(timeout=PATIENCE)[1]
            assert sampler.returncode in ({0, -blow} if blow == signal.SIGINT else {-signal.SIGKILL}), messages


@pytest.mark.parametrize("sampler", ENGINES)
def test_a_blow_to_pyprof_at_any_moment_leaves_the_target_running(sampler, counter, tmp_path, record_property):
    blows = Blows(counter, PYPROF, "record", *options_for(counter, sampler, tmp_path))
    rounds = size(30, 2000)
    for _ in range(rounds):
        with blows.deal(blows.chance.choice([signal.SIGKILL, signal.SIGSTOP, signal.SIGINT])):
            assert findings(counter) == UNHARMED | {"signals": blows.signals}
        assert is_free(counter.pid)
    assert findings(counter) == UNHARMED | {"signals": blows.signals}
    record_property(sampler, f"{rounds} rounds, 0 harmed, {blows.signals} signals; {dict(blows.struck)}")


def test_nor_does_it_lose_a_byte_of_a_stream(user, record_property):
    """A signal may rightly cut a transfer short, so this target gets none."""
    rounds = size(15, 1000)
    with ready(*user.prefix, sys.executable, user.copy("streams.py")) as target:
        options = options_for(target, "ptrace", user.folder)
        blows = Blows(target, *user.pyprof, "record", *options, signals_at_once=0)
        for _ in range(rounds):
            with blows.deal(blows.chance.choice([signal.SIGKILL, signal.SIGSTOP, signal.SIGINT])):
                assert findings(target) == {"short": 0, "wrong": 0}
        wait_until(lambda: is_free(target.pid))
        assert findings(target) == {"short": 0, "wrong": 0}
    record_property("streams", f"{rounds} rounds, 0 bytes lost; {dict(blows.struck)}")


CARELESS_SAMPLER = """
import ctypes, os, sys, time
SEIZE, INTERRUPT, CONTINUE, ALL_THREADS = 0x4206, 0x4207, 7, 0x40000000
def ptrace(request, tid): ctypes.CDLL(None).ptrace(request, tid, None, None)
with open(f"/proc/{sys.argv[1]}/mem", "wb", 0) as memory: os.pwrite(memory.fileno(), b"?", int(sys.argv[2]))
threads = list(map(int, os.listdir(f"/proc/{sys.argv[1]}/task")))
for tid in threads: ptrace(SEIZE, tid)
print("sampling process", file=sys.stderr, flush=True)
while True:
    for tid in threads: ptrace(INTERRUPT, tid); os.waitpid(tid, ALL_THREADS); ptrace(CONTINUE, tid)
    time.sleep(0.001)
"""


def test_the_same_blows_expose_a_careless_sampler(counter):
    """It writes to the target, stops sleeping threads, swallows signals, and traces from the process that is struck."""
    blows = Blows(counter, sys.executable, "-S", "-c", CARELESS_SAMPLER, counter.pid, counter.greeting)
    harms = set()

    def has_done_every_harm():
        with blows.deal(signal.SIGSTOP):
            seen = findings(counter, patience=0.1)
            harms.update(["stopped"] if not seen and "t" in thread_states(counter.pid) else [])
        seen = seen or json.loads(counter.stdout.readline())
        harms.update(name for name, right in (UNHARMED | {"signals": blows.signals}).items() if seen[name] != right)
        return harms == {"stopped", "wrong", "interrupted", "signals"}

    wait_until(has_done_every_harm)


def test_even_the_samplers_own_death_loses_no_signal_and_no_sample(engine, counter, tmp_path, record_property):
    rounds = size(10, 200)
    for _ in range(rounds):
        with sampling(counter, engine, tmp_path) as pyprof:
            time.sleep(0.05)
            for turn in range(100):
                os.kill(counter.pid, signal.SIGRTMIN)
                if turn == 50:
                    os.kill(children(pyprof.pid)[0], signal.SIGKILL)
            assert "the sampler process died" in pyprof.communicate(timeout=PATIENCE)[1]
            assert pyprof.returncode == 1
        assert is_free(counter.pid)
    seen = findings(counter)
    assert (seen["signals"], seen["wrong"]) == (100 * rounds, 0)
    assert (tmp_path / "out.txt").read_text()
    record_property(f"{engine}, the sampler itself killed", f"{rounds} rounds; {seen}")


def test_a_sampler_that_was_itself_stopped_lets_go_when_pyprof_dies(engine, counter, tmp_path):
    with sampling(counter, engine, tmp_path) as pyprof:
        (sampler,) = children(pyprof.pid)
        os.kill(sampler, signal.SIGSTOP)
        wait_until(lambda: thread_states(sampler) == {"T"})
        pyprof.kill()
        pyprof.communicate(timeout=PATIENCE)
    assert is_free(counter.pid)
    assert findings(counter) == UNHARMED | {"signals": 0}


def test_job_control_is_left_as_found(engine, counter, tmp_path):
    with sampling(counter, engine, tmp_path, "--idle") as pyprof:
        for _ in range(30):
            os.kill(counter.pid, signal.SIGSTOP)
            assert os.WIFSTOPPED(os.waitpid(counter.pid, os.WUNTRACED)[1])
            wait_until(lambda: thread_states(counter.pid) == {"T"})
            os.kill(counter.pid, signal.SIGCONT)
            wait_until(lambda: is_free(counter.pid))
        os.kill(counter.pid, signal.SIGSTOP)
        wait_until(lambda: thread_states(counter.pid) == {"T"})
        pyprof.terminate()
        assert pyprof.wait(PATIENCE) == 0
    stopped = record("-p", counter.pid, "-d", 0.1, "--idle", "--engine", engine)
    assert stopped.share(lambda stack: stack[-1] == "[stopped]") == 1
    assert thread_states(counter.pid) == {"T"}
    os.kill(counter.pid, signal.SIGCONT)
    assert findings(counter)["wrong"] == 0


STUCK = """
import ctypes, sys, threading
lib = ctypes.CDLL(sys.argv[1])
def sticks():
    lib.spin(1000000); lib.get_stuck(10 ** 9)
def runs():
    while True: lib.spin(100000)
def starts():
    while True: threading.Thread(target=sticks).start(); lib.spin(3000000)
threading.Thread(target=runs, daemon=True).start()
print("ready", flush=True)
starts()
"""


def test_threads_stuck_in_the_kernel_hold_up_nothing(engine, libhazards):
    with ready(sys.executable, "-c", STUCK, libhazards) as target:
        recorded = record("-p", target.pid, "-d", 1, "-r", 5000, "--engine", engine)
        assert "D" in thread_states(target.pid)
        assert is_free(target.pid)
    assert recorded.within("runs").total > 100


def test_a_target_that_dies_mid_sample_is_still_reaped_by_its_parent(engine, tmp_path):
    for _ in range(15):
        with ready(sys.executable, "-c", "print(flush=True)\nwhile True: pass") as target:  # noqa: SIM117
            with sampling(target, engine, tmp_path) as pyprof:
                target.kill()
                assert target.wait(PATIENCE) == -signal.SIGKILL
                assert pyprof.wait(PATIENCE) == 0
