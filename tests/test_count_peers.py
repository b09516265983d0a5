"""The totals of `pyprof count` against those of Valgrind's own tools. PYPROF_COUNT_RELEASES names more releases."""

import os
import re

import pytest

from instruction_counts import COUNTED, count
from valgrind import ENVIRONMENT, lackeys_totals, valgrind


@pytest.mark.unsanitized
@pytest.mark.releases("2.7", *os.environ.get("PYPROF_COUNT_RELEASES", "").split())
def test_the_whole_process_matches_callgrind_and_lackey(python, tmp_path):
    command = [python.path, "-S", COUNTED]
    counted = count(tmp_path, "--whole-process", "--", *command, env=ENVIRONMENT)
    callgrind = valgrind("callgrind", f"--callgrind-out-file={tmp_path}/out", *command)
    instructions = int(re.search(r"refs: +([\d,]+)", callgrind)[1].replace(",", ""))
    expected = {"instructions": instructions, **lackeys_totals(*command)}
    totals = {weight: counted.stacks(weight=weight).total for weight in expected}
    assert totals == {weight: counted.stated(weight) for weight in expected}
    assert totals == pytest.approx(expected, rel=0.001)
    assert "Left out" not in counted.stderr
