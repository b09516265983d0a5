"""On-CPU, --idle and --gil select what the kernel and the interpreter say, not what functions are called."""

import resource
import signal
import sys
from pathlib import Path

import pytest

from harness import (
    PATIENCE,
    WORKLOADS,
    Recording,
    is_marked,
    names,
    ready,
    record,
    record_at_least,
    recording,
    wait_until,
)

WAITERS = ("sleeps", "locks", "reads", "polls")


def wait_for_cpu_time(task, seconds):
    def used():
        return int((task / "schedstat").read_text().split()[0]) / 1e9

    end = used() + seconds
    wait_until(lambda: used() >= end)


def test_by_default_only_running_threads_count(python, engine, tmp_path):
    path = tmp_path / "out.txt"
    with (
        ready(python.path, "-S", WORKLOADS / "waits.py") as target,
        recording("-p", target.pid, "-r", 2000, "--engine", engine, "-o", path) as pyprof,
    ):
        for spinner in list(Path(f"/proc/{target.pid}/task").iterdir())[-2:]:  # listed in the order of their creation
            wait_for_cpu_time(spinner, 0.05)
        pyprof.send_signal(signal.SIGINT)
        assert pyprof.wait(PATIENCE) == 0
    recorded = Recording.parse(path.read_text())
    assert recorded.share(lambda stack: "spins" in names(stack)) > 0.8, recorded
    assert not any(recorded.within(name).total for name in WAITERS)
    assert recorded.within("wait").total


def test_idle_ends_each_waiting_stack_in_what_it_waits_for(python, engine):
    with ready(python.path, "-S", WORKLOADS / "waits.py") as target:
        recorded = record_at_least(400, "-p", target.pid, "-d", 0.1, "-r", 1000, "--engine", engine, "--idle")
    leaves = {name: {stack[-1] for stack in recorded.within(name).stacks} for name in WAITERS}
    assert leaves.pop("polls") in ({"[io: select]"}, {"[io: pselect6]"})
    assert leaves == {"sleeps": {"[sleep]"}, "locks": {"[lock]"}, "reads": {"[io: read]"}}
    assert len({recorded.within(name).total for name in WAITERS}) == 1
    assert not any(is_marked(stack) for stack in recorded.stacks), recorded
    assert "read" in names(next(iter(recorded.within("reads").stacks)))


GIL_WAITER = """
import ctypes, sys, threading, time
def wants_it():
    arrived.set()
    while True: time.sleep(0.001)
arrived = threading.Event()
threading.Thread(target=wants_it).start()
arrived.wait(); time.sleep(0.01)
print("ready"); sys.stdout.flush()
while True: ctypes.PyDLL(None).sleep(1000)
"""


def test_waiting_for_the_gil_is_told_from_other_locks(python, engine):
    with ready(python.path, "-Sc", GIL_WAITER) as target:
        recorded = record_at_least(100, "-p", target.pid, "-d", 0.08, "-r", 1000, "--idle", "--engine", engine)
    for_gil = recorded.within("wants_it").share(lambda stack: stack[-1] == "[gil]")
    assert for_gil == 0 if python.free_threaded else for_gil > 0.3, recorded


GIL_HOLDERS = """
import ctypes, sys
keeping_gil, releasing_gil, sandwich = ctypes.PyDLL(None), ctypes.CDLL(None), ctypes.CDLL(sys.argv[1])
def holds_asleep(): keeping_gil.usleep(150000)
def computes_without(): sandwich.c_leaf(30000000)
def sleeps_without(): releasing_gil.usleep(50000)
holds_asleep(); computes_without(); sleeps_without()
"""


def test_gil_keeps_the_holder_even_while_it_blocks(python, engine, libsandwich):
    recorded = record("--gil", "-r", 1000, "--engine", engine, "--", python.path, "-Sc", GIL_HOLDERS, libsandwich)
    assert recorded.within("holds_asleep").share(lambda stack: stack[-1] == "[sleep]") > 0.6
    assert not recorded.within("c_leaf").total
    assert not any(stack[-1] == "[sleep]" for stack in recorded.within("sleeps_without").stacks)


NAPS = """
import time
def naps():
    start = time.monotonic()
    while time.monotonic() < start + 0.5: time.sleep(0.00002)
    print(time.monotonic() - start)
naps()
"""


def test_very_short_waits_keep_their_time(engine):
    recorded = record("--idle", "-r", 1000, "--weight", "wall", "--engine", engine, "--", sys.executable, "-Sc", NAPS)
    assert recorded.within("naps").total / 1e9 == pytest.approx(float(recorded.stdout), rel=0.35), recorded


MANY_THREADS = """
import threading
def busy():
    print(flush=True)
    while True: pass
for _ in range(150): threading.Thread(target=threading.Event().wait).start()
threading.Thread(target=busy).start()
"""


def test_more_threads_than_descriptors(engine):
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))

    with ready(sys.executable, "-c", MANY_THREADS) as target:
        recorded = record("-p", target.pid, "-d", 0.3, "--idle", "--threads", "--engine", engine, preexec_fn=limit)
    assert len({stack[0] for stack in recorded.stacks}) == 152
