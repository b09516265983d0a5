"""The cost of `pyprof heap`, beside memray's on the same interpreter."""

import functools
import re
import tempfile
import time
from functools import partial
from pathlib import Path

from processes import Child, RunError
from sections import Section
from tables import Column, Goal, Results, interleave
from tools import PYPROF, Tool, run_script
from trials import WORKLOADS, Figures

PLAIN, EXACT, SAMPLED, MEMRAY = "no profiler", "pyprof heap", "pyprof heap --sample 512K", "memray run --native"


@functools.cache
def peers_python() -> str:
    return str(Path(run_script("install-environment", "memray", "memray", "memray=1.15", "numpy")).with_name("python"))


def command(tool: str, folder: Path) -> list[str]:
    python = peers_python()
    if tool == MEMRAY:
        return [python, "-m", *tool.split(), "-q", "-o", str(folder / "out.bin")]
    profiler = [PYPROF.path, *tool.split()[1:], "-o", str(folder / "out.pyprof"), "--"] if tool != PLAIN else []
    return [*profiler, python]


def trial(tool: str, workload: str) -> Figures:
    script, *arguments = workload.split()
    with tempfile.TemporaryDirectory() as folder:
        words = [*command(tool, Path(folder)), str(WORKLOADS / script), *arguments]
        start = time.monotonic()
        with Child(["env", "OPENBLAS_NUM_THREADS=1", *words]) as child:
            printed = child.finish()
        whole = time.monotonic() - start
        written = sum(path.stat().st_size for path in Path(folder).iterdir())
    if not (found := re.search(r"took ([\d.]+) s(?: in (\d+) KiB)?", printed)):
        raise RunError(f"{script} printed no time")
    return {"work": float(found[1]), "whole": whole, "resident": int(found[2] or 0) / 1024, "file": written / 1024}


def overhead(_: list[Tool], repeat: int, workload: str) -> Results:
    results = interleave({tool: partial(trial, tool, workload) for tool in (PLAIN, EXACT, SAMPLED, MEMRAY)}, repeat)
    if not results[PLAIN]:
        return {PLAIN: []}
    work, whole = (min(run[figure] for run in results[PLAIN]) for figure in ("work", "whole"))
    return {
        tool: [run | {"added": run["whole"] - whole, "slower": 100 * (run["work"] / work - 1)} for run in runs]
        for tool, runs in results.items()
    }


def growth(tool: str) -> Figures:
    short, long = (trial(tool, f"temporaries.py {steps}") for steps in (20_000, 200_000))
    return {"resident": long["resident"], "file": long["file"]} | {
        f"{figure} ratio": long[figure] / short[figure] for figure in ("resident", "file")
    }


ADDED = Column("added", "Added to it, s", 2)
SLOWER = Column("slower", "The work is slower by, %", 1)
RESIDENT = Column("resident ratio", "Resident size against the short run", 2)
FILE = Column("file ratio", "File against the short run", 2)

SECTIONS = (
    *(
        Section(
            "heap",
            f"`heap` on {title}",
            f"`{workload}`. The whole run is from exec to exit, so it includes pyprof's naming of stacks, which memray"
            " leaves to a later command. The work is what the script times itself.",
            partial(overhead, workload=workload),
            (Column("whole", "Whole run, s", 2), ADDED, SLOWER),
            (Goal(EXACT, ADDED, 0.5, against=MEMRAY), Goal(SAMPLED, SLOWER, 5)),
        )
        for title, workload in (("many calls", "calls.py"), ("NumPy's temporaries", "temporaries.py 250000"))
    ),
    Section(
        "heap",
        "`heap` against the number of allocations",
        "`temporaries.py` with a million allocations, against a run with a tenth of them.",
        lambda _tools, _repeat: interleave({tool: partial(growth, tool) for tool in (EXACT, MEMRAY)}, 1),
        (Column("resident", "Target's resident size, MiB", 1), RESIDENT, Column("file", "File, KiB"), FILE),
        (Goal(EXACT, RESIDENT, 1.1), Goal(EXACT, FILE, 1.1)),
    ),
)
