"""Every duration may have a unit."""

import pytest

from harness import ROOT, report, run

RECORDING = ROOT / "tests" / "released" / "version-1.pyprof"


@pytest.mark.parametrize("moment", ["108ms", "0.108s", "0.0018m", "0.00003h"])
def test_the_length_of_each_unit(moment):
    before = report(RECORDING, "--from", "0s", "--to", moment)
    assert before.stacks == report(RECORDING, "--to", 0.108).stacks
    assert 0 < before.total < report(RECORDING).total


@pytest.mark.parametrize(
    "arguments",
    [("record", "-d", "2h", "--rotate", "10m"), ("top", "--delay", "250ms"), ("calls", "-d", "90s"), ("heap", "-d1m")],
    ids=lambda arguments: arguments[0],
)
def test_each_command_takes_units(arguments):
    result = run(*arguments, "--help")
    assert result.returncode == 0, result.stderr
    assert "SECONDS may have a unit" in result.stdout
