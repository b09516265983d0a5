"""The leak report puts the program's leak first."""

import signal
import sys

import pytest

from agents import measuring, reply
from harness import PATIENCE, WORKLOADS, label_at, ready, run
from heaps import Heap, attached, heap, script

SOLVER = WORKLOADS / "solver.py"
LEAKY_LINE = label_at("kernels::leaky_step", WORKLOADS / "solver.f90", "80,000 bytes, never freed")


def check_solver(found):
    headline, fortran, caller, *_ = found.leaks()[0]
    assert headline.startswith("8,000,000 bytes in 100 blocks")
    assert fortran.startswith(LEAKY_LINE + ":  allocate(work(10000))")
    assert caller.startswith(label_at("run_leaky", SOLVER, "kernels.leaky_step()"))
    assert "tidy" not in str(found.leaks())
    assert (found.of("kernels::tidy_step", "allocated"), found.of("kernels::tidy_step")) == (16_000_000, 0)


def test_a_fortran_leak(fsolver, tmp_path):
    found = heap(tmp_path, "--", sys.executable, SOLVER, fsolver, 0.02)
    check_solver(found)
    assert found.weighed("leaked").stacks.most_common(1)[0][0][-1] == LEAKY_LINE
    assert "imports" in found.text().partition("Set apart")[2]


def test_the_same_leak_by_attaching(fsolver, tmp_path):
    waiting = (
        "import numpy, runpy, sys; print(flush=True); input(); del sys.argv[0]; runpy.run_path(sys.argv[0]); input()"
    )
    with ready(sys.executable, "-u", "-c", waiting, SOLVER, fsolver, 0.02) as target:
        with measuring("heap", "-p", target.pid, "-o", tmp_path / "x.pyprof") as pyprof:
            print(file=target.stdin, flush=True)
            assert "run_tidy" in [target.stdout.readline() for _ in range(5)][-1]
            pyprof.send_signal(signal.SIGINT)
            assert pyprof.wait(PATIENCE) == 0
        check_solver(Heap(tmp_path / "x.pyprof"))


@pytest.mark.releases("2.7", "3.12", "3.14t")
def test_steady_growth_comes_before_a_large_table_and_imports(python, liballocators, tmp_path):
    (tmp_path / "heavy.py").write_text("tables = [bytearray(1000000) for _ in range(50)]")
    (tmp_path / "main.py").write_text(
        "import time\n"
        "start = time.time()\n"
        "import heavy\n"
        "cache = []\n"
        "def load(): return bytearray(20000000)\n"
        "def remember(): cache.append(bytearray(20000))\n"
        "table = load()\n"
        "pause = max(time.time() - start, 0.1) / 20\n"
        "for _ in range(100):\n"
        "    remember()\n"
        "    time.sleep(pause)\n"
    )
    growing, table, *_ = heap(tmp_path, "--", python.path, "-S", tmp_path / "main.py").leaks()
    assert "GROWING STEADILY" in growing[0]
    assert any(line.startswith("remember (main.py:6)") for line in growing)
    assert table[0].endswith(" in 1 block")
    assert any(line.startswith("load (main.py:5)") for line in table)


def test_the_report_goes_to_the_terminal_and_outlives_a_crash(liballocators):
    result = run("heap", *script(sys.executable, liballocators, "lib.scatter(4000); os.kill(os.getpid(), 9)"))
    assert result.returncode == 128 + signal.SIGKILL
    assert "1. 4,000,000 bytes in 2,000 blocks\n" in result.stdout


# It stops in the middle of its last batch, so that the batch is alive when the recording ends.
CHURNING = """
import sys, time
class Record: pass
cache = {}
def pause(i): return i == stop and (print(flush=True), input())
def churn(): return len([(i, str(i), pause(i)) for i in range(5000)])
def on_request(n): cache[n] = [Record() for _ in range(20)]
print(flush=True); input()
for n in range(21):
    stop = 4500 if n == 20 else None
    churn()
    if 'leak' in sys.argv: on_request(n)
    time.sleep(0.005)
"""


@pytest.mark.since(3, 5)
@pytest.mark.usually_on("3.8", "3.14")
@pytest.mark.parametrize("mode", ["leak", "tidy"])
def test_short_lived_objects_and_free_lists_are_no_leak(mode, python, tmp_path):
    with (
        ready(python.path, "-S", "-c", CHURNING, mode) as target,
        attached(tmp_path, target, "--small-objects") as found,
    ):
        reply(target)
    churned = found.weighed("leaked").within("churn")
    assert churned.total - churned.within("pause").total < 1000
    assert found.of("churn", "growing") == 0
    assert "they are short-lived, or lie in Python's free lists" in found.text()
    if mode == "leak":
        assert "on_request" in found.leaks()[0][1] + found.leaks()[0][2]
        assert found.of("on_request", "leaked-blocks") >= 400


def test_a_buffer_that_grows_by_realloc_is_not_short_lived(tmp_path):
    source = "import os\nkept = bytearray()\ndef grow(): kept.extend(bytes(100))\nfor _ in range(20000): grow()\n"
    assert heap(tmp_path, "--", sys.executable, "-c", source + "os._exit(0)").of("grow") >= 2_000_000


@pytest.mark.releases("2.7", "3.12")
def test_only_a_real_import_counts_as_one(python, tmp_path):
    (tmp_path / "heavy.py").write_text("table = bytearray(3000000)")
    (tmp_path / "main.py").write_text("import heavy; make = lambda: bytearray(5000000)\nkept = make()\n")
    found = heap(tmp_path, "--", python.path, "-S", tmp_path / "main.py")
    assert found.leaks()[0][0].startswith("5,000,001 bytes")
    assert "heavy.py" not in str(found.leaks())
