"""A running greenlet's stack starts at its own root, whatever else is left on the C stack."""

import re
import sys

import pytest

from harness import WORKLOADS, is_marked, names, python_labels, ready, record_at_least

pytest.importorskip("gevent", reason="needs gevent, which brings greenlet")


def spinning(engine, *arguments):
    with ready(sys.executable, WORKLOADS / "greenlets.py", *arguments) as target:
        recorded = record_at_least(300, "--engine", engine, "-d", 0.15, "-r", 4000, "-p", target.pid).within("spin")
    assert recorded.share(is_marked) == 0, recorded
    return recorded


def callers(labels):
    functions = [name.rpartition(".")[2] for name in names(labels)]
    return tuple(functions[: functions.index("spin")])


def test_a_greenlet_is_not_called_by_the_one_that_started_it(engine):
    assert set(map(callers, spinning(engine).stacks)) == {
        ("<module>", "parent_root", "parent_work"),
        ("child_root", "child_work", "through_c", "<lambda>"),
    }


def test_gevent_shows_nothing_of_the_hub_or_of_the_main_greenlet(engine):
    stacks = spinning(engine, "gevent").stacks
    assert {callers(python_labels(stack)) for stack in stacks} == {("serve", "through_c", "<lambda>")}
    assert [label for stack in stacks for label in stack if re.search(r"\b_greenlet\.|corecext|_waiter", label)] == []
