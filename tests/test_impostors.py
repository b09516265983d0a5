"""What only looks like a thread's stack, or like its code, must not be taken for it."""

import pytest

from harness import names, python_labels, record, record_at_least

FORKS = """
import os, threading, time
def parent_only(): time.sleep(1000)
def child_work(): sum(range(150000))
thread = threading.Thread(target=parent_only)
thread.daemon = True
thread.start(); time.sleep(0.05)
if os.fork() == 0:
    for _ in range(40):
        thread = threading.Thread(target=child_work); thread.start(); thread.join(); time.sleep(0.0005)
else:
    os.wait()
os._exit(0)
"""


@pytest.mark.releases("2.7", "3.8")
def test_a_forks_new_thread_does_not_get_the_frames_of_a_dead_one(python, engine):
    recorded = record_at_least(300, "-s", "-r", 6000, "--engine", engine, "--", python.path, "-S", "-c", FORKS)
    assert recorded.within("child_work").share(lambda stack: "parent_only" in names(stack)) == 0
    assert recorded.share(lambda stack: "child_work" in names(stack)) > 0.3, recorded


NESTS = r"""
import _interpreters
older, newer = _interpreters.create(), _interpreters.create()
inner = "def inner(): sum(range(3000000))\ninner()"
outer = "import _interpreters\ndef outer(): _interpreters.run_string(%d, %r)\nouter()" % (older, inner)
_interpreters.run_string(newer, outer)
"""


@pytest.mark.releases("3.13", "3.15")
def test_nested_interpreters_stand_in_the_order_of_their_calls(python, engine):
    recorded = record_at_least(100, "-r", 3000, "--engine", engine, "--", python.path, "-S", "-c", NESTS).within(
        "inner"
    )
    assert {names(python_labels(stack)) for stack in recorded.stacks} == {
        ("<module>", "<module>", "outer", "<module>", "inner")
    }
    assert not recorded.within("[unwind failed]").total


EXECS = """
import os, sys, time
turn, end = int(sys.argv[1]), time.process_time() + 0.1
exec("def %s():\\n while time.process_time() < end: pass\\n%s()" % (("aaaa bbbb cccc".split()[turn],) * 2))
if turn < 2: os.execv(sys.executable, [sys.executable, "-S", "-c", sys.argv[2], str(turn + 1), sys.argv[2]])
"""


@pytest.mark.releases("3.10", "3.12")
def test_an_exec_without_address_randomisation_brings_new_names(python, engine):
    recorded = record("-r", 500, "--engine", engine, "--", "setarch", "-R", python.path, "-S", "-c", EXECS, 0, EXECS)
    assert all(recorded.within(name).total for name in ("aaaa", "bbbb", "cccc")), recorded
