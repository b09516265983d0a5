"""On-CPU, --idle and --gil select what the kernel and the interpreter say, not what functions are called."""

import resource
import sys

import pytest

from harness import WORKLOADS, is_marked, names, ready, record, record_at_least

WAITERS = ("sleeps", "locks", "reads", "polls")


def record_waits(python, *options):
    with ready(python.path, WORKLOADS / "waits.py") as target:
        return record_at_least(400, "-p", target.pid, "-d", 0.3, "-r", 1000, *options)


def test_by_default_only_running_threads_count(python, engine):
    recorded = record_waits(python, "--engine", engine)
    assert recorded.share(lambda stack: "spins" in names(stack)) > 0.8, recorded
    assert not any(recorded.within(name).total for name in WAITERS)
    assert recorded.within("wait").total


def test_idle_ends_each_waiting_stack_in_what_it_waits_for(python, engine):
    recorded = record_waits(python, "--engine", engine, "--idle")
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
    with ready(python.path, "-c", GIL_WAITER) as target:
        recorded = record_at_least(100, "-p", target.pid, "-d", 0.15, "-r", 500, "--idle", "--engine", engine)
    for_gil = recorded.within("wants_it").share(lambda stack: stack[-1] == "[gil]")
    assert for_gil == 0 if python.free_threaded else for_gil > 0.3, recorded


GIL_HOLDERS = """
import ctypes, sys, threading
def holds_asleep(): ctypes.PyDLL(None).usleep(200000)
def computes_without(): ctypes.CDLL(sys.argv[1]).c_leaf(200000000)
def sleeps_without(): ctypes.CDLL(None).usleep(200000)
holds_asleep(); computes_without(); sleeps_without()
"""


def test_gil_keeps_the_holder_even_while_it_blocks(python, engine, libsandwich):
    recorded = record("--gil", "-r", 1000, "--engine", engine, "--", python.path, "-c", GIL_HOLDERS, libsandwich)
    assert recorded.within("holds_asleep").share(lambda stack: stack[-1] == "[sleep]") > 0.6
    assert not recorded.within("c_leaf").total
    assert not any(stack[-1] == "[sleep]" for stack in recorded.within("sleeps_without").stacks)


NAPS = """
import time
def naps():
    start = time.monotonic()
    while time.monotonic() < start + 1: time.sleep(0.00002)
naps()
"""


def test_very_short_waits_keep_their_time(engine):
    recorded = record("--idle", "-r", 1000, "--weight", "wall", "--engine", engine, "--", sys.executable, "-c", NAPS)
    assert recorded.within("naps").total / 1e9 == pytest.approx(1, rel=0.35), recorded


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
