"""The tables that compare samplers."""

from collections.abc import Callable
from functools import partial

import dump
import trials
from sections import Measure, Section
from tables import Column, Goal, Results, interleave
from tools import Tool
from trials import Figures


def repeated(trial: Callable[[Tool], Figures]) -> Measure:
    return lambda tools, repeat: interleave({tool.name: partial(trial, tool) for tool in tools}, repeat)


def once(trial: Callable[[Tool], Figures]) -> Measure:
    """For accuracy and counts, where the best of several runs would flatter."""
    return lambda tools, _: repeated(trial)(tools, 1)


def net_overhead(
    tools: list[Tool], repeat: int, seconds: int, idle_threads: int = 0, rate: int = 1000, empty_event: bool = False
) -> Results:
    """Repeated runs, less the time that the best run on the same interpreter loses with no profiler."""
    releases = {tool.name: tool.program.release for tool in tools}
    runs = {release: partial(trials.unprofiled, release, seconds, idle_threads) for release in releases.values()}
    if empty_event and BPF in releases:
        releases[EMPTY] = releases[BPF]
        runs[EMPTY] = partial(trials.interrupts_alone, releases[BPF], seconds, idle_threads, rate)
    runs |= {tool.name: partial(trials.overhead, tool, seconds, idle_threads, rate) for tool in tools}
    results = interleave(runs, repeat)
    floors = {release: LOST.ranked(results.pop(release)) for release in set(releases.values())}
    for name, release in releases.items():
        results[name] = [run | {"lost": run["lost"] - floors[release][0]} for run in results[name] if floors[release]]
    return results


def own_cost(seconds: int, idle_threads: int, rate: int) -> Measure:
    return repeated(partial(trials.overhead, seconds=seconds, idle_threads=idle_threads, rate=rate))


BPF = "pyprof --engine bpf"
PTRACE = "pyprof --engine ptrace"
READ = "pyprof --engine read"
EXACT = BPF, PTRACE
EMPTY = "an empty perf event"

LOST = Column("lost", "Time lost, %", 1)
CPU = Column("cpu", "Own CPU per sample, µs")
RATE = Column("rate", "Samples a second", higher_is_better=True)
CORE = Column("core", "Own CPU, % of a core", 1)
DROPPED = Column("dropped", "Samples lost, %", 2)
SAMPLES = Column("samples", "Samples", higher_is_better=True)
ERROR = Column("error", "Error, points", 1)
SLEEPER = Column("sleeper", "Sleeper's share, %", 1)
DELIVERED = Column("delivered", "Of those asked for, %", higher_is_better=True)
IMPOSSIBLE = Column("impossible", "Impossible, %", 2)
MARKED = Column("marked", "Marked or frameless, %", 2)
EINTR = Column("errors", "EINTR errors")
WALL = Column("wall", "Whole run, ms")
DUMP_ONE = Column("one", "One thread, ms", 1)
DUMP_MANY = Column("many", "200 threads, ms", 1)
GROWTH = Column("growth", "Ratio", 2)

