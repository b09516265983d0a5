"""Single runs of one tool on one workload. Each returns its figures by name."""

import contextlib
import re
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import empty_event
from processes import Child, RunError
from tools import ROOT, Stack, Tool, python

Figures = dict[str, float]

RATE = 1000
WORKLOADS = ROOT / "tests" / "workloads"
OPENING_SLEEP = 1.0  # of pauses.py and waker.py
START_UP = 0.3  # time for the other workloads to reach their loop


@dataclass
class Recording:
    printed: str  # by the target
    said: str  # by the profiler
    stacks: list[Stack]
    cpu: float  # the profiler's, in seconds, not counting the target's opening sleep

    def within(self, function: str) -> list[Stack]:
        label = re.compile(rf"(^|;){function} \(|\.py:{function}:")
        return [stack for stack in self.stacks if label.search(stack.frames)]

    def shares(self, *functions: str) -> Figures:
        weights = {name: sum(stack.weight for stack in self.within(name)) for name in functions}
        if not any(weights.values()):
            raise RunError(f"no sample in {' or '.join(functions)}")
        return {name: 100 * weight / sum(weights.values()) for name, weight in weights.items()}


def count(stacks: list[Stack]) -> int:
    return sum(stack.samples for stack in stacks)


def percentages(printed: str) -> Figures:
    return {name: float(value) for name, value in re.findall(r"^(\w+) ([\d.]+)%$", printed, re.MULTILINE)}


def start(release: str, script: Path, *arguments: float) -> Child:
    return Child([python(release), str(script), *map(str, arguments)])


@contextlib.contextmanager
def scratch_file() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="pyprof-bench-") as folder:
        yield Path(folder) / "stacks.txt"


def record(tool: Tool, script: Path, *arguments: float, rate: int = RATE, sleeps_first: bool = False) -> Recording:
    """Attaches to a new target until it ends.

    If the target sleeps first, the tool starts up during that sleep. Some tools idle through the rest of it and others
    keep polling, so the CPU time that any has used by its end is left out.
    """
    with scratch_file() as output, start(tool.program.release, script, *arguments) as target:
        if sleeps_first:
            work_begins = target.wait_until_asleep() + OPENING_SLEEP
        else:
            time.sleep(START_UP)
            work_begins = time.monotonic()
        with Child(tool.command(target.pid, rate, output)) as profiler:
            time.sleep(max(work_begins - time.monotonic(), 0))
            cpu_before = profiler.cpu_so_far()
            printed = target.finish()
            said = profiler.finish()
        stacks = tool.program.read(output) if output.exists() else []
    if not stacks:
        raise RunError("no samples")
    return Recording(printed, said, stacks, profiler.total_cpu - cpu_before)


def unprofiled(release: str, seconds: int, idle_threads: int) -> Figures:
    with start(release, WORKLOADS / "pauses.py", seconds, 30, idle_threads) as target:
        return percentages(target.finish())


def interrupts_alone(release: str, seconds: int, idle_threads: int, rate: int) -> Figures:
    with (
        start(release, WORKLOADS / "pauses.py", seconds, 30, idle_threads) as target,
        empty_event.ticking(target.pid, rate),
    ):
        return percentages(target.finish())


def overhead(tool: Tool, seconds: int, idle_threads: int, rate: int) -> Figures:
    recording = record(tool, WORKLOADS / "pauses.py", seconds, 30, idle_threads, rate=rate, sleeps_first=True)
    samples = count(recording.within("spin"))
    if not samples:
        raise RunError("no sample in spin")
    figures = {}
    if summary := re.search(r"(\d+) samples in .*, (\d+) lost", recording.said):
        # pyprof's later samples count for the lost ones, but cost nothing for them.
        figures["dropped"] = 100 * int(summary[2]) / max(int(summary[1]), int(summary[2]) + 1)
        samples = max(round(samples * (1 - figures["dropped"] / 100)), 1)
    figures |= {"cpu": 1e6 * recording.cpu / samples, "core": 100 * recording.cpu / seconds, "rate": samples / seconds}
    return percentages(recording.printed) | figures


def waker(tool: Tool, seconds: int, idle_threads: int) -> Figures:
    recording = record(tool, ROOT / "bench" / "waker.py", seconds, idle_threads, sleeps_first=True)
    seen, true = recording.shares("waker", "busy")["waker"], percentages(recording.printed)["waker"]
    return {"samples": count(recording.stacks), "seen": seen, "true": true, "error": abs(seen - true)}


def stacks(tool: Tool, seconds: int) -> Figures:
    recording = record(tool, WORKLOADS / "chains.py", seconds)
    with scratch_file() as collapsed:
        collapsed.write_text("".join(f"{stack.frames} {stack.samples}\n" for stack in recording.stacks))
        with Child([sys.executable, str(WORKLOADS / "judge_chains.py"), str(collapsed)]) as judge:
            verdict = judge.finish(accept=(0, 1))
    numbers = re.match(r"(\d+) samples: (\d+) impossible .*, ([\d.]+)% marked", verdict)
    if not numbers:
        raise RunError(f"judge_chains.py said: {verdict}")
    samples, impossible, marked = map(float, numbers.groups())
    unstable = count([stack for stack in recording.stacks if "[unstable]" in stack.frames])
    return {
        "samples": samples,
        "delivered": 100 * samples / (RATE * (seconds - START_UP)),
        "impossible": 100 * impossible / samples,
        "marked": marked,
        "unstable": 100 * unstable / samples,
    }


def shares(tool: Tool, seconds: int, rate: int) -> Figures:
    recording = record(tool, WORKLOADS / "shares.py", seconds, rate=rate)
    true = percentages(recording.printed)
    seen = recording.shares(*true)
    error = max(abs(seen[name] - true[name]) for name in true)
    return {"samples": count(recording.stacks), "error": error, "sleeper": seen["sleeper"]}


def interrupted(tool: Tool, seconds: int) -> Figures:
    recording = record(tool, WORKLOADS / "interrupted.py", seconds)
    return {"samples": count(recording.stacks), "errors": int(recording.printed.split()[0])}


@contextlib.contextmanager
def endless_target(tool: Tool) -> Iterator[tuple[list[str], Path]]:
    """Yields the tool's command for a busy target, to which to add a duration, and the file that it writes."""
    with scratch_file() as output, start(tool.program.release, WORKLOADS / "chains.py", 60) as target:
        time.sleep(START_UP)
        yield tool.command(target.pid, RATE, output), output


def startup(tool: Tool) -> Figures:
    with endless_target(tool) as (command, output):
        for milliseconds in 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000:
            began = time.monotonic()
            with Child([*command, "-d", str(milliseconds / 1000)]) as profiler:
                profiler.finish()
            wall = time.monotonic() - began
            if output.exists() and tool.program.read(output):
                return {"duration": milliseconds, "wall": 1000 * wall}
    raise RunError("no sample within a second")


def memory(tool: Tool, short: int, long: int) -> Figures:
    def peak(seconds: int) -> float:
        # Through GNU time, because a child of ours would inherit our own, higher, peak.
        with Child(["/usr/bin/time", "--format", "\n%M", *command, "-d", str(seconds)]) as profiler:
            return int(profiler.finish().split()[-1]) / 1024

    with endless_target(tool) as (command, _):
        first, second = peak(short), peak(long)
    return {"short": first, "long": second, "growth": second / first}
