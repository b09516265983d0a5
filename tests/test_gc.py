"""Time in the garbage collector shows as [gc], on the thread that collects."""

import pytest

from harness import names, python_labels, record_at_least

REPEAT = """
import time
cpu_time = getattr(time, "process_time", None) or time.clock
def repeat(function):
    end = cpu_time() + 0.04
    while cpu_time() < end: function()
"""

COLLECTS = """
import gc
live = [[] for _ in range(30000)]
def collects(): repeat(gc.collect)
def computes(): repeat(time.time)
collects()
computes()
"""

# The other thread does all its work while the collection is in progress.
FINALIZER = """
import gc, threading, weakref
class Cycle(object): pass
def other_thread():
    collecting.wait()
    repeat(time.time)
def finalizer(_):
    collecting.set()
    thread.join()
    repeat(time.time)
collecting, thread = threading.Event(), threading.Thread(target=other_thread)
thread.start()
cycle = Cycle()
cycle.self = cycle
watcher = weakref.ref(cycle, finalizer)
del cycle
gc.collect()
"""


def record_script(python, script, *options):
    return record_at_least(300, "-r", 5000, *options, "--", python.path, "-S", "-c", REPEAT + script)


@pytest.mark.parametrize("options", [(), ("--no-native",)], ids=" ".join)
def test_collections_are_marked(python, engine, options):
    recorded = record_script(python, COLLECTS, "--engine", engine, *options)
    assert recorded.within("collects").share(lambda stack: "[gc]" in stack) > 0.6, recorded
    assert recorded.within("computes").share(lambda stack: "[gc]" in stack) == 0


@pytest.mark.since(3, 7)
def test_the_read_engine_marks_them_too(python):
    recorded = record_script(python, COLLECTS, "--engine", "read")
    assert recorded.within("collects").share(lambda stack: "[gc]" in stack) > 0.6, recorded


def test_a_finalizer_runs_below_the_marker_and_other_threads_are_not_blamed(python, engine):
    recorded = record_script(python, FINALIZER, "--engine", engine)
    assert recorded.within("other_thread").share(lambda stack: "[gc]" in stack) == 0
    orders = {
        tuple(name for name in names(stack) if name == "[gc]" or name in names(python_labels(stack)))[:3]
        for stack in recorded.within("finalizer").stacks
    }
    assert orders == {("<module>", "[gc]", "finalizer")}
