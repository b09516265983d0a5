"""What does not fit in the tree of `pyprof calls` is marked, and still counted."""

import collections
import subprocess

import pytest

from counting import launched, script
from harness import names

TRUNCATED = "[truncated]"


def callers(stacks):
    pairs = collections.Counter()
    for stack, calls in stacks.items():
        pairs[names(stack[-2:])] += calls
    return pairs


@pytest.mark.releases("3.10", "3.11", "3.14")
def test_recursion_as_deep_as_the_interpreter_allows(python, tmp_path):
    depth = 200_000 if python.version >= (3, 11) else 10_000
    source = f"""
        import sys
        sys.setrecursionlimit(10**6)
        def leaf(): pass
        def down(depth): return down(depth - 1) if depth else leaf()
        down({depth})
        leaf()
    """
    counted = launched(tmp_path, "--", python.path, "-S", script(tmp_path, source))
    stacks = counted.stacks()
    pairs = callers(stacks)
    assert (pairs["down", "down"], pairs["down", "leaf"], pairs["<module>", "leaf"]) == (depth, 1, 1)
    assert {names(stack[1023:]) for stack in stacks if TRUNCATED in stack} == {
        ("down", TRUNCATED, "down", "down"),
        ("down", TRUNCATED, "down", "leaf"),
    }
    assert "deeper than 1,024 frames" in counted.stderr


@pytest.mark.releases("2.7", "3.10", "3.12")
def test_the_recursion_limit_is_reached_at_the_same_depth(python, tmp_path):
    source = """
        class Deep(object):
            def __init__(self):
                global depth
                depth += 1
                Deep()
        depth = 0
        try:
            Deep()
        except RuntimeError:
            print(depth)
    """
    counted = launched(tmp_path, "--", python.path, "-S", script(tmp_path, source))
    assert counted.stdout == subprocess.check_output([python.path, "-S", tmp_path / "script.py"], text=True)


@pytest.mark.releases("3.13")
def test_more_stacks_than_there_is_room_for(python, tmp_path):
    source = """
        def left(depth): depth and (left(depth - 1), right(depth - 1))
        def right(depth): depth and (left(depth - 1), right(depth - 1))
        left(15)
    """
    counted = launched(tmp_path, "--max-stacks", 5000, "--", python.path, "-S", script(tmp_path, source))
    stacks = counted.stacks()
    pairs = callers(stacks)
    assert (pairs["left", "left"], pairs["left", "right"]) == (2**14, 2**14)
    assert (pairs["right", "left"], pairs["right", "right"]) == (2**14 - 1, 2**14 - 1)
    assert 4000 < len([stack for stack in stacks if TRUNCATED not in stack]) <= 5000
    assert "--max-stacks" in counted.stderr


@pytest.mark.releases("2.7", "3.14t")
def test_threads_that_come_and_go_use_up_nothing(python, tmp_path):
    source = """
        import threading
        def leaf(): pass
        for _ in range(1000):
            thread = threading.Thread(target=leaf)
            thread.start()
            thread.join()
    """
    counted = launched(tmp_path, "--max-stacks", 8000, "--", python.path, "-S", script(tmp_path, source))
    assert counted.own()["leaf"] == 1000
    assert not [stack for stack in counted.stacks() if TRUNCATED in stack]
    assert "displaced" not in counted.stderr
    assert "shown together" in counted.stderr
    assert "C code started" not in counted.stderr


@pytest.mark.unsanitized
@pytest.mark.releases("2.7")
def test_a_thread_that_is_found_late_is_reported(python, tmp_path):
    source = """
        import ctypes
        arrived = []
        @ctypes.CFUNCTYPE(None, ctypes.c_void_p)
        def callback(_):
            arrived.append(True)
            while arrived: pass
        libc, thread = ctypes.CDLL(None), ctypes.c_ulong()
        libc.pthread_create(ctypes.byref(thread), None, callback, None)
        while not arrived: pass
        len(arrived)  # an event, at which the thread is found
        arrived.pop()
        libc.pthread_join(thread, None)
    """
    assert "C code started a thread" in launched(tmp_path, "--", python.path, "-S", script(tmp_path, source)).stderr


@pytest.mark.unsanitized
@pytest.mark.releases("3.14")
def test_a_subinterpreter_that_starts_later_is_reported(python, tmp_path):
    source = "import _interpreters; _interpreters.create(); (lambda: None)()"
    assert "has subinterpreters" in launched(tmp_path, "--", python.path, "-c", source).stderr
