"""JIT code has the names in its process's perf map, and CPython's own trampolines leave no trace."""

import sys

import pytest

from harness import WORKLOADS, is_marked, names, record


def test_names_from_a_growing_map(engine, libloops):
    recorded = record("-r", 1000, "--engine", engine, "--", sys.executable, "-S", WORKLOADS / "jitted.py", libloops)
    for caller, name in [("first", "old name"), ("second", "new name"), ("third", "[anonymous code]")]:
        chains = {names(stack)[1:] for stack in recorded.within(caller).stacks}
        assert {(caller, "run", name), (caller, "run", name, "called_back")} <= chains
    assert not recorded.within("first").within("new name").total
    assert not recorded.within("second").within("old name").total
    assert recorded.within("third").share(lambda stack: any(" name" in label for label in stack)) == 0


TRAMPOLINED = """
import os, time
def inner(): return sum(range(1000))
def outer(): return [inner() for _ in range(100)]
def main(seconds):
    while time.process_time() < seconds: outer()
main(0.15)
child = os.fork()
os.wait() if child else main(0.15)
os.system(f"rm -f /tmp/perf-{os.getpid()}.map")
"""


@pytest.mark.releases("3.12", "3.14")
def test_trampolines_neither_double_frames_nor_break_the_unwind(python, engine):
    recorded = record("-r", 1000, "-s", "--engine", engine, "--", python.path, "-S", "-X", "perf", "-c", TRAMPOLINED)
    working = recorded.within("inner")
    chains = {names(stack)[names(stack).index("<module>") : names(stack).index("inner")] for stack in working.stacks}
    assert {chain for chain in chains if not is_marked(chain)} == {("<module>", "main", "outer")}
    assert working.share(is_marked) < 0.05
    assert "py::" not in recorded.raw()
