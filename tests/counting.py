"""Runs `pyprof calls` for the tests, and reads what it counted."""

import collections
import contextlib
import csv
import signal
import textwrap
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

from agents import measuring
from harness import PATIENCE, name_of, report, run


@dataclass
class Counted:
    path: Path
    stdout: str = ""
    stderr: str = ""

    def stacks(self, weight="calls", *options):
        return report("--weight", weight, *options, self.path).stacks

    def own(self, weight="calls"):
        """Each function's self weight, by its name."""
        weights = collections.Counter()
        for stack, value in self.stacks(weight).items():
            weights[name_of(stack[-1])] += value
        return weights

    def rows(self, *options):
        """The numbers in the CSV report, by the function's name."""
        result = run("report", "-f", "csv", "-o", "-", *options, self.path)
        assert result.returncode == 0, result.stderr
        return {
            row["name"]: SimpleNamespace(**{column: int(text) for column, text in row.items() if text.isdigit()})
            for row in csv.DictReader(result.stdout.splitlines())
        }


def script(folder, source):
    path = folder / "script.py"
    path.write_text(textwrap.dedent(source), encoding="utf-8")
    return path


def launched(folder, *arguments, status=0, **options):
    path = folder / "calls.pyprof"
    result = run("calls", "-o", path, *arguments, **options)
    assert result.returncode == status, result.stdout + result.stderr
    return Counted(path, result.stdout, result.stderr)


@contextlib.contextmanager
def attached(folder, target, *arguments):
    """Counts during the `with` block, and ends as by Ctrl-C. The result can be read after the block."""
    counted = Counted(folder / "calls.pyprof")
    with measuring("calls", "-o", counted.path, "-p", target.pid, *arguments) as pyprof:
        yield counted
        pyprof.send_signal(signal.SIGINT)
        counted.stderr = pyprof.communicate(timeout=PATIENCE)[1]
        assert pyprof.returncode == 0, counted.stderr
