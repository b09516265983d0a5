"""Runs pyprof and its targets for the tests, and reads collapsed stacks."""

import collections
import contextlib
import functools
import os
import re
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PYPROF = os.environ.get("PYPROF") or str(ROOT / "build" / "pyprof")
WORKLOADS = ROOT / "tests" / "workloads"
SYSTEM_PYTHON = "/usr/bin/python3"
EXACT_ENGINES = ["bpf", "ptrace"]
FAILURE_MARKERS = {"[truncated]", "[unreadable]", "[unstable]", "[unwind failed]"}
WAIT = "import os; os.write(1, b'\\n'); os.read(0, 1)"  # a target for `ready`, on any release
PATIENCE = 120  # seconds: far more than anything needs, so that a hang fails instead of blocking


@functools.cache
def name_of(label):
    return label if label.startswith("[") else label.rpartition(" (")[0] or label


def names(stack):
    return tuple(map(name_of, stack))


def is_marked(stack):
    return bool(FAILURE_MARKERS & set(stack))


def python_labels(stack):
    return tuple(label for label in stack if re.search(r" \((.*\.py|<.*>)(:\d+)?\)$", label))


def parse_raw(text):
    stacks = collections.Counter()
    for line in text.splitlines():
        stack, _, weight = line.rpartition(" ")
        stacks[tuple(stack.split(";"))] += int(weight)
    return stacks


@dataclass
class Recording:
    stacks: collections.Counter
    stdout: str = ""
    stderr: str = ""
    unsampled: int = 0  # the weight of [unsampled], where that is kept apart from the stacks

    @classmethod
    def parse(cls, text, stdout="", stderr=""):
        """The stacks that were sampled, apart from the time that was not, which varies with the machine's load."""
        stacks = parse_raw(text)
        unsampled = sum(stacks.pop(stack) for stack in list(stacks) if stack[-1] == "[unsampled]")
        return cls(stacks, stdout, stderr, unsampled)

    @property
    def total(self):
        return sum(self.stacks.values())

    def within(self, name):
        """The part whose stacks hold a frame of this name."""
        return Recording(collections.Counter({s: n for s, n in self.stacks.items() if name in names(s)}))

    def share(self, predicate):
        assert self.total, f"no samples\n{self.stderr}"
        return sum(weight for stack, weight in self.stacks.items() if predicate(stack)) / self.total

    def python_stacks(self, name):
        """The names of the Python frames of each stack that holds a frame of this name."""
        return {names(python_labels(stack)) for stack in self.within(name).stacks}

    def pids(self, name):
        """The innermost process of each such stack."""
        return {int(re.findall(r"(?:^|;)process (\d+):", ";".join(stack))[-1]) for stack in self.within(name).stacks}

    def raw(self):
        return "".join(f"{';'.join(stack)} {weight}\n" for stack, weight in self.stacks.most_common())

    def __repr__(self):
        return "".join(line[:600] + "\n" for line in self.raw().splitlines()[:12])


def run_command(*command, **options):
    options = {"stdin": subprocess.DEVNULL, "capture_output": True, "encoding": "utf-8", "timeout": PATIENCE} | options
    return subprocess.run(list(map(str, command)), check=False, **options)


def run(*arguments, **options):
    options.setdefault("stdin", None if "input" in options else subprocess.DEVNULL)
    return run_command(PYPROF, *arguments, **options)


def record(*arguments, **options):
    """Runs `pyprof record`, which must succeed. Decoding is strict, so every test checks for valid UTF-8."""
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "out.txt"
        result = run("record", "-o", output, *arguments, **options)
        assert result.returncode == 0, result.stdout + result.stderr
        return Recording.parse(output.read_text(encoding="utf-8"), result.stdout, result.stderr)


def report(*arguments, **options):
    """The stacks of stored profiles, from a `pyprof report` that must succeed."""
    result = run("report", "-f", "raw", *arguments, **options)
    assert result.returncode == 0, result.stderr
    return Recording(parse_raw(result.stdout), stderr=result.stderr)


def commands_in_help():
    return re.findall(r"^  ([a-z]+) ", run("--help").stdout.partition("Options:")[0], re.MULTILINE)


def number_before(words, text):
    return int(re.search(rf"([\d,]+) {words}", text)[1].replace(",", ""))


def reported_pids(output):
    """By name, from the lines that busy.py prints."""
    return {name: int(pid) for name, pid in re.findall(r"^(\w+) (\d+)$", output, re.MULTILINE)}


def samples_taken(stderr):
    return int(re.search(r"(\d+) samples in", stderr)[1])


def record_at_least(samples, *arguments):
    """Records until it has so many samples, so that the machine's speed and load do not matter."""
    gathered = Recording(collections.Counter())
    for _ in range(100):
        latest = record(*arguments)
        gathered = Recording(gathered.stacks + latest.stacks, gathered.stdout + latest.stdout, latest.stderr)
        if gathered.total >= samples:
            return gathered
    raise AssertionError(f"{gathered.total} samples of {samples}\n{gathered.stderr}")


@contextlib.contextmanager
def started(*command, **options):
    """A process in a session of its own, with pipes for its input and output, which is killed afterwards."""
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "start_new_session": True} | options
    with subprocess.Popen(list(map(str, command)), encoding="utf-8", **options) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@contextlib.contextmanager
def ready(*command, **options):
    """The same, once it has printed its first line, which is in `greeting`."""
    with started(*command, **options) as process:
        process.greeting = process.stdout.readline()
        assert process.greeting, "the target ended early"
        yield process


@contextlib.contextmanager
def recording(*arguments, **options):
    """A running `pyprof record`, once it samples."""
    with started(PYPROF, "record", *arguments, stderr=subprocess.PIPE, **options) as process:
        line = process.stderr.readline()
        assert "sampling process" in line, line
        yield process


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE / 4
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.005)


def wait_for_cpu_time(pid, seconds):
    """Waits until the process's main thread has run for so much longer, however busy the machine is."""

    def used():
        return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9

    enough = used() + seconds
    wait_until(lambda: used() > enough)


def thread_statuses(pid):
    statuses = []
    for task in Path(f"/proc/{pid}/task").iterdir():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            lines = (task / "status").read_text().splitlines()
            statuses.append({key: value.strip() for key, _, value in (line.partition(":") for line in lines)})
    return statuses


def thread_states(pid):
    return {status["State"][0] for status in thread_statuses(pid)}


def is_free(pid):
    """Whether no thread is stopped or traced."""
    return all(status["State"][0] not in "tT" and status["TracerPid"] == "0" for status in thread_statuses(pid))


def children(pid):
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def line_of(path, text):
    (number,) = [n for n, line in enumerate(Path(path).read_text().splitlines(), 1) if text in line]
    return number


def label_at(name, path, text):
    """The label of a frame of this function that is at the line which holds `text`."""
    return f"{name} ({Path(path).name}:{line_of(path, text)})"
