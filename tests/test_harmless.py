"""Whatever happens to pyprof, the target runs on unchanged."""

import json
import os
import random
import signal
import sys
import time

import pytest

from harness import (
    PATIENCE,
    WORKLOADS,
    children,
    compile_library,
    is_free,
    names,
    ready,
    record,
    recording,
    thread_states,
    wait_until,
)


@pytest.fixture(scope="module")
def libhazards(tmp_path_factory):
    return compile_library(WORKLOADS / "hazards.c", tmp_path_factory.mktemp("hazards") / "lib.so", "-D_GNU_SOURCE")


@pytest.fixture
def counter(libhazards):
    with ready(sys.executable, WORKLOADS / "signal_counter.py", libhazards) as target:
        yield target


def findings(counter):
    seen = json.loads(counter.communicate(timeout=PATIENCE)[0])
    assert seen.pop("rounds")
    return seen


def sampling(target, engine, tmp_path, *options):
    return recording("-p", target.pid, "-r", 10000, "--engine", engine, "-o", tmp_path / "out.txt", *options)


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
        assert findings(counter) == {"wrong": 0, "interrupted": 0, "signals": 3000}


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP, signal.SIGTSTP, signal.SIGINT], ids=lambda s: s.name)
def test_a_blow_to_pyprof_at_any_moment_leaves_the_target_running(engine, counter, tmp_path, blow):
    moments = random.Random(blow)
    for _ in range(15):
        with sampling(counter, engine, tmp_path) as pyprof:
            time.sleep(moments.uniform(0, 0.02))
            os.kill(counter.pid, signal.SIGRTMIN)
            os.killpg(pyprof.pid, blow)
            os.kill(counter.pid, signal.SIGRTMIN)
            wait_until(lambda: is_free(counter.pid))
        wait_until(lambda: is_free(counter.pid))
    assert findings(counter) == {"wrong": 0, "interrupted": 0, "signals": 30}


def test_even_the_samplers_own_death_loses_no_signal_and_no_sample(engine, counter, tmp_path):
    for _ in range(10):
        with sampling(counter, engine, tmp_path) as pyprof:
            time.sleep(0.05)
            for turn in range(100):
                os.kill(counter.pid, signal.SIGRTMIN)
                if turn == 50:
                    os.kill(children(pyprof.pid)[0], signal.SIGKILL)
            assert "the sampler process died" in pyprof.communicate(timeout=PATIENCE)[1]
            assert pyprof.returncode == 1
        assert is_free(counter.pid)
    assert (tmp_path / "out.txt").read_text()
    assert findings(counter)["signals"] == 1000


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


THREAD_STORM = """
import threading, time
def brief(): results.append(sum(range(20000)))
results, end = [], time.time() + 0.7
while time.time() < end:
    threads = [threading.Thread(target=brief) for _ in range(8)]
    [thread.start() for thread in threads]; [thread.join() for thread in threads]
print(set(results) == {199990000})
"""


def test_threads_that_come_and_go(python, engine):
    recorded = record("-r", 5000, "--engine", engine, "--", python.path, "-c", THREAD_STORM)
    assert recorded.stdout == "True\n"
    assert recorded.share(lambda stack: "[unwind failed]" in stack) < 0.005, recorded.within("[unwind failed]")
    assert recorded.within("brief").share(lambda stack: "bootstrap" in stack[0]) > 0.99, recorded.within("brief")


EXEC_CHAIN = """
import os, sys, threading
def spin():
    while True: sum(range(1000))
def replace(left):
    sum(range(300000))
    os.execv(sys.executable, [sys.executable, "-S", "-c", sys.argv[2], str(left - 1), sys.argv[2]])
left = int(sys.argv[1])
if not left: print("arrived"); sys.exit()
for _ in range(3): threading.Thread(target=spin, daemon=True).start()
threading.Thread(target=replace, args=(left,)).start() if left % 2 else replace(left)
spin()
"""


@pytest.mark.releases("3.8", "3.11", "3.14t")
def test_a_target_that_calls_exec_from_any_thread(python, engine):
    recorded = record("-r", 10000, "--engine", engine, "--", python.path, "-c", EXEC_CHAIN, 30, EXEC_CHAIN)
    assert recorded.stdout == "arrived\n"
    assert recorded.within("replace").total > 30


def test_a_target_that_dies_mid_sample_is_still_reaped_by_its_parent(engine, tmp_path):
    for _ in range(15):
        with ready(sys.executable, "-c", "print(flush=True)\nwhile True: pass") as target:  # noqa: SIM117
            with sampling(target, engine, tmp_path) as pyprof:
                target.kill()
                assert target.wait(PATIENCE) == -signal.SIGKILL
                assert pyprof.wait(PATIENCE) == 0


CORRUPT = """
import ctypes, sys
lib = ctypes.PyDLL(sys.argv[1])
def word(address): return ctypes.c_uint64.from_address(address)
def middle(offset, value):
    frame = id(sys._getframe())
    if sys.version_info >= (3, 11): frame = word(frame + object.__basicsize__ + 8).value
    field, value = word(frame + offset), frame if value == "self" else value
    saved, field.value = field.value, value
    innermost()
    field.value = saved
def innermost(): lib.spin(100000000)
previous = 24 if sys.version_info < (3, 11) else 48 if sys.version_info < (3, 12) else 8
def cycle(): middle(previous, "self")
def wild(): middle(previous, 0xdead0000)
cycle(); wild()
"""


def test_corrupt_links_keep_the_frames_above_them(python, engine, libhazards):
    recorded = record("-r", 2000, "--engine", engine, "--", python.path, "-c", CORRUPT, libhazards).within("spin")
    assert recorded.total > 20
    for stack in recorded.stacks:
        assert stack[0] == "[unreadable]"
        assert names(stack)[-3:] == ("middle", "innermost", "spin")
        assert len(stack) < 10


BAD_NAME = """
import ctypes, sys
def victim(): innermost()
def innermost(): ctypes.PyDLL(sys.argv[1]).spin(100000000)
code = victim.__code__
words = (ctypes.c_uint64 * 24).from_address(id(code))
fields = [index for index in range(24) if words[index] == id(code.co_filename)]
for index in fields: words[index] = 0xdead0000
victim()
for index in fields: words[index] = id("<string>")
import os; os._exit(0)
"""


def test_a_frame_that_cannot_be_read_degrades_alone(python, engine, libhazards):
    recorded = record("-r", 1000, "--engine", engine, "--", python.path, "-c", BAD_NAME, libhazards).within("spin")
    assert {names(stack) for stack in recorded.stacks} == {("<module>", "[unreadable]", "innermost", "spin")}
