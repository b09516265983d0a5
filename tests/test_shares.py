"""Each function's share of the samples is its share of the CPU time that the target measures for itself."""

import re
import statistics
import sys

import pytest

from bounds import share_margin
from campaign import size
from harness import WORKLOADS, names, record, record_at_least, report


def true_shares(output):
    """By function, the mean of the shares that the runs printed."""
    printed = re.findall(r"(\w+) ([\d.]+)%", output)
    return {name: statistics.mean(float(share) for each, share in printed if each == name) / 100 for name, _ in printed}


def share_errors(recorded, output):
    """By function, how far the share of the samples is from the true one."""
    truth = true_shares(output)
    total = sum(recorded.within(name).total for name in truth)
    return {name: abs(recorded.within(name).total / total - share) for name, share in truth.items()}


def errors_on_periodic_work(engine, samples, seconds, *options):
    command = sys.executable, "-S", WORKLOADS / "shares.py", seconds
    recorded = record_at_least(samples, *options, "--engine", engine, "--", *command)
    return share_errors(recorded, recorded.stdout)


@pytest.mark.unsanitized
def test_each_function_gets_its_share(engine):
    """At full size, to within two points. Beside other tests ticks come late, and faster ones are not independent."""
    samples = size(2000, 15000)
    errors = errors_on_periodic_work(engine, samples, size(1.2, 4), "-r", size(1000, 2000))
    assert max(errors.values()) <= share_margin(0.6, samples), errors
    assert errors["sleeper"] <= share_margin(0.01, samples), errors


@pytest.mark.unsanitized
def test_the_default_rate_does_not_keep_step_with_the_target(engine):
    """A sampler that keeps step is wrong by 30 points or more."""
    samples = size(130, 750)
    errors = errors_on_periodic_work(engine, samples, size(1.6, 8))
    assert max(errors.values()) <= share_margin(0.6, samples), errors
    assert errors["sleeper"] <= share_margin(0.01, samples), errors


CROWD = """
import ctypes, os, sys, threading, time
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:1])
lib, used = ctypes.CDLL(sys.argv[1]), {}
def burn(name):
    while time.process_time() < 0.7: lib.c_leaf(1000000)
    used[name] = time.thread_time()
def favoured(): burn("favoured")
def niced():
    os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), 6)
    burn("niced")
threads = [threading.Thread(target=target) for target in (favoured, niced)]
[thread.start() for thread in threads]; [thread.join() for thread in threads]
for name, cpu in used.items(): print("%s %.2f%%" % (name, 100 * cpu / sum(used.values())))
"""


def test_waiting_for_a_cpu_is_not_counted_as_running(engine, libsandwich, tmp_path):
    """The true shares are about 80% and 20%. To count the waits would make them equal."""
    path = tmp_path / "run.pyprof"
    output = record("-r", 1000, "--engine", engine, "-o", path, "--", sys.executable, "-Sc", CROWD, libsandwich).stdout
    for weight in "samples", "cpu":
        recorded = report(path, "--weight", weight)
        assert max(share_errors(recorded, output).values()) <= share_margin(0.8, 500), output + repr(recorded)


WAKER = """
import threading, time
never, used = threading.Event(), {}
for _ in range(200): threading.Thread(target=never.wait, daemon=True).start()
def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end: pass
def waker():
    for _ in range(80):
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
    samples = 3000
    recorded = record_at_least(samples, "-r", 3000, "--engine", engine, "--", sys.executable, "-Sc", WAKER)
    margin = share_margin(true_shares(recorded.stdout)["waker"], samples)
    assert share_errors(recorded, recorded.stdout)["waker"] <= margin, recorded.stdout
    # Not the main thread's Event.wait, which does real work for each thread that it starts.
    assert recorded.share(lambda stack: {"Thread.run", "Event.wait"} <= set(names(stack))) < 0.02
