"""Real programs give the same results under pyprof, and nearly all their stacks are complete."""

import re
import subprocess

import pytest

from harness import ROOT, SYSTEM_PYTHON, WORKLOADS, is_marked, names, record, record_at_least

pytestmark = pytest.mark.unsanitized

SUITES = (
    "test_json test_re test_generators test_coroutines test_gc test_weakset test_zlib test_select test_epoll "
    "test_threading_local test_contextlib_async test_hashlib test_ctypes"
)


def test_part_of_cpythons_own_suite(engine, tmp_path):
    def outcomes(output):
        return re.findall(r"^Ran \d+ tests?|^OK.*|^FAILED.*|^All \d+ tests OK", output, re.MULTILINE)

    command = [SYSTEM_PYTHON, "-m", "test", "-v", *SUITES.split()]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as plain:
        recorded = record("-r", 1000, "--engine", engine, "--", *command, cwd=tmp_path)
        expected = outcomes(plain.communicate()[0])
    assert expected[-1] == f"All {len(SUITES.split())} tests OK"
    assert outcomes(recorded.stdout) == expected
    assert recorded.share(is_marked) < 0.005


def test_a_numpy_and_scipy_job(engine):
    command = [SYSTEM_PYTHON, WORKLOADS / "numerics.py"]
    recorded = record("-r", 1000, "--engine", engine, "--", *command)
    assert recorded.stdout == subprocess.check_output(command, text=True)
    marked = {stack for stack in recorded.stacks if is_marked(stack)}
    if engine == "bpf":  # two of these frames, of 528 KiB each, are past its limit
        marked = {stack for stack in marked if not {"[truncated]", "dgetrf_parallel"} <= set(names(stack))}
    assert recorded.share(marked.__contains__) < 0.005, marked
    assert any("gemm" in name for stack in recorded.within("multiply").stacks for name in names(stack))


def test_an_import_names_the_modules(engine):
    modules = "__init__", "lib/__init__", "core/__init__", "random/__init__", "ma/core"
    labels = [f"<module> (numpy/{module}.py)" for module in modules]
    command = [SYSTEM_PYTHON, "-c", "import numpy"]
    recorded = record_at_least(5000, "-r", 5000, "--nolineno", "--engine", engine, "--", *command, labels=labels)
    assert recorded.share(is_marked) < 0.005


def test_fortran_lines_and_the_time_spent_waiting(engine, fsolver):
    command = [SYSTEM_PYTHON, WORKLOADS / "solver.py", fsolver, 3]
    recorded = record("-r", 1000, "--idle", "--weight", "wall", "--engine", engine, "--", *command)
    assert (
        recorded.within("run_scalar").share(lambda stack: any("scalar_kernel (solver.f90:" in f for f in stack)) > 0.7
    )
    waited = float(re.search(r"run_wait .* wall ([\d.]+)", recorded.stdout)[1])
    assert recorded.within("run_wait").within("[io: read]").total / 1e9 == pytest.approx(waited, rel=0.05)


def test_the_demo_program(tmp_path):
    recorded = record("--", SYSTEM_PYTHON, ROOT / "examples/transcribe.py", cwd=tmp_path)
    assert recorded.share(lambda stack: "main" in names(stack)) > 0.3
    assert recorded.share(is_marked) < 0.02
