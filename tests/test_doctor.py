"""What `pyprof doctor` reports about things that work. test_errors.py has those that do not."""

import re
import subprocess
import sys

import pytest

from compiling import compile_library, fake_python
from confinement import NOBODY, needs_root, public_folder, with_yama
from harness import (
    EXACT_ENGINES,
    SYSTEM_PYTHON,
    WAIT,
    WORKLOADS,
    children,
    ready,
    run,
    run_command,
    started,
    thread_states,
    wait_until,
)


def doctor(*arguments):
    result = run("doctor", *arguments)
    assert (result.returncode, result.stderr) == (0, ""), result.stdout
    return result.stdout


def finding_about(report, path):
    """The finding under which a file is listed, or None."""
    listed = re.search(rf"  note  (.*)\n(?: {{10}}.*\n)*? {{10}}{re.escape(str(path))}\n", report)
    return listed and listed[1]


def test_the_machine():
    report = doctor()
    assert "ok    can profile a program that pyprof launches" in report
    assert "ok    engine read (approximate)" in report
    assert all(f"ok    engine {engine} (exact)" in report for engine in EXACT_ENGINES)


@needs_root
@pytest.mark.parametrize(
    ("scope", "limit"), [(0, "can attach only to this user's"), (1, "kernel.yama.ptrace_scope is 1")]
)
def test_the_limits_of_an_ordinary_user(scope, limit):
    with public_folder() as folder:
        result = run_command(*with_yama(scope), *NOBODY, folder / "pyprof", "doctor")
    assert result.returncode == 0
    assert re.search(f"note  {limit}.*sudo", result.stdout)


@pytest.mark.parametrize("arguments", [["123"], ["-p"], ["-p", "x"], ["--rate", "1"]], ids=" ".join)
def test_wrong_usage(arguments):
    result = run("doctor", *arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert "pyprof doctor --help" in result.stderr


def test_the_interpreter(python):
    version = ".".join(map(str, python.version)) + ("t (free-threaded)" if python.free_threaded else "")
    with ready(python.path, "-c", WAIT) as target:
        report = doctor("-p", target.pid)
    assert re.search(rf"Process {target.pid}: .*\n  ok    CPython {re.escape(version)} in /.*python[^/]*\n", report)


def test_the_python_children_of_a_launcher(tmp_path):
    script = 'for i in 1 2; do "$0" -c "import time; print(flush=True); time.sleep(999)" & done; sleep 999 & "$1"; true'
    with ready("sh", "-c", script, sys.executable, fake_python(tmp_path, 0x030400F0)) as shell:
        assert shell.stdout.readline() == shell.stdout.readline() == "\n"
        first, second, _, old = children(shell.pid)
        report = doctor("-p", shell.pid)
    assert "follows its descendants that run CPython: 2\n" in report
    verdicts = re.findall(r"Descendant (\d+): .*\n  (\w+)", report)
    assert verdicts == [(str(first), "ok"), (str(second), "ok"), (str(old), "FAIL")]


def test_the_workers_of_a_python_process():
    with ready(sys.executable, "-c", f"import os; os.fork() and os.wait(); {WAIT}") as target:
        assert "descendants that run CPython, which record and top sample too: 1" in doctor("-p", target.pid)


def test_a_debugger():
    with ready(sys.executable, "-c", WAIT) as target, started("gdb", "-nx", "--readnever", "-p", target.pid) as gdb:
        wait_until(lambda: thread_states(target.pid) == {"t"})
        assert re.search(f"note .*traced by process {gdb.pid}", doctor("-p", target.pid))


def test_what_libraries_lack(tmp_path):
    (tmp_path / "site-packages").mkdir()
    flags = {"whole.so": [], "split.so": [], "plain.so": ["-g0"], "bare.so": ["-s"], "site-packages/wheel.so": ["-s"]}
    paths = [compile_library(WORKLOADS / "sandwich.c", tmp_path / name, *extra) for name, extra in flags.items()]
    whole, split, plain, bare, wheel = paths
    subprocess.run(["objcopy", "--only-keep-debug", split, f"{split}.debug"], check=True)
    subprocess.run(["objcopy", "--strip-all", f"--add-gnu-debuglink={split}.debug", split], check=True)
    with ready(
        sys.executable, "-c", f"import ctypes, sys; list(map(ctypes.CDLL, sys.argv[1:])); {WAIT}", *paths
    ) as target:
        report = doctor("-p", target.pid)
    assert finding_about(report, whole) is finding_about(report, split) is None
    assert re.match("no debug information.*build with -g", finding_about(report, plain))
    assert re.match("no symbols.*do not strip", finding_about(report, bare))
    assert re.match("no symbols.*pip install", finding_about(report, wheel))


@needs_root
def test_a_deleted_library_without_privileges():
    with public_folder() as folder:
        library = compile_library(WORKLOADS / "sandwich.c", folder / "gone.so")
        with ready(*NOBODY, SYSTEM_PYTHON, "-c", f"import ctypes; ctypes.CDLL('{library}'); {WAIT}") as target:
            library.unlink()
            report = run_command(*NOBODY, folder / "pyprof", "doctor", "-p", target.pid).stdout
            assert re.match("deleted.*as root", finding_about(report, library))
            assert finding_about(doctor("-p", target.pid), library) is None


def test_names_cannot_steer_the_terminal(tmp_path):
    library = compile_library(WORKLOADS / "sandwich.c", tmp_path / "\x1b[2J.so", "-s")
    with ready(sys.executable, "-c", f"import ctypes, sys; ctypes.CDLL(sys.argv[1]); {WAIT}", library) as target:
        report = doctor("--arguments", "-p", target.pid)
    assert report.count("\ufffd[2J.so") == 2
    assert "\x1b" not in report
