"""Code from CPython's own JIT is Python time, and bears its true line or none."""

import os
import re

import pytest

from harness import WORKLOADS, is_marked, label_at, name_of, names, python_labels, record
from instruction_counts import count

PROGRAM = WORKLOADS / "hot_loop.py"


def record_with_jit(python, *options):
    return record("-r", 4000, *options, "--", python, "-S", PROGRAM, env=os.environ | {"PYTHON_JIT": "1"})


def check_lines(recorded):
    """An old instruction puts nearly all of the sum's time on the line of the call."""
    own = recorded.within("measured").within("arithmetic")
    call, lineless = label_at("arithmetic", PROGRAM, "# the call"), f"arithmetic ({PROGRAM.name})"
    assert own.share(lambda stack: python_labels(stack)[-1] == lineless) > 0.2
    assert own.share(lambda stack: python_labels(stack)[-1] == call and not is_marked(stack)) < 0.05


@pytest.mark.parametrize("release", ["3.13", "3.14", "3.15"])
def test_it_is_python_time_and_never_has_an_old_line(extra_build, release, engine):
    recorded = record_with_jit(extra_build(f"{release}-latest"), "--engine", engine)
    check_lines(recorded)
    own = recorded.within("measured").within("arithmetic")
    assert "[anonymous code]" not in own.raw()
    assert own.share(is_marked) < 0.05
    assert int(re.search(r"time: (\d+)% Python", recorded.stderr)[1]) > 30
    assert {python_labels(stack)[-2] for stack in own.within("callee").stacks} == {
        label_at("arithmetic", PROGRAM, "# the call")
    }

    native = [stack for stack in recorded.within("calls_out").stacks if "factorial" in "".join(names(stack))]
    callers = {label for stack in native for label in stack if name_of(label) == "calls_out"}
    true, lineless = label_at("calls_out", PROGRAM, "# the native call"), f"calls_out ({PROGRAM.name})"
    assert callers - {lineless} == {true} or (release == "3.13" and callers == {lineless})


@pytest.mark.unsanitized
@pytest.mark.parametrize("release", ["3.13", "3.15"])
@pytest.mark.parametrize("options", [("--engine", "read"), ("--no-native",)], ids=" ".join)
def test_nor_has_it_without_a_c_stack(extra_build, release, options):
    check_lines(record_with_jit(extra_build(f"{release}-latest"), *options))


@pytest.mark.unsanitized
@pytest.mark.parametrize("jit", ["0", "1"])
def test_count_says_that_its_lines_are_old(extra_build, tmp_path, jit):
    target = extra_build("3.14-latest"), "-S", "-c", "def loop():\n    for i in range(20000): i + 1\nloop()"
    counted = count(tmp_path, "--lines", "--", *target, env=os.environ | {"PYTHON_JIT": jit})
    assert ("set PYTHON_JIT=0" in counted.stderr) == (jit == "1")
