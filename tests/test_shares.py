"""Each function's share of the samples is its share of the CPU time that the target measures for itself."""

import re
import statistics
import sys

import pytest

from harness import WORKLOADS, names, record, record_at_least


def errors_in_points(recorded):
    """By function: the share of the samples, less the share that the runs printed."""
    printed = re.findall(r"(\w+) ([\d.]+)%", recorded.stdout)
    truth = {name: statistics.mean(float(share) for other, share in printed if other == name) for name, _ in printed}
    total = sum(recorded.within(name).total for name in truth)
    return {name: 100 * recorded.within(name).total / total - share for name, share in truth.items()}


@pytest.mark.unsanitized
def test_shares_are_within_two_points(engine):
    command = [sys.executable, WORKLOADS / "shares.py", 4]
    errors = errors_in_points(record_at_least(15000, "-r", 2000, "--engine", engine, "--", *command))
    assert max(map(abs, errors.values())) <= 2, errors


@pytest.mark.unsanitized
def test_the_default_rate_does_not_keep_step_with_the_target(engine):
    errors = errors_in_points(
        record_at_least(750, "--engine", engine, "--", sys.executable, WORKLOADS / "shares.py", 8)
    )
    assert max(map(abs, errors.values())) <= 9, errors  # five standard deviations
    assert errors["sleeper"] < 2


CROWD = """
import ctypes, os, sys, threading, time
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:1])
lib, used = ctypes.CDLL(sys.argv[1]), {}
def burn(name):
    end = time.monotonic() + 2
    while time.monotonic() < end: lib.c_leaf(1000000)
    used[name] = time.thread_time()
def favoured(): burn("favoured")
def niced():
    os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), 6)
    burn("niced")
threads = [threading.Thread(target=target) for target in (favoured, niced)]
[thread.start() for thread in threads]; [thread.join() for thread in threads]
for name, cpu in used.items(): print("%s %.2f%%" % (name, 100 * cpu / sum(used.values())))
print(time.process_time(), file=sys.stderr)
"""


@pytest.mark.parametrize("weight", ["samples", "cpu"])
def test_waiting_for_a_cpu_is_not_counted_as_running(engine, libsandwich, weight):
    recorded = record(
        "-r", 1000, "--engine", engine, "--weight", weight, "--", sys.executable, "-c", CROWD, libsandwich
    )
    assert max(map(abs, errors_in_points(recorded).values())) <= 10, recorded.stdout + repr(recorded)


WAKER = """
import threading, time
never, used = threading.Event(), {}
for _ in range(200): threading.Thread(target=never.wait, daemon=True).start()
def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end: pass
def waker():
    for _ in range(200):
        time.sleep(0.01); spin(0.001)
    used["waker"] = time.thread_time()
def busy():
    start = time.thread_time()
    while thread.is_alive(): pass
    used["busy"] = time.thread_time() - start
thread = threading.Thread(target=waker)
thread.start(); busy()
for name, cpu in used.items(): print("%s %.2f%%" % (name, 100 * cpu / sum(used.values())))
"""


@pytest.mark.unsanitized
def test_a_thread_that_wakes_among_hundreds_gets_its_share(engine):
    recorded = record_at_least(5000, "-r", 1000, "--engine", engine, "--", sys.executable, "-c", WAKER)
    assert abs(errors_in_points(recorded)["waker"]) <= 2, recorded.stdout
    # Not the main thread's Event.wait, which does real work for each thread that it starts.
    assert recorded.share(lambda stack: {"Thread.run", "Event.wait"} <= set(names(stack))) < 0.02
