"""Whatever happens to pyprof, the target runs on unchanged."""

import collections
import contextlib
import itertools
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
    Recording,
    children,
    is_free,
    ready,
    record,
    recording,
    run,
    started,
    thread_states,
    wait_until,
)

UNHARMED = {"wrong": 0, "interrupted": 0}
# At 10,000 Hz several samples fall in each call, and about one in the computation that leads into it.
CALLS = size(400, 2000)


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
    command = sys.executable, WORKLOADS / "interrupted.py", 0, CALLS
    recorded = record("-r", 10000, "--engine", engine, *options, "--", *command)
    assert recorded.stdout == "0 interrupted\n"
    assert recorded.total > 100


SOCKET_TIMEOUT = """
import ctypes, errno, signal, socket, struct, sys
libc, buffer = ctypes.CDLL(None, use_errno=True), ctypes.create_string_buffer(128)
ours, theirs = socket.socketpair()
ours.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, struct.pack("ll", 0, 1000))
calls = (lambda: libc.recv(ours.fileno(), buffer, 1, 0), lambda: libc.read(ours.fileno(), buffer, 1),
         lambda: libc.sigtimedwait(buffer, None, struct.pack("ll", 0, 100000)))
failures = set()
for _ in range(int(sys.argv[1]) // len(calls)):
    for call in calls:
        sum(range(3000)); call(); failures.add(errno.errorcode[ctypes.get_errno()])
print(*failures)
"""


