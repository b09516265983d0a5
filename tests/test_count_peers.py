"""The totals of `pyprof count` against those of Valgrind's own tools. PYPROF_COUNT_RELEASES names more releases."""

import os
import re
import shutil
import subprocess

import pytest

from instruction_counts import COUNTED, count

ENVIRONMENT = os.environ | {"PYTHONHASHSEED": "0"}


def valgrind(*arguments):
    """Without Debian's wrapper, which changes where libraries are looked for."""
    command = [shutil.which("valgrind.bin") or "valgrind", "--command-line-only=yes", *arguments]
    return subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, check=True).stderr.replace(",", "")


@pytest.mark.unsanitized
@pytest.mark.releases("2.7", *os.environ.get("PYPROF_COUNT_RELEASES", "").split())
def test_the_whole_process_matches_callgrind_and_lackey(python, tmp_path):
    command = [python.path, "-S", COUNTED]
    counted = count(tmp_path, "--whole-process", "--", *command, env=ENVIRONMENT)
    callgrind = valgrind("--tool=callgrind", f"--callgrind-out-file={tmp_path}/out", *command)
    lackey = valgrind("--tool=lackey", "--basic-counts=no", "--detailed-counts=yes", *command)
    by_type = re.findall(r"== +[DFIV]\d+ +(\d+) +(\d+)", lackey)
    expected = {
        "instructions": int(re.search(r"refs: +(\d+)", callgrind)[1]),
        "reads": sum(int(loads) for loads, _ in by_type),
        "writes": sum(int(stores) for _, stores in by_type),
    }
    totals = {weight: counted.stacks(weight=weight).total for weight in expected}
    assert totals == {weight: counted.stated(weight) for weight in expected}
    assert totals == pytest.approx(expected, rel=0.001)
    assert "Left out" not in counted.stderr
