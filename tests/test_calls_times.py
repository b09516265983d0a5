"""The times of `pyprof calls` are those of the threads' own clocks."""

import json
import signal

import pytest

from agents import reply
from counting import attached, launched, script
from harness import name_of, names, ready, wait_until

SECOND = 1e9
# Each part reports the CPU and wall time that it took by its thread's clocks.
PARTS = """
    import json, os, threading, time
    took = {}
    def timed(part):
        cpu, wall = time.thread_time(), time.monotonic()
        part()
        took[part.__name__] = time.thread_time() - cpu, time.monotonic() - wall
    def leaf(): pass
    def calling():
        for _ in range(300000): leaf()
    def spinning():
        for _ in range(2000000): pass
    def sleeping(): time.sleep(0.1)
    there, back = os.pipe(), os.pipe()
    def send(pipe): os.write(pipe[1], b"x")
    def receive(pipe): os.read(pipe[0], 1)
    def ping():
        for _ in range(50000): send(there), receive(back)
    def pong():
        for _ in range(50000): receive(there), send(back)
    def together(*parts):
        threads = [threading.Thread(target=timed, args=[part]) for part in parts]
        for thread in threads: thread.start()
        for thread in threads: thread.join()
    together(calling, spinning, sleeping)
    # Waits are briefest on one CPU. Each move between CPUs would begin a new spell of them, which can add 1 ms.
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    together(ping, pong)
    print(json.dumps(took))
"""


def total(stacks, name):
    return sum(value for stack, value in stacks.items() if name in names(stack)) / SECOND


@pytest.mark.releases("3.8", "3.12", "3.14t")
def test_cpu_and_wall_time_of_threads_that_work_wait_and_take_turns(python, tmp_path):
    counted = launched(tmp_path, "--", python.path, "-S", script(tmp_path, PARTS))
    cpu, wall = counted.stacks("cpu"), counted.stacks("wall")
    for part, (true_cpu, true_wall) in json.loads(counted.stdout).items():
        part_cpu, part_wall = total(cpu, part), total(wall, part)
        assert part_cpu == pytest.approx(true_cpu, rel=0.05, abs=0.001), part
        assert part_cpu <= part_wall <= true_wall * 1.01, part
    assert total(wall, "sleeping") > 0.099


@pytest.mark.releases("3.7", "3.13", "3.14t")
def test_threads_that_make_no_call_while_pyprof_is_there(python, tmp_path):
    source = """
        import sys, threading, time
        def spin():
            while True: pass
        def rest(): time.sleep(1000)
        threads = [threading.Thread(target=each, name=each.__name__ + "ner") for each in (spin, rest)]
        for thread in threads: thread.start()
        while {frame.f_code.co_name for frame in sys._current_frames().values()} != {"spin", "rest", "<module>"}: pass
        while True:
            print(time.clock_gettime(time.pthread_getcpuclockid(threads[0].ident)), flush=True)
            sys.stdin.readline()
    """
    with ready(python.path, "-S", script(tmp_path, source)) as target:
        with attached(tmp_path, target) as counted:
            start = float(reply(target))
            wait_until(lambda: float(reply(target)) > start + 0.1)
        most = float(reply(target)) - float(target.greeting)
    cpu = counted.stacks("cpu", "--threads")
    assert 0.09 < total(cpu, "spin") <= most
    assert total(cpu, "rest") < 0.001
    assert total(counted.stacks("wall"), "rest") > 0.099
    assert counted.own()["spin"] == 0
    assert ["spinner" in stack[0] for stack in cpu if name_of(stack[-1]) == "spin"] == [True]


@pytest.mark.releases("3.11", "3.15")
def test_a_crash_leaves_the_counts_and_the_time_of_the_last_function(python, tmp_path):
    source = """
        import os, time
        def leaf(): pass
        def doomed():
            end = time.thread_time() + 0.3
            while time.thread_time() < end: pass
            os.kill(os.getpid(), 9)
        for _ in range(1000): leaf()
        doomed()
    """
    counted = launched(tmp_path, "--", python.path, "-S", script(tmp_path, source), status=128 + signal.SIGKILL)
    assert counted.own()["leaf"] == 1000
    assert counted.own("wall")["doomed"] / SECOND > 0.2
    assert 0 < counted.own("cpu")["doomed"] / SECOND < 0.31