def test_no_call_with_a_timeout_is_interrupted(engine):
    recorded = record("-r", 10000, "--engine", engine, "--", sys.executable, "-Sc", SOCKET_TIMEOUT, CALLS // 2)
    assert recorded.stdout == "EAGAIN\n"


def test_every_signal_arrives_once(engine, counter, tmp_path):
    signals = size(1000, 3000)
    with sampling(counter, engine, tmp_path):
        for _ in range(signals):
            os.kill(counter.pid, signal.SIGRTMIN)
            time.sleep(0.0001)
        assert findings(counter) == UNHARMED | {"signals": signals}


def plan_rounds(count):
    """Pairs of a moment and a signal: any nine in a row hold every pair. The first round also times the start."""
    pairs = itertools.product(["sampling", "starting", "sampling"], [signal.SIGKILL, signal.SIGSTOP, signal.SIGINT])
    return list(itertools.islice(itertools.cycle(pairs), count))


class SignalledRuns:
    """Starts a sampler again and again, and signals it at a random time while it is starting or sampling."""

    def __init__(self, counter, *command, signals_at_once=3):
        self.counter, self.command, self.signals_at_once = counter, command, signals_at_once
        self.chance = random.Random(8)
        self.start_up = 0
        self.signals = 0
        self.counts = collections.Counter()

    def signal_target(self):
        for _ in range(self.signals_at_once):
            os.kill(self.counter.pid, signal.SIGRTMIN)
            self.signals += 1

    def await_moment(self, sampler, moment):
        began = time.monotonic()
        if moment == "starting":
            select.select([sampler.stderr], [], [], self.chance.uniform(0, self.start_up))
            self.counts["starting"] += 1
        else:
            assert "sampling process" in sampler.stderr.readline()
            self.start_up = time.monotonic() - began
            for _ in range(3):
                self.signal_target()
                time.sleep(self.chance.uniform(0, 0.004))
        self.counts["with a thread held"] += not is_free(self.counter.pid)

    @contextlib.contextmanager
    def signalled(self, moment, number):
        """Its process group gets the signal, as from a terminal. Afterwards all of its processes have ended."""
        with started(*self.command, stderr=subprocess.PIPE) as sampler:
            self.await_moment(sampler, moment)
            self.signal_target()
            os.killpg(sampler.pid, number)
            self.signal_target()
            self.counts[number.name] += 1
            yield
            if number == signal.SIGSTOP:
                os.killpg(sampler.pid, signal.SIGKILL)
            messages = sampler.communicate(timeout=PATIENCE)[1]
            assert sampler.returncode in ({0, -number} if number == signal.SIGINT else {-signal.SIGKILL}), messages


@pytest.mark.parametrize("sampler", ENGINES)
def test_a_signal_to_pyprof_at_any_moment_leaves_the_target_running(sampler, counter, tmp_path, record_property):
    runs = SignalledRuns(counter, PYPROF, "record", *options_for(counter, sampler, tmp_path))
    rounds = plan_rounds(size(27 if sampler == "ptrace" else 9, 2000))  # only ptrace holds threads
    for moment, number in rounds:
        with runs.signalled(moment, number):
            assert findings(counter) == UNHARMED | {"signals": runs.signals}
        assert is_free(counter.pid)
    assert findings(counter) == UNHARMED | {"signals": runs.signals}
    record_property(sampler, f"{len(rounds)} rounds, 0 harmed, {runs.signals} signals; {dict(runs.counts)}")


def test_a_signal_to_pyprof_loses_no_byte_of_a_stream(user, record_property):
    """A signal may rightly cut a transfer short, so this target gets none."""
    rounds = plan_rounds(size(15, 1000))
    with ready(*user.prefix, sys.executable, user.copy("streams.py")) as target:
        options = options_for(target, "ptrace", user.folder)
        runs = SignalledRuns(target, *user.pyprof, "record", *options, signals_at_once=0)
        for moment, number in rounds:
            with runs.signalled(moment, number):
                assert findings(target) == {"short": 0, "wrong": 0}
        wait_until(lambda: is_free(target.pid))
        assert findings(target) == {"short": 0, "wrong": 0}
    record_property("streams", f"{len(rounds)} rounds, 0 bytes lost; {dict(runs.counts)}")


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


def test_the_same_checks_expose_a_careless_sampler(counter):
    """It writes to the target, stops sleeping threads, swallows signals, and traces from the signalled process."""
    runs = SignalledRuns(counter, sys.executable, "-S", "-c", CARELESS_SAMPLER, counter.pid, counter.greeting)
    harms = set()

    def has_done_every_harm():
        with runs.signalled("sampling", signal.SIGSTOP):
            seen = findings(counter, patience=0.1)
            harms.update(["stopped"] if not seen and "t" in thread_states(counter.pid) else [])
        seen = seen or json.loads(counter.stdout.readline())
        harms.update(name for name, right in (UNHARMED | {"signals": runs.signals}).items() if seen[name] != right)
        return harms == {"stopped", "wrong", "interrupted", "signals"}

    wait_until(has_done_every_harm)


def kill_sampler_among_signals(pyprof, counter):
    for turn in range(100):
        os.kill(counter.pid, signal.SIGRTMIN)
        if turn == 50:
            os.kill(children(pyprof.pid)[0], signal.SIGKILL)
    assert "the sampler process died" in pyprof.communicate(timeout=PATIENCE)[1]
    assert pyprof.returncode == 1
    assert is_free(counter.pid)


def test_the_samplers_own_death_loses_no_signal_and_no_sample(engine, counter, tmp_path, record_property):
    def samples_stored():
        return Recording.parse(run("report", "-f", "raw", tmp_path / "run.pyprof").stdout).total

    rounds = size(10 if engine == "ptrace" else 2, 200)  # only ptrace can hold a signal
    for _ in range(rounds - 1):
        with sampling(counter, engine, tmp_path) as pyprof:
            time.sleep(0.01)
            kill_sampler_among_signals(pyprof, counter)
    with sampling(counter, engine, tmp_path, "-o", tmp_path / "run.pyprof") as pyprof:
        wait_until(samples_stored)
        taken = samples_stored()
        kill_sampler_among_signals(pyprof, counter)
    seen = findings(counter)
    assert (seen["signals"], seen["wrong"]) == (100 * rounds, 0)
    assert Recording.parse((tmp_path / "out.txt").read_text()).total >= taken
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
import ctypes, sys, threading, time
lib = ctypes.CDLL(sys.argv[1])
def sticks():
    lib.spin(1000000); lib.get_stuck(10 ** 9)
def runs():
    end = time.thread_time() + 0.2
    while time.thread_time() < end: lib.spin(100000)
print("ready", flush=True)
input()
for _ in range(int(sys.argv[2])): threading.Thread(target=sticks).start(); lib.spin(1000000)
runs()
print("done", flush=True)
"""


def test_threads_stuck_in_the_kernel_hold_up_nothing(engine, libhazards, tmp_path):
    """`runs` comes after the threads and lasts for 2,000 periods, which a sampler that waits for them misses."""
    with ready(sys.executable, "-Sc", STUCK, libhazards, size(40, 200)) as target:
        with sampling(target, engine, tmp_path) as pyprof:
            print(file=target.stdin, flush=True)
            assert target.stdout.readline() == "done\n"
            pyprof.terminate()
            assert pyprof.wait(PATIENCE) == 0
        assert "D" in thread_states(target.pid)
        assert is_free(target.pid)
    assert Recording.parse((tmp_path / "out.txt").read_text()).within("runs").total > 100


def test_a_target_that_dies_mid_sample_is_still_reaped_by_its_parent(engine, tmp_path):
    for _ in range(size(15 if engine == "ptrace" else 2, 15)):  # only a tracer can keep a process from its parent
        with ready(sys.executable, "-Sc", "print(flush=True)\nwhile True: pass") as target:  # noqa: SIM117
            with sampling(target, engine, tmp_path) as pyprof:
                target.kill()
                assert target.wait(PATIENCE) == -signal.SIGKILL
                assert pyprof.wait(PATIENCE) == 0
