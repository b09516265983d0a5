"""The size of recordings, and the time that reading and merging them takes."""

import random
import re
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

from processes import Child
from sections import Section
from tables import Column, Goal, Results, interleave
from tools import PYPROF, ROOT, SYSTEM_PYTHON, Tool
from trials import Figures

import recordings  # isort: skip (tools puts the tests' folder on the path)

HOUR_OF_SAMPLES = 360_000


def resident(pid: int) -> float:
    """MiB, without the ring and the libraries' files, which do not grow."""
    return int(re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def record_site(engine: str, rate: int, seconds: int) -> Figures:
    site = [SYSTEM_PYTHON, ROOT / "bench" / "webshop.py"]
    with tempfile.TemporaryDirectory() as folder, subprocess.Popen(site, stdout=subprocess.PIPE) as target:
        path = Path(folder) / "site.pyprof"
        options = f"record -p {target.pid} -r {rate} -d {seconds} --engine {engine} -o {path}"
        try:
            target.stdout.readline()
            with Child([PYPROF.path, *options.split()]) as pyprof:
                time.sleep(seconds / 2)
                halfway = resident(pyprof.pid)
                time.sleep(seconds / 2 - 0.5)
                end = resident(pyprof.pid)
                samples = int(re.search(r"(\d+) samples in", pyprof.finish())[1])
        finally:
            target.kill()
        hour = path.stat().st_size / 1e6 * HOUR_OF_SAMPLES / samples
    return {"samples": samples, "hour": hour, "halfway": halfway, "end": end}


def measure_site(_: list[Tool], __: int) -> Results:
    engines = {"bpf": (10_000, 36), "ptrace": (5000, 36)}
    trials = {f"pyprof --engine {name}": partial(record_site, name, *how) for name, how in engines.items()}
    return interleave(trials, 1)


def made_up(path: Path, stack_count: int, samples: int, rank: int | None = None) -> Path:
    """Random stacks of 3,000 frames, sampled in random order: a real profile repeats itself far more."""
    chance = random.Random(1)
    frames = [(f"function{number // 3}", f"module{number // 60}.py", number % 60 + 1) for number in range(3000)]
    writer = recordings.Writer(duration=samples * 10**7)
    thread = writer.thread(writer.process(pid=100 + (rank or 0), rank=rank))
    stacks = [tuple(frames[:20])]
    while len(stacks) < stack_count:
        stacks.append(chance.choice(stacks)[:-1] + tuple(chance.choices(frames, k=3)))
    coded = [recordings.varints(2 * thread + 1, 20_000, writer.stack(stack), 3, 1, 10**7) for stack in stacks]
    for first in range(0, samples, 10_000):
        head = recordings.varints(2 * thread + 1, 20_000 * first, 1, 3, 1, 10**7)
        writer.item(recordings.SAMPLES, data=head + b"".join(chance.choices(coded, k=min(samples - first, 10_000) - 1)))
    return writer.save(path)


def timed(*arguments: object) -> Figures:
    began = time.perf_counter()
    with Child([PYPROF.path, *map(str, arguments)]) as pyprof:
        pyprof.finish()
    return {"seconds": time.perf_counter() - began}


def measure_report(_: list[Tool], repeat: int) -> Results:
    with tempfile.TemporaryDirectory() as name:
        path = made_up(Path(name) / "large.pyprof", 100_000, 10_000_000)
        runs = {f"report -f {form}": partial(timed, "report", path, "-f", form, "-o", "/dev/null") for form in FORMATS}
        return interleave(runs, min(repeat, 2))


def measure_merge(_: list[Tool], repeat: int) -> Results:
    with tempfile.TemporaryDirectory() as name:
        ranks = [made_up(Path(name) / f"{rank}.pyprof", 300, 3000, rank) for rank in range(1000)]
        runs = {
            f"{count:,} ranks": partial(timed, "merge", *ranks[:count], "-o", f"{name}/all") for count in (100, 1000)
        }
        return interleave(runs, repeat)


FORMATS = "text", "flamegraph", "pprof", "html"
HOUR = Column("hour", "An hour at 100 Hz, MB", 1)
SECONDS = Column("seconds", "Time, s", 2)

SECTIONS = (
    Section(
        "size",
        "The size of a recording",
        "`webshop.py`, Django's admin site under load, for 36 s at a high rate; the size is scaled to the 360,000"
        " samples of an hour at 100 Hz. Memory is pyprof's own.",
        measure_site,
        (Column("samples", "Samples"), HOUR, Column("halfway", "Halfway, MiB", 1), Column("end", "At the end, MiB", 1)),
        tuple(Goal(f"pyprof --engine {engine}", HOUR, 10) for engine in ("bpf", "ptrace")),
    ),
    Section(
        "report",
        "Reporting ten million samples",
        "A made-up recording with 100,000 distinct stacks in random order.",
        measure_report,
        (SECONDS,),
        tuple(Goal(f"report -f {form}", SECONDS, 5) for form in FORMATS),
    ),
    Section(
        "merge",
        "Merging ranks",
        "Made-up recordings of 3,000 samples in 300 stacks each.",
        measure_merge,
        (SECONDS,),
        (Goal("1,000 ranks", SECONDS, 12, against="100 ranks"),),
    ),
)
