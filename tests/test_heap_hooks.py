"""The hooks of `pyprof heap` come and go without harm."""

import signal
import sys

import pytest

from agents import measuring, reply
from compiling import compile_library
from harness import PATIENCE, PYPROF, WORKLOADS, ready, run, started, wait_until
from heaps import Heap, heap, script

# Evaluates each line of its input, and prints the result.
OBEDIENT = """
lib.address_of_malloc.restype = lib.address_of_release.restype = ctypes.c_size_t
def hooks():
    type_words = (ctypes.c_size_t * 12).from_address(id(type(hooks.__code__)))
    found_now = ctypes.cast(ctypes.CDLL(None).realloc, ctypes.c_void_p).value
    return lib.address_of_malloc(), lib.address_of_release(), found_now, list(type_words)[4:]
line = "os.getpid()"
while line:
    print(eval(line)); sys.stdout.flush()
    line = sys.stdin.readline()
"""


def test_hooks_go_on_detach_and_when_pyprof_is_killed(python, liballocators, tmp_path):
    with ready(*script(python.path, liballocators, OBEDIENT)[1:]) as target:
        before = reply(target, "hooks()")
        objects = ["--small-objects"] * (python.version >= (3,))
        for ending in signal.SIGKILL, signal.SIGINT:
            with measuring("heap", "-p", target.pid, *objects, "-o", tmp_path / "x.pyprof") as pyprof:
                assert reply(target, "hooks()") != before
                assert reply(target, "lib.by_calloc() and None")
                pyprof.send_signal(ending)
                pyprof.wait(PATIENCE)
            wait_until(lambda: reply(target, "hooks()") == before)
    ((stack, size),) = Heap(tmp_path / "x.pyprof").weighed("leaked").within("by_calloc").stacks.items()
    assert (stack[-2], size) == ("<module> (<string>:1)", 1002)


@pytest.mark.parametrize("mishap", [signal.SIGKILL, signal.SIGSTOP])
def test_a_launched_program_runs_on_without_pyprof(mishap, liballocators, tmp_path):
    command = script(sys.executable, liballocators, OBEDIENT)
    with started(PYPROF, "heap", "-o", tmp_path / "x.txt", *command) as pyprof:
        pid = int(pyprof.stdout.readline())
        pyprof.send_signal(mishap)
        assert reply(pyprof, "lib.run_native_threads() and 0 or lib.keeps_errno()") == "1"
        if mishap == signal.SIGKILL:
            with measuring("heap", "-p", pid, "-o", tmp_path / "x.pyprof") as second:
                reply(pyprof, "lib.by_malloc()")
                second.send_signal(signal.SIGINT)
                assert second.wait(PATIENCE) == 0
            assert Heap(tmp_path / "x.pyprof").of("by_malloc") == 1001


@pytest.mark.releases("2.7", "3.8", "3.12", "3.14t")
def test_daemon_threads_allocate_through_forks_and_the_shutdown(python, liballocators, tmp_path):
    source = (
        "import threading\n"
        "for _ in range(2):\n"
        "    thread = threading.Thread(target=lambda: lib.churn(2 ** 31 - 1)); thread.daemon = True; thread.start()\n"
        "for _ in range(3):\n"
        "    if not os.fork(): lib.by_malloc(); os._exit(0)\n"
        "    assert os.wait()[1] == 0"
    )
    assert heap(tmp_path, "-s", *script(python.path, liballocators, source)).of("by_malloc") == 3003


def test_a_signal_handler_that_allocates_inside_a_hook_is_counted(liballocators, tmp_path):
    found = heap(tmp_path, *script(sys.executable, liballocators, "lib.churn_under_signals()"))
    assert found.of("churn", "allocations") > 0 == found.of("churn")
    assert "The agent could not record" in found.text()


@pytest.mark.releases("3.12")
def test_tracemalloc_works_on_top_of_the_hooks(python, tmp_path):
    source = "import tracemalloc as t; t.start(); x = bytes(10 ** 6); print(t.get_traced_memory()[0] // 10 ** 6)"
    assert heap(tmp_path, "--small-objects", "--", python.path, "-S", "-c", source).stdout == "1\n"


@pytest.mark.releases("3.6", "3.11", "3.14t")
def test_the_end_of_an_earlier_tracemalloc_leaves_the_hooks_in(python, tmp_path):
    source = (
        "import tracemalloc as t\n"
        "def freed(): return [bytes(100) for _ in range(1000)]\n"
        "def kept(): return [bytes(100) for _ in range(1000)]\n"
        "x = freed(); print(t.get_traced_memory()[0] > 10 ** 5); t.stop(); del x; x = kept()"
    )
    found = heap(tmp_path, "--small-objects", "--", python.path, "-S", "-X", "tracemalloc", "-c", source)
    assert found.stdout == "True\n"
    assert found.of("freed", "leaked-blocks") < 100
    assert found.of("kept", "leaked-blocks") >= 1000


def test_another_tools_hooks_come_before_or_after_ours(liballocators, tmp_path):
    rival = compile_library(WORKLOADS / "rival_hooks.c", tmp_path / "rival.so")
    install = f"rival = ctypes.CDLL('{rival}'); rival.install()\n"
    found = heap(tmp_path, *script(sys.executable, liballocators, install + "big = bytearray(10 ** 7)"))
    assert found.of("<module>") > 10**7
    with ready(*script(sys.executable, liballocators, install + OBEDIENT)[1:]) as target:
        assert "Another tool or allocator has taken over" in run("heap", "-p", target.pid, "-d", 0.01).stderr
        seen = "ctypes.c_long.in_dll(rival, 'seen').value"
        assert reply(target, f"{seen} < (bytearray(10 ** 6) and {seen})") == "True"


def test_the_help_says_that_code_goes_into_the_target():
    assert "puts code into the target" in run("heap", "--help").stdout


@pytest.mark.releases("2.7")
def test_a_new_thread_does_not_inherit_the_stack_of_one_that_a_fork_left_behind(python, liballocators, tmp_path):
    source = (
        "import threading\n"
        "arrived = threading.Event()\n"
        "def left_behind(): arrived.set(); threading.Event().wait()\n"
        "def newcomer(): lib.by_malloc()\n"
        "threading.Thread(target=left_behind).start(); arrived.wait()\n"
        "if os.fork(): os.wait()\n"
        "else: thread = threading.Thread(target=newcomer); thread.start(); thread.join()\n"
        "os._exit(0)"
    )
    found = heap(tmp_path, "-s", *script(python.path, liballocators, source))
    assert found.weighed("leaked").within("by_malloc").within("newcomer").total == 1001
