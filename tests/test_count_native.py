"""Native functions in `pyprof count`."""

import collections
import subprocess

import pytest

from compiling import compile_library
from harness import WORKLOADS, python_labels
from instruction_counts import count

JUMPS = WORKLOADS / "jumps.c"
SANDWICH = """
import _ctypes, sys
class Function(_ctypes.CFuncPtr):
    _flags_, _restype_, _argtypes_ = _ctypes.FUNCFLAG_CDECL, None, ()
library = _ctypes.dlopen(sys.argv[1])
leaf, calls_back = (Function(_ctypes.dlsym(library, name)) for name in ("leaf", "calls_back"))
def inner():
    leaf()
def outer():
    calls_back(Function(inner))
outer()
"""


def calls_among(counted, wanted):
    """Of the stacks that end in a wanted function, less their other frames."""
    calls = collections.Counter()
    for stack, number in counted.by_stack(weight="calls").items():
        if stack[-1] in wanted:
            calls[";".join(name for name in stack if name in wanted)] += number
    return calls


def by_python_stack(counted):
    costs = collections.Counter()
    for stack, cost in counted.stacks().stacks.items():
        costs[python_labels(stack)] += cost
    return costs


def test_recursion_tail_calls_long_jumps_and_signals(tmp_path):
    subprocess.run(["cc", "-O2", "-o", tmp_path / "jumps", JUMPS], check=True)
    counted = count(tmp_path, "--whole-process", "--", tmp_path / "jumps")
    wanted = {"main", "leaf", "recurses", "tail_calls", "escapes", "is_skipped", "handles", "signals"}
    assert calls_among(counted, wanted) == {
        "main": 1,
        **{"main" + depth * ";recurses" + end: 1 for depth in (1, 2, 3) for end in ("", ";leaf")},
        "main;tail_calls": 7,
        "main;tail_calls;leaf": 7,
        "main;is_skipped": 1,
        "main;is_skipped;escapes": 1,
        "main;leaf": 1,
        "main;signals": 1,
        "main;signals;handles": 1,
        "main;signals;leaf": 1,
    }
    assert counted.by_function(weight="writes")["leaf"] == 3 + 7 + 1 + 1


@pytest.mark.releases("3.12")
def test_native_functions_lie_among_the_python_ones_in_each_mode(python, tmp_path):
    command = [python.path, "-S", "-c", SANDWICH, compile_library(JUMPS, tmp_path / "libjumps.so")]
    usual, none, every = (count(tmp_path, *mode, "--", *command) for mode in ([], ["--no-native"], ["--native-all"]))
    way = ("<module>", "outer", "calls_back", "inner", "leaf")
    assert usual.by_stack(weight="calls")[way] == 5
    assert calls_among(every, way) == calls_among(usual, way)
    assert "_PyEval_EvalFrameDefault" in every.by_function().keys() - usual.by_function().keys()
    assert none.by_stack(weight="calls")["<module>", "outer", "inner"] == 5
    for other in none, every:  # libffi's own work varies by a few instructions
        assert by_python_stack(other) == pytest.approx(by_python_stack(usual), rel=0.01)
