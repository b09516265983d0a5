"""`count` and `memtrace` on a PyInstaller program, whose script runs in a child of the bootloader."""

import os

import pytest

import interpreters
from compiling import python_from_library
from frozen import freeze
from instruction_counts import COUNTED, count
from traces import trace

pytestmark = pytest.mark.unsanitized

PRINTS_PIDS_ON_REQUEST = """\
import posix, sys
if sys.argv[1:]:
    print(posix.getpid(), posix.getppid())
    sys.exit()
"""


@pytest.fixture(scope="module")
def script(tmp_path_factory):
    path = tmp_path_factory.mktemp("frozen") / "app.py"
    path.write_text(PRINTS_PIDS_ON_REQUEST + COUNTED.read_text())
    return path


@pytest.fixture(scope="module")
def program(script):
    return freeze(script, script.parent)


def test_it_costs_what_its_script_does(program, script, tmp_path):
    frozen = count(tmp_path, "--", program).stacks()
    prefix = interpreters.ENVIRONMENTS / "pyinstaller"
    # PyInstaller bundles the library. The `python` beside it is another build, which does less work.
    (library,) = prefix.glob("lib/libpython3.*.so.1.0")
    command = [python_from_library(library, tmp_path), "-S", script]
    plain = count(tmp_path, "--", *command, env=os.environ | {"PYTHONHOME": str(prefix)}).stacks()
    for function in "<module>", "main", "fib", "mapped", "numbers", "passes_on", "spin", "by_line":
        assert frozen.within(function).total == pytest.approx(plain.within(function).total, rel=0.05), function


def test_it_is_traced_in_its_child(program, tmp_path):
    traced = trace(tmp_path / "trace", "--", program, "pids")
    child, bootloader = traced.stdout.split()
    assert traced.printed("maps").startswith(f"{bootloader} ")
    rows = traced.rows()
    assert {row["pid"] for row in rows} == {child}
    assert (rows[0]["file"], rows[0]["line"]) in {("app.py", "0"), ("app.py", "1")}
