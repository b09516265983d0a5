"""Deep stacks are whole, and past the limit they are cut and marked."""

import pytest
from harness import FAILURE_MARKERS, names, ready, record_at_least

DEEP = """
import sys, threading
sys.setrecursionlimit(10 ** 6)
threading.stack_size(400 << 20)
def bottom():
    print("ready"); sys.stdout.flush()
    while True: pass
def down(depth):
    return down(depth - 1) if depth > 1 else bottom()
threading.Thread(target=down, args=(int(sys.argv[1]),)).start()
"""


def record_depth(python, depth):
    with ready(python.path, "-c", DEEP, depth) as target:
        return record_at_least(3, "-p", target.pid, "-d", 0.15, "--nolineno", "--engine", "ptrace").within("bottom")


def test_ten_thousand_frames_are_whole(python):
    recorded = record_depth(python, 10000)
    assert recorded.total
    for stack in recorded.stacks:
        assert names(stack).count("down") == 10000
        assert "bootstrap" in stack[0]
        assert not FAILURE_MARKERS & set(stack)


@pytest.mark.releases("2.7", "3.10", "3.12", "3.15")
def test_past_the_limit_the_newest_frames_are_kept(python):
    recorded = record_depth(python, 70000)
    assert recorded.total
    for stack in recorded.stacks:
        assert stack[0] == "[truncated]"
        assert names(stack).count("down") == 65536 - 1
