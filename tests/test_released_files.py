"""Files that pyprof 0.1.1 wrote open whole. Beside each recording lies what that release read in it, by weight."""

import collections
import hashlib

import pytest

from harness import ROOT, parse_raw, report, run
from traces import Traced

FOLDER = ROOT / "tests" / "released" / "0.1.1"


@pytest.mark.parametrize("command", ["record", "heap", "calls", "count"])
def test_a_recording_has_every_weight(command, tmp_path):
    path = FOLDER / f"{command}.pyprof"
    expected = collections.defaultdict(str)
    for line in path.with_suffix(".txt").read_text().splitlines(keepends=True):
        weight, _, stack = line.partition(" ")
        expected[weight] += stack
    for weight, stacks in expected.items():
        shown = report(path, "-t", "--weight", weight)
        assert shown.stacks == parse_raw(stacks), weight
        assert "warning" not in shown.stderr
    assert run("merge", path, "-o", tmp_path / "again.pyprof", "-o", tmp_path / "page.html").returncode == 0
    table = run("report", path, "--by", "line", "--limit", 100).stdout
    assert "job.py" in table
    assert run("report", tmp_path / "again.pyprof", "--by", "line", "--limit", 100).stdout == table


def test_a_memory_trace_has_every_access():
    rows = Traced(FOLDER / "memtrace.memtrace").printed("csv")
    assert hashlib.sha256(rows.encode()).hexdigest().startswith("96614494d2c039b8")
