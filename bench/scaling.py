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
from storage import SYSTEM_PYTHON, made_up
from tables import Column, Goal, Results, interleave
from tools import PYPROF, ROOT, Tool
from trials import Figures

FACTOR = 10
ENGINES = "bpf", "ptrace"
USUAL = {"processes": 10, "threads": 20, "frames": 100}
USUAL_SAMPLES = 300_000
FORMATS = "text", "flamegraph", "html"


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


def report_row(form: str, factor: int) -> str:
    return f"report -f {form}, {factor * USUAL_SAMPLES:,} samples"


def measure(_: list[Tool], repeat: int) -> Results:
    recordings = {
        recording_row(engine, what, factor): partial(record_crowd, engine, what, factor * USUAL[what])
        for engine in ENGINES
        for what in USUAL
        for factor in (1, FACTOR)
    }
    with tempfile.TemporaryDirectory() as folder:
        files = {
            factor: made_up(Path(folder) / f"{factor}.pyprof", factor * USUAL_SAMPLES // 100, factor * USUAL_SAMPLES)
            for factor in (1, FACTOR)
        }
        reports = {
            report_row(form, factor): partial(cost, "report", path, "-f", form, "-o", os.devnull)
            for form in FORMATS
            for factor, path in files.items()
        }
        return interleave(recordings, 1) | interleave(reports, min(repeat, 3))


COSTS = Column("cpu", "CPU time, ms"), Column("peak", "Peak memory, MiB", 1)
ROWS = [
    *(partial(recording_row, engine, what) for engine in ENGINES for what in USUAL),
    *(partial(report_row, form) for form in FORMATS),
]

SECTIONS = (
    Section(
        "scaling",
        "Ten times the size",
        "`crowd.py` for 1.5 s with `--idle`, at 100 Hz, or at 1,000 Hz for the one busy thread whose depth varies; and"
        " made-up recordings with a new stack for every 100 samples. CPU time is that of pyprof and its sampler,"
        " start-up included, and the peak is that of the larger of the two.",
        measure,
        (Column("samples", "Samples"), *COSTS),
        tuple(Goal(row(FACTOR), column, FACTOR, against=row(1)) for row in ROWS for column in COSTS),
    ),
)
