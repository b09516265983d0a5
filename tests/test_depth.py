"""Deep stacks are whole, and past the engine's limit they are cut and marked."""

import pytest

from harness import is_marked, names, ready, record_at_least

MOST_FRAMES = {"ptrace": 65536, "bpf": 1024}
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


def record_depth(python, engine, depth):
    with ready(python.path, "-S", "-c", DEEP, depth) as target:
        recorded = record_at_least(3, "-p", target.pid, "-d", 0.1, "--nolineno", "--engine", engine).within("bottom")
    assert recorded.total
    return recorded.stacks


def test_deep_stacks_are_whole(python, engine):
    depth = min(10000, MOST_FRAMES[engine] - 10)
    for stack in record_depth(python, engine, depth):
        assert names(stack).count("down") == depth
        assert "bootstrap" in stack[0]
        assert not is_marked(stack)


@pytest.mark.releases("2.7", "3.10", "3.12", "3.15")
def test_past_the_limit_the_newest_frames_are_kept(python, engine):
    for stack in record_depth(python, engine, MOST_FRAMES[engine] + 500):
        assert stack[0] == "[truncated]"
        assert names(stack).count("down") == MOST_FRAMES[engine] - 1
