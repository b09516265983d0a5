"""The committed layouts match real headers, and a version without one is refused."""

import re
import subprocess
import sys

import pytest

from compiling import fake_python
from harness import ROOT, ready, run

pytestmark = [pytest.mark.every_interpreter, pytest.mark.unsanitized]


def test_the_table_matches_the_headers(python):
    command = [sys.executable, ROOT / "scripts/generate-layouts", "--check", python.include]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr


def test_each_abi_has_a_row_for_each_release():
    x86, arm = (
        set(re.findall(r"/\* (\d\S+) ", (ROOT / f"src/cpython/linux/layouts_{cpu}.inc").read_text()))
        for cpu in ("x86_64", "aarch64")
    )
    assert x86 ^ arm == {"3.7.0"}, "run scripts/generate-layouts for both, one of them with CPU=aarch64"


@pytest.mark.parametrize(
    ("version", "flags", "message"),
    [
        (0x031001F0, [], r"CPython 3\.16\.1 is not supported"),
        (0x040000F0, [], r"CPython 4\.0\.0 is not supported"),
        (0x030C00B2, [], r"CPython 3\.12\.0b2 is a pre-release"),
        (0x030D01F0, [], r"CPython 3\.13\.1 has damaged debug offsets"),
        (0x030E01F0, ["-DPUBLISHES_ZEROS"], r"CPython 3\.14\.1 lays out its structs differently"),
    ],
)
def test_an_unknown_version_is_refused_by_name(tmp_path, version, flags, message):
    with ready(fake_python(tmp_path, version, *flags)) as target:
        result = run("record", "-p", target.pid, "-o", tmp_path / "out.svg")
    assert result.returncode == 1
    assert re.search(message, result.stderr), result.stderr
    assert not (tmp_path / "out.svg").exists()
