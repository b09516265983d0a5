"""What ten times the threads, depth, processes and file size cost."""

import os
import re
import signal
import subprocess
import tempfile
from functools import partial
from pathlib import Path

from processes import Child
from sections import Section
from storage import made_up
from tables import Column, Goal, Results, interleave
from tools import PYPROF, ROOT, SYSTEM_PYTHON, Tool
from trials import Figures

FACTOR = 10
ENGINES = "bpf", "ptrace"
USUAL = {"processes": 10, "threads": 20, "frames": 100}
USUAL_SAMPLES = 300_000
USUAL_STACKS = 3000
LARGER_FILES = (FACTOR, 1), (FACTOR, FACTOR)  # in samples, and in stacks
FORMATS = "text", "html"


def cost(*arguments: object) -> Figures:
    # Through GNU time, because a child of ours would inherit our own, higher, peak.
    with Child(["/usr/bin/time", "--format", "\n%M", PYPROF.path, *map(str, arguments)]) as pyprof:
        printed = pyprof.finish()
    figures = {"cpu": 1000 * pyprof.total_cpu, "peak": int(printed.split()[-1]) / 1024}
    if samples := re.search(r"(\d+) samples in", printed):
        figures["samples"] = int(samples[1])
    return figures


def record_crowd(engine: str, what: str, count: int) -> Figures:
    shape = {"processes": 1, "threads": 1, "frames": 20} | {what: count}
    command = [
        SYSTEM_PYTHON,
        ROOT / "bench" / "crowd.py",
        *map(str, shape.values()),
        "0" if what == "frames" else "1",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as target:
        try:
            target.stdout.readline()
            rate = 1000 if what == "frames" else 100
            options = f"record -p {target.pid} -d 1.5 -r {rate} --idle --subprocesses --engine {engine} -f pyprof"
            return cost(*options.split(), "-o", os.devnull)
        finally:
            os.killpg(target.pid, signal.SIGKILL)


def recording_row(engine: str, what: str, factor: int) -> str:
    return f"record --engine {engine}, {factor * USUAL[what]:,} {what}"


def report_row(form: str, longer: int, richer: int) -> str:
    return f"report -f {form}, {longer * USUAL_SAMPLES:,} samples in {richer * USUAL_STACKS:,} stacks"


def measure(_: list[Tool], repeat: int) -> Results:
    recordings = {
        recording_row(engine, what, factor): partial(record_crowd, engine, what, factor * USUAL[what])
        for engine in ENGINES
        for what in USUAL
        for factor in (1, FACTOR)
    }
    with tempfile.TemporaryDirectory() as folder:
        reports = {}
        for longer, richer in (1, 1), *LARGER_FILES:
            path = made_up(Path(folder) / f"{longer}-{richer}.pyprof", richer * USUAL_STACKS, longer * USUAL_SAMPLES)
            for form in FORMATS:
                reports[report_row(form, longer, richer)] = partial(cost, "report", path, "-f", form, "-o", os.devnull)
        return interleave(recordings, 1) | interleave(reports, min(repeat, 2))


COSTS = Column("cpu", "CPU time, ms"), Column("peak", "Peak memory, MiB", 1)
PAIRS = [
    *((recording_row(engine, what, FACTOR), recording_row(engine, what, 1)) for engine in ENGINES for what in USUAL),
    *((report_row(form, *factors), report_row(form, 1, 1)) for form in FORMATS for factors in LARGER_FILES),
]

SECTIONS = (
    Section(
        "scaling",
        "Ten times the size",
        "`crowd.py` for 1.5 s with `--idle`, at 100 Hz, or at 1,000 Hz for the one busy thread whose depth varies; and"
        " made-up recordings whose samples come in random order. CPU time is that of pyprof and its sampler,"
        " start-up included, and the peak is that of the larger of the two.",
        measure,
        (Column("samples", "Samples"), *COSTS),
        tuple(Goal(large, column, FACTOR, against=usual) for large, usual in PAIRS for column in COSTS),
    ),
)
