"""Runs `pyprof heap` for the tests."""

import contextlib
import functools
import re
import signal
from dataclasses import dataclass
from pathlib import Path

from agents import measuring
from harness import PATIENCE, report, run


@dataclass(frozen=True)
class Heap:
    path: Path
    stdout: str = ""

    @functools.cache  # noqa: B019 (they live for one test)
    def weighed(self, weight, *options):
        return report(self.path, "--weight", weight, *options)

    def of(self, name, weight="leaked"):
        return self.weighed(weight).within(name).total

    def text(self):
        result = run("report", self.path)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def leaks(self):
        """The numbered items of the leak report, each as its lines."""
        section = self.text().partition("\nLeaks:")[2].partition("\n\n")[0]
        return [[line.strip() for line in item.splitlines()] for item in re.split(r"\n  \d+\. ", section)[1:]]


def heap(folder, *arguments, status=0, **options):
    path = folder / f"heap{len(list(folder.iterdir()))}.pyprof"
    result = run("heap", "-o", path, *arguments, **options)
    assert result.returncode == status, result.stdout + result.stderr
    return Heap(path, result.stdout)


@contextlib.contextmanager
def attached(folder, target, *options):
    """Measures a running process during the block. What it yields can be read after that."""
    path = folder / f"heap{len(list(folder.iterdir()))}.pyprof"
    with measuring("heap", "-p", target.pid, "-o", path, *options) as pyprof:
        yield Heap(path)
        pyprof.send_signal(signal.SIGINT)
        assert pyprof.wait(PATIENCE) == 0


def script(python, library, source):
    """A command in which `lib` is allocators.c."""
    return "--", python, "-S", "-c", f"import ctypes, os, sys, time\nlib = ctypes.CDLL({str(library)!r})\n{source}"
