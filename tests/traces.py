"""Makes and reads memory traces for the tests."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

from harness import PYPROF, ROOT, number_before, run, run_command, started

# In the first released format, which every later release must read: `--fetches --only add -- python3 -SE add.py`.
RELEASED = ROOT / "tests" / "released" / "version-1.memtrace"
COUNTS = ("reads", "writes", "lines", "pages", "l1", "ll")


def parse_summary(text):
    """For each row's name, its counts."""
    rows = re.findall(r"^(?:pyprof:)?((?: +[\d,]+){6})(?: +[\d.]+%){3}  (.*?)(?: \(.*\))?$", text, re.MULTILINE)
    return {name: dict(zip(COUNTS, map(int, counts.replace(",", "").split()), strict=True)) for counts, name in rows}


@dataclass
class Traced:
    path: Path
    stdout: str = ""
    stderr: str = ""

    def printed(self, form, *options):
        result = run("memtrace", "--read", self.path, "-f", form, *options)
        assert (result.returncode, result.stderr) == (0, "")
        return result.stdout

    def rows(self, *texts):
        """The accesses whose CSV line holds one of the texts, or all if none is given. Python would filter slowly."""
        with started(PYPROF, "memtrace", "--read", self.path, "-f", "csv") as reader:
            found = run_command("grep", "-F", "-e", "pid,thread,", "-e", "\n".join(texts), stdin=reader.stdout)
            assert reader.wait() == 0
        return list(csv.DictReader(found.stdout.splitlines()))

    @property
    def accesses(self):
        return number_before("loads and stores", self.stderr)


def trace(path, *arguments, status=0, **options):
    result = run("memtrace", "-o", path, *arguments, **options)
    assert result.returncode == status, result.stderr
    return Traced(path, result.stdout, result.stderr)
