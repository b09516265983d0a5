"""The profilers under comparison: how to get each, how to attach it, and how to read what it writes."""

import functools
import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "tests"))

import interpreters  # noqa: E402

DEFAULT_RELEASE = "3.12"
SYSTEM_PYTHON = "/usr/bin/python3"


def run_script(name: str, *arguments: str) -> str:
    done = subprocess.run([ROOT / "scripts" / name, *arguments], stdout=subprocess.PIPE, text=True)
    if done.returncode:
        sys.exit(f"{done.stdout}scripts/{name} failed")
    return done.stdout.strip()


@functools.cache
def python(release: str) -> str:
    """The newest of this release, but the distribution's only if there is no other, because it is stripped."""
    run_script("install-interpreters", release)
    interpreters.find.cache_clear()
    matches = [found for found in interpreters.find() if found.release == release]
    return max(matches, key=lambda found: (found.origin != "system", found.version)).path


def install_peer(name: str, version: str) -> str:
    """Each in an environment of its own: they need different versions of libunwind."""
    return run_script("install-environment", name, name, f"{name}={version}")


def build_pyprof() -> str:
    run_script("build")
    return str(ROOT / "build" / "pyprof")


class Stack(NamedTuple):
    frames: str
    samples: int
    weight: int  # what the tool's own flame graph would use


def counted_stack(frames: str, number: int) -> Stack:
    return Stack(frames, samples=number, weight=number)


def timed_stack(frames: str, number: int) -> Stack:
    """A line for each sample, with its microseconds."""
    return Stack(frames, samples=1, weight=number)


@dataclass(frozen=True)
class Program:
    name: str
    install: Callable[[], str]  # returns the executable
    attach: str  # arguments that record the on-CPU stacks of every thread until the target ends
    release: str = DEFAULT_RELEASE  # of the target
    stack: Callable[[str, int], Stack] = counted_stack

    @functools.cached_property
    def path(self) -> str:
        return self.install()

    def version(self) -> str:
        return subprocess.check_output([self.path, "--version"], text=True, timeout=30).split()[-1]

    def read(self, output: Path) -> list[Stack]:
        with output.open(errors="replace") as lines:
            rows = (line.rstrip().rpartition(" ") for line in lines if not line.startswith("#"))
            return [self.stack(frames, int(number)) for frames, _, number in rows if number.isdigit()]


@dataclass(frozen=True)
class Tool:
    program: Program
    options: str
    sections: str  # those in which it takes part

    @property
    def name(self) -> str:
        return f"{self.program.name} {self.options}".strip()

    def command(self, pid: int, rate: int, output: Path) -> list[str]:
        values = {"pid": pid, "rate": rate, "period_us": 1_000_000 // rate, "output": output}
        words = f"{self.program.attach} {self.options}".split()
        return [self.program.path, *(word.format(**values) for word in words)]


RECORD = "record -p {pid} -r {rate} -f raw -o {output}"
PYPROF = Program("pyprof", lambda: os.environ.get("PYPROF") or build_pyprof(), RECORD)
PY_SPY = Program("py-spy", lambda: install_peer("py-spy", "0.4.2"), RECORD)
AUSTIN = Program(
    "Austin",
    lambda: install_peer("austin", "3.7"),
    "--pid {pid} --interval {period_us} --sleepless --output {output}",
    stack=timed_stack,
)
TACHYON = Program(
    "Tachyon",
    lambda: python("3.15"),
    "-m profiling.sampling attach {pid} -r {rate} --all-threads --mode cpu --collapsed -o {output}",
    release="3.15",
)

TOOLS = (
    Tool(PYPROF, "--engine bpf", "overhead default fast threads crowd waker stacks shares interrupted startup memory"),
    Tool(PYPROF, "--engine bpf --idle", "wall"),
    Tool(PYPROF, "--engine ptrace", "overhead default threads waker stacks shares interrupted startup memory"),
    Tool(PYPROF, "--engine read", "overhead waker stacks"),
    Tool(PYPROF, "", "dump"),
    Tool(PY_SPY, "", "overhead threads waker stacks shares interrupted dump"),
    Tool(PY_SPY, "--native", "overhead dump"),
    Tool(PY_SPY, "--nonblocking", "stacks"),
    Tool(AUSTIN, "", "overhead threads waker stacks shares"),
    Tool(TACHYON, "", "overhead threads waker stacks shares"),
    # In CPU mode it takes the threads that it has stopped for idle, and records nothing.
    Tool(TACHYON, "--blocking --mode wall", "stacks interrupted"),
)
