"""What counting every call costs, beside cProfile."""

import re
from functools import partial

from processes import Child
from sections import Section
from tables import Column, Goal, Results, interleave
from tools import PYPROF, Tool, python
from trials import WORKLOADS, Figures

WORKLOAD = str(WORKLOADS / "calls.py")
RELEASES = "3.12", "3.14"

TIME = Column("time", "Run time, s", 2)
ADDED = Column("added", "Time added, s", 2)


def commands(release: str) -> dict[str, list[str]]:
    interpreter, calls = python(release), [PYPROF.path, "calls"]
    return {
        f"{release} alone": [interpreter, WORKLOAD],
        f"{release} cProfile": [interpreter, "-m", "cProfile", WORKLOAD],
        f"{release} pyprof calls": [*calls, "--", interpreter, WORKLOAD],
        f"{release} pyprof calls --builtins": [*calls, "--builtins", "--", interpreter, WORKLOAD],
    }


def trial(command: list[str]) -> Figures:
    with Child(command) as child:
        (seconds,) = re.findall(r"^took (\S+) s", child.finish(), re.MULTILINE)
    return {"time": float(seconds)}


def measure(_: list[Tool], repeat: int) -> Results:
    results: Results = {}
    for release in RELEASES:
        runs = interleave({name: partial(trial, command) for name, command in commands(release).items()}, repeat)
        alone, *others = runs.values()
        for run in (run for other in others for run in other if alone):
            run["added"] = run["time"] - TIME.ranked(alone)[0]
        results |= runs
    return results


SECTIONS = (
    Section(
        "calls",
        "Counting calls",
        "`tests/workloads/calls.py` makes 3.7 million calls of two tiny functions, and times itself.",
        measure,
        (TIME, ADDED),
        tuple(Goal(f"{release} pyprof calls", ADDED, 0.6, against=f"{release} cProfile") for release in RELEASES),
    ),
)
