"""A recording lets go of the stacks that it has written, and loses nothing by that."""

import os
import re
import resource
import sys

import pytest

from campaign import SANITIZED, footprint
from harness import PATIENCE, WORKLOADS, names, ready, recording, report, samples_taken, wait_until

# A sample of the maze adds up to 190 stacks: some 60 bytes to the file, and 8,000 to memory if they are kept.
FILE_STEP = 40_000


@pytest.fixture
def maze():
    with ready(sys.executable, WORKLOADS / "maze.py") as target:
        yield target


def await_size(folder, size):
    wait_until(lambda: sum(file.stat().st_size for file in folder.glob("*.pyprof")) > size)


@pytest.mark.parametrize("options", [(), ("--rotate", 0.1, "-o", "run.csv")], ids=["one file", "rotated"])
def test_memory_stays_flat_and_every_stack_true(maze, options, tmp_path):
    with recording("-p", maze.pid, "-r", 4000, "--idle", *options, "-o", "run.pyprof", cwd=tmp_path) as pyprof:
        await_size(tmp_path, FILE_STEP)
        early = footprint(pyprof.pid)
        await_size(tmp_path, 7 * FILE_STEP)
        late = footprint(pyprof.pid)
        pyprof.terminate()
        summary = pyprof.communicate(timeout=PATIENCE)[1]
    assert SANITIZED or late.kilobytes - early.kilobytes < 16_000  # AddressSanitizer holds freed memory back

    stored = report("--threads", "--nolineno", *tmp_path.glob("*.pyprof"))
    assert stored.total == samples_taken(summary)
    for parity, end in enumerate(["even", "odd"]):
        assert {stack.count("left (maze.py)") % 2 for stack in stored.stacks if f"{end} (maze.py)" in stack} == {parity}
    (asleep,) = [stack for stack in stored.stacks if stack[0].endswith("still") and stack[-1] == "[sleep]"]
    assert "sleeper" in names(asleep)
    hottest = float(re.search(r"([\d.]+)%  \[sleep\] in sleeper", summary)[1])
    assert hottest == pytest.approx(100 * stored.stacks[asleep] / stored.total, abs=0.051)


def test_when_the_disk_fills_the_rest_is_kept_elsewhere(maze, tmp_path):
    (spare := tmp_path / "spare").mkdir()
    options = {
        "preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2 * FILE_STEP, resource.RLIM_INFINITY)),
        "env": os.environ | {"TMPDIR": str(spare)},
    }
    with recording("-p", maze.pid, "-r", 4000, "-o", tmp_path / "run.pyprof", **options) as pyprof:
        assert "File too large" in pyprof.stderr.readline()
        resource.prlimit(pyprof.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        pyprof.terminate()
        summary = pyprof.stderr.read()
    assert "the earlier samples are only there" in summary
    earlier, later = report(tmp_path / "run.pyprof").total, report(*spare.iterdir()).total
    assert later < samples_taken(summary) <= earlier + later