SECTIONS = (
    Section(
        "overhead",
        "Overhead",
        "`pauses.py 4 30`. Time lost is what the target measures, net of a run with no profiler. CPU is that of all the"
        " profiler's processes from the moment that the target starts to spin, so it leaves out start-up.",
        partial(net_overhead, seconds=4, empty_event=True),
        (LOST, CPU, RATE),
        (
            Goal(BPF, LOST, 0.04, against="py-spy --native"),
            Goal(BPF, LOST, 1.5, against=EMPTY),
            Goal(BPF, CPU, 0.2, against="Tachyon"),
            Goal(PTRACE, LOST, 0.1, against="py-spy --native"),
            Goal(PTRACE, CPU, 0.2, against="py-spy --native"),
            Goal(PTRACE, CPU, 0.2, against="py-spy"),
        ),
    ),
    Section(
        "default",
        "At the default rate",
        "`pauses.py 3 30` at 100 Hz. The figures are close to the machine's own noise.",
        partial(net_overhead, seconds=3, rate=100),
        (Column("lost", "Time lost, %", 2), CORE),
        (Goal(BPF, LOST, 0.5),),
    ),
    Section(
        "fast",
        "At 10,000 Hz",
        "`pauses.py 2 30`.",
        own_cost(seconds=2, idle_threads=0, rate=10_000),
        (RATE, DROPPED, CORE),
        (Goal(BPF, RATE, 9900), Goal(BPF, DROPPED, 0.1)),
    ),
    Section(
        "crowd",
        "Beside 1,000 idle threads",
        "`pauses.py 2 30 1000`.",
        own_cost(seconds=2, idle_threads=1000, rate=1000),
        (RATE, CORE),
        (Goal(BPF, RATE, 990), Goal(BPF, CORE, 5)),
    ),
    Section(
        "wall",
        "Wall time of 1,000 idle threads",
        "The same at 100 Hz, with every thread sampled. The rate is the busy thread's.",
        own_cost(seconds=2, idle_threads=1000, rate=100),
        (RATE, CORE),
        (Goal(f"{BPF} --idle", CORE, 10),),
    ),
    Section(
        "threads",
        "Beside 200 idle threads",
        "`pauses.py 2 30 200`. Only samples of the busy thread count.",
        own_cost(seconds=2, idle_threads=200, rate=1000),
        (CPU, RATE),
        (Goal(PTRACE, RATE, 950),),
    ),
    Section(
        "waker",
        "A thread that wakes every 10 ms",
        "`waker.py 4 200`: the thread's share of the profile, among 200 idle threads and a busy one, against the share"
        " of CPU time that it measures itself.",
        once(partial(trials.waker, seconds=4, idle_threads=200)),
        (SAMPLES, Column("seen", "In the profile, %", 1), Column("true", "Measured, %", 1), ERROR),
        tuple(Goal(engine, ERROR, 2) for engine in EXACT),
    ),
    Section(
        "stacks",
        "Impossible stacks",
        "`chains.py`, judged by `judge_chains.py`: 21 s for pyprof's exact engines and 4 s for the others."
        " The time that a tool takes to start counts against the share that it delivers.",
        once(lambda tool: trials.stacks(tool, seconds=21 if tool.name in EXACT else 4)),
        (SAMPLES, DELIVERED, IMPOSSIBLE, MARKED, Column("unstable", "`[unstable]`, %", 2)),
        (
            Goal(PTRACE, SAMPLES, 20_000),
            *(Goal(engine, IMPOSSIBLE, 0) for engine in EXACT),
            *(Goal(engine, MARKED, 0.1) for engine in EXACT),
            Goal(READ, IMPOSSIBLE, 2),
        ),
    ),
    Section(
        "shares",
        "Shares at 1,000 Hz",
        "`shares.py` for 11 s, and 5 s for the peers. The error is the largest gap between a function's share"
        " of the profile and its share of the CPU time. The sleeper uses next to none.",
        once(lambda tool: trials.shares(tool, seconds=11 if tool.name in EXACT else 5, rate=1000)),
        (SAMPLES, ERROR, SLEEPER),
        (Goal(PTRACE, SAMPLES, 10_000), *(Goal(engine, ERROR, 2) for engine in EXACT)),
    ),
    Section(
        "shares",
        "Shares at 100 Hz",
        "`shares.py 5` at pyprof's default rate, which is also the workload's own. With 500 samples, chance alone gives"
        " an error of up to 6 points; aliasing gives 30 or more.",
        once(partial(trials.shares, seconds=5, rate=100)),
        (SAMPLES, ERROR, SLEEPER),
        tuple(Goal(engine, *goal) for engine in EXACT for goal in ((ERROR, 6), (SLEEPER, 2))),
    ),
    Section(
        "interrupted",
        "Interrupted system calls",
        "`interrupted.py 3`, with pyprof and the peers that stop the target.",
        once(partial(trials.interrupted, seconds=3)),
        (SAMPLES, EINTR),
        tuple(Goal(engine, EINTR, 0) for engine in EXACT),
    ),
    Section(
        "startup",
        "Time to the first sample",
        "On an unstripped interpreter: the smallest `-d` that yields a sample, and the time of that whole run from exec"
        " to exit, measured from outside.",
        repeated(trials.startup),
        (Column("duration", "Smallest `-d`, ms"), WALL),
        tuple(Goal(engine, WALL, 100) for engine in EXACT),
    ),
    Section(
        "memory",
        "Memory against duration",
        "The peak resident size of the profiler's largest process, on `chains.py`.",
        once(partial(trials.memory, short=1, long=10)),
        (Column("short", "1 s, MiB", 1), Column("long", "10 s, MiB", 1), GROWTH),
        tuple(Goal(engine, GROWTH, 1.1) for engine in EXACT),
    ),
    Section(
        "dump",
        "Dump",
        "`dump -p PID` on a blocked process, from exec to exit; each run is the median of nine. pyprof shows native"
        " frames by default, and py-spy does not.",
        repeated(dump.dump_times),
        (DUMP_ONE, DUMP_MANY),
        (Goal("pyprof", DUMP_ONE, 1, against="py-spy"), Goal("pyprof", DUMP_MANY, 0.5, against="py-spy")),
    ),
)
