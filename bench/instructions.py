"""How long `pyprof count` takes beside Valgrind's own tools."""

import os
import time
from functools import partial

from processes import Child
from sections import Section
from tables import Column, Goal, Results, interleave
from tools import PYPROF, SYSTEM_PYTHON, Tool
from trials import WORKLOADS, Figures

COUNT = "pyprof count"
CALLGRIND = "valgrind --tool=callgrind"
PROGRAM = [SYSTEM_PYTHON, str(WORKLOADS / "calls.py")]
TIME = Column("time", "Time, s", 2)


def run_under(prefix: list[str]) -> Figures:
    began = time.monotonic()
    with Child([*prefix, *PROGRAM]) as child:
        child.finish()
    return {"time": time.monotonic() - began, "cpu": child.total_cpu}


def measure(_: list[Tool], repeat: int) -> Results:
    quick = {"no profiler": [], COUNT: [PYPROF.path, "count", "-o", os.devnull, "--"]}
    slow = {CALLGRIND: [*CALLGRIND.split(), f"--callgrind-out-file={os.devnull}"]}
    results: Results = {}
    for prefixes, runs in (quick, repeat), (slow, 1):
        results |= interleave({name: partial(run_under, prefix) for name, prefix in prefixes.items()}, runs)
    return results


SECTIONS = (
    Section(
        "count",
        "Counting instructions",
        "`calls.py`, with its 3.7 million calls, on the system's Python, from start to end. callgrind runs once.",
        measure,
        (TIME, Column("cpu", "CPU time, s", 2)),
        (Goal(COUNT, TIME, 0.333, against=CALLGRIND),),
    ),
)
