"""Runs `pyprof count` once, and reads the result in several ways: each run under Valgrind costs a second or two."""

import collections
from dataclasses import dataclass
from pathlib import Path

from harness import WORKLOADS, name_of, names, number_before, report, run

COUNTED = WORKLOADS / "counted.py"


@dataclass
class Count:
    path: Path
    stdout: str
    stderr: str

    def stacks(self, *options, weight="instructions"):
        return report("--weight", weight, *options, self.path)

    def by_stack(self, *options, weight="instructions"):
        """By tuples of names."""
        sums = collections.Counter()
        for stack, value in self.stacks(*options, weight=weight).stacks.items():
            sums[names(stack)] += value
        return sums

    def by_function(self, *options, weight="instructions"):
        """Each name's own."""
        sums = collections.Counter()
        for stack, value in self.stacks(*options, weight=weight).stacks.items():
            sums[name_of(stack[-1])] += value
        return sums

    def stated(self, what):
        """The number that stands before these words in the summary."""
        return number_before(f"(?:instructions )?{what}", self.stderr)


def count(folder, *arguments, status=0, **options):
    path = folder / f"{len(list(folder.glob('*.pyprof')))}.pyprof"
    result = run("count", "-o", path, *arguments, **options)
    assert result.returncode == status, result.stdout + result.stderr
    return Count(path, result.stdout, result.stderr)
