"""A stack that reaches a `_start` with no unwind record is whole."""

from pathlib import Path

import pytest

from compiling import compile_program
from harness import WORKLOADS, is_marked, names, record

BUSY = WORKLOADS / "busy.py"
MAIN = "int after_start(int, char **); int main(int count, char **words) { return after_start(count, words); }"


@pytest.mark.parametrize("entry", ["-pie", "-no-pie"])
def test_an_entry_point_without_an_unwind_record(tmp_path, entry):
    (tmp_path / "main.c").write_text(MAIN)
    library = next(Path("/usr/lib").glob("*/libpython3.*.so.1.0"))
    flags = (entry, "-nostartfiles", "-fno-optimize-sibling-calls", tmp_path / "main.c", library)
    program = compile_program("bare_start.S", tmp_path / "python", *flags)
    profile = record("-r", 500, "--native-all", "--", program, BUSY, "app", 0.15).within("busy_app")
    assert profile.share(is_marked) == 0, profile
    assert profile.share(lambda stack: {"__libc_start_main", "main", "after_start"} <= set(names(stack))) == 1, profile
