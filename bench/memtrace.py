"""How fast and how small a memory trace is, beside lackey's."""

import re
import tempfile
import time
from functools import partial
from pathlib import Path

from processes import Child
from sections import Section
from tables import Column, Goal, Results, interleave
from tools import PYPROF, Tool, python, run_script
from trials import Figures

RELEASE = "2.7"  # it starts in few instructions, and lackey takes a microsecond for each
SCRIPT = "def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)\nfib({})"
SHORT, LONG = 15, 24


def timed(command: list[str], depth: int) -> tuple[float, str]:
    began = time.monotonic()
    with Child([*command, python(RELEASE), "-SE", "-c", SCRIPT.format(depth)]) as child:
        printed = child.finish()
    return time.monotonic() - began, printed


def figures(seconds: float, accesses: int, path: Path) -> Figures:
    size = path.stat().st_size
    return {"time": seconds, "accesses": accesses / 1e6, "each": seconds / accesses * 1e9, "bytes": size / accesses}


def lackey(path: Path) -> Figures:
    seconds, _ = timed(["valgrind", "--tool=lackey", "--trace-mem=yes", f"--log-file={path}"], SHORT)
    with path.open("rb") as log:
        return figures(seconds, sum(line.startswith(b" ") for line in log), path)


def memtrace(path: Path, depth: int, *options: str) -> Figures:
    seconds, printed = timed([PYPROF.path, "memtrace", "-o", str(path), "--whole-process", *options, "--"], depth)
    return figures(seconds, int(re.findall(r"([\d,]+) loads and stores", printed)[0].replace(",", "")), path)


def measure(_: list[Tool], repeat: int) -> Results:
    run_script("install-packages", "build")
    python(RELEASE)  # any installing happens before the clock starts
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "trace"
        ours = {
            FETCHES: partial(memtrace, path, SHORT, "--fetches"),
            PLAIN: partial(memtrace, path, SHORT),
            f"{PLAIN}, fib({LONG})": partial(memtrace, path, LONG),
        }
        return interleave(ours, repeat) | interleave({LACKEY: partial(lackey, path)}, 1)


PLAIN = "pyprof memtrace"
FETCHES = "pyprof memtrace --fetches"
LACKEY = "lackey --trace-mem=yes"
TIME = Column("time", "Whole run, s", 2)
BYTES = Column("bytes", "Bytes an access", 2)

SECTIONS = (
    Section(
        "memtrace",
        "Memory traces",
        f"The whole process of Python {RELEASE} that works out fib({SHORT}), traced to a file. Lackey always writes "
        "instruction fetches too, and runs once. An access is a load or a store. pyprof's time includes its summary, "
        "and in so short a run is mostly Valgrind's translation of the interpreter.",
        measure,
        (TIME, Column("accesses", "Accesses, millions", 1), Column("each", "For each, ns"), BYTES),
        (*(Goal(row, TIME, 1 / 20, against=LACKEY) for row in (PLAIN, FETCHES)), Goal(FETCHES, BYTES, 3)),
    ),
)
