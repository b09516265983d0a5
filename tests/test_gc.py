"""Time in the garbage collector shows as [gc], on the thread that collects."""

import pytest

from harness import names, python_labels, record_at_least

COLLECTS = """
import gc, time
live = [[] for _ in range(200000)]
def collects():
    end = time.time() + 0.15
    while time.time() < end: gc.collect()
def computes():
    end = time.time() + 0.1
    while time.time() < end: pass
collects()
computes()
"""

FINALIZER = """
import gc, threading, time, weakref
class Cycle(object): pass
def spin(seconds):
    end = time.time() + seconds
    while time.time() < end: pass
def bystander(): spin(0.3)
def last_rites(_): spin(0.3)
cycle = Cycle()
cycle.self = cycle
watcher = weakref.ref(cycle, last_rites)
del cycle
threading.Thread(target=bystander).start()
gc.collect()
"""


@pytest.mark.parametrize("options", [(), ("--no-native",)], ids=" ".join)
def test_collections_are_marked(python, engine, options):
    recorded = record_at_least(300, "-r", 2000, "--engine", engine, *options, "--", python.path, "-c", COLLECTS)
    assert recorded.within("collects").share(lambda stack: "[gc]" in stack) > 0.6, recorded
    assert recorded.within("computes").share(lambda stack: "[gc]" in stack) == 0


@pytest.mark.since(3, 7)
def test_the_read_engine_marks_them_too(python):
    recorded = record_at_least(200, "-r", 2000, "--engine", "read", "--", python.path, "-c", COLLECTS)
    assert recorded.within("collects").share(lambda stack: "[gc]" in stack) > 0.6, recorded


def test_a_finalizer_runs_below_the_marker_and_other_threads_are_not_blamed(python, engine):
    recorded = record_at_least(300, "-r", 2000, "--engine", engine, "--", python.path, "-c", FINALIZER)
    assert recorded.within("bystander").share(lambda stack: "[gc]" in stack) == 0
    orders = {
        tuple(name for name in names(stack) if name == "[gc]" or name in names(python_labels(stack)))[:3]
        for stack in recorded.within("last_rites").stacks
    }
    assert orders == {("<module>", "[gc]", "last_rites")}
