"""Threads, processes and libraries that come late and go soon get their time."""

import math
import os
import signal
import sys

import pytest

from campaign import size
from harness import (
    WORKLOADS,
    children,
    is_marked,
    ready,
    record,
    recording,
    report,
    thread_states,
    wait_until,
)

pytestmark = pytest.mark.unsanitized


@pytest.mark.parametrize("kind", ["threads", "forks"])
def test_many_that_live_3_ms_get_their_time(engine, kind):
    """Each lives for less than a period. Of 500, chance makes 15% five standard deviations."""
    count = size(200, 500)
    margin = 0.15 * math.sqrt(500 / count)
    command = sys.executable, "-S", WORKLOADS / "brief.py", kind, count
    recorded = record("-r", 300, "--weight", "cpu", "--engine", engine, "--", *command)
    assert recorded.within("burn").total / 1e9 == pytest.approx(float(recorded.stdout), rel=margin), recorded.stderr


SUCCESSION = """
import threading
def successor():
    print(flush=True)
    while True: pass
first = threading.Thread(target=input)
first.start(); print(first.native_id, flush=True); first.join()
input()
threading.Thread(target=successor).start()
"""
SEIZES = "import ctypes, sys; print(ctypes.CDLL(None).ptrace(0x4206, int(sys.argv[1]), 0, 0), flush=True); input()"


@pytest.mark.parametrize("sampler", ["ptrace", "read"])
def test_a_thread_that_takes_the_place_of_a_dying_one_is_found(sampler, tmp_path):
    """The number of threads never changes. A tracer draws the death out, by not reaping the thread."""
    path = tmp_path / "run.pyprof"
    with (
        ready(sys.executable, "-c", SUCCESSION) as target,
        ready(sys.executable, "-c", SEIZES, target.greeting) as tracer,
    ):
        assert tracer.greeting == "0\n"
        print(file=target.stdin, flush=True)
        wait_until(lambda: "Z" in thread_states(target.pid))
        with recording("-p", target.pid, "--idle", "--engine", sampler, "-o", path) as pyprof:
            wait_until(lambda: report(path).total)
            (helper,) = children(pyprof.pid)
            os.kill(helper, signal.SIGSTOP)
            wait_until(lambda: thread_states(helper) == {"T"})
            tracer.communicate("\n")
            print(file=target.stdin, flush=True)
            target.stdout.readline()
            os.kill(helper, signal.SIGCONT)
            wait_until(lambda: report(path).within("successor").total)


BRIEF_PROGRAM = """
import time
cpu_time = getattr(time, "process_time", None) or time.clock
def burn():
    end = cpu_time() + 0.04
    while cpu_time() < end: sum(range(2000))
burn()
"""


def test_programs_that_live_50_ms(python, engine):
    loop = 'for turn in 1 2 3 4 5 6; do "$@"; done'
    command = ["sh", "-c", loop, "sh", python.path, "-S", "-c", BRIEF_PROGRAM]
    recorded = record("-s", "-r", 1000, "--engine", engine, "--", *command)
    assert len({stack[1] for stack in recorded.within("burn").stacks}) >= 5, recorded
    assert recorded.share(is_marked) < 0.05, recorded
