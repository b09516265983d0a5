"""Fortran procedures have their own names and lines, and the report tells which loop was vectorised."""

import re
import sys

import pytest

from compiling import compile_library
from harness import WORKLOADS, label_at, line_of, names, record, report, run

REGIONS, SOLVER = WORKLOADS / "regions.f90", WORKLOADS / "solver.f90"
# Prints how long run_wait was blocked: neither on a CPU nor waiting for one.
COMPUTE_AND_WAIT = """
import numpy, os, threading, time
from fsolver import kernels
def run_scalar():
    kernels.scalar_kernel(numpy.ones(1000), numpy.ones(1000), sweeps=50000)
def run_wait():
    os.read(reader, 1)
def time_blocked():
    with open("/proc/thread-self/schedstat") as counters:
        return time.monotonic() - time.thread_time() - int(counters.read().split()[1]) / 1e9
run_scalar()
reader, writer = os.pipe()
threading.Timer(0.5, os.write, (writer, b"x")).start()
before = time_blocked()
run_wait()
print(time_blocked() - before)
"""


@pytest.mark.parametrize("optimisation", ["-O0", "-O2"])
def test_module_contained_and_external_procedures_and_openmp(optimisation, tmp_path):
    flags = [optimisation, "-fopenmp", f"-J{tmp_path}"]
    library = compile_library(REGIONS, tmp_path / "regions.so", *flags, compiler="gfortran")
    program = f"from ctypes import *\nfor _ in range(100): CDLL('{library}').outside_(byref(c_double()))"
    spinning = record("-r", 1000, "--", sys.executable, "-c", program).within("physics::spin")
    chains = {tuple(label for label in stack if "regions.f90" in label)[:-1] for stack in spinning.stacks}
    assert chains == {
        (
            label_at("outside", REGIONS, "! calls host"),
            label_at("physics::host", REGIONS, "! in host"),
            label_at("physics::host::contained", REGIONS, "! in contained"),
        ),
        (
            label_at("outside", REGIONS, "! calls parallel"),
            label_at("physics::parallel", REGIONS, "omp parallel"),
            label_at("physics::parallel._omp_fn.0", REGIONS, "! in the region"),
        ),
    }


@pytest.mark.unsanitized
def test_fortran_lines_and_the_time_spent_waiting(engine, fsolver):
    options = "-r", 1000, "--idle", "--weight", "wall", "--engine", engine
    recorded = record(*options, "--", sys.executable, "-c", COMPUTE_AND_WAIT, cwd=fsolver)
    computing = recorded.within("run_scalar")
    assert computing.share(lambda stack: any("scalar_kernel (solver.f90:" in label for label in stack)) > 0.7
    waited = recorded.within("run_wait").within("[io: read]").total / 1e9
    assert waited == pytest.approx(float(recorded.stdout), rel=0.05)


@pytest.fixture(scope="module")
def solver_profile(fsolver, tmp_path_factory):
    path = tmp_path_factory.mktemp("solver") / "solver.pyprof"
    result = run("record", "-r", 2000, "-o", path, "--", sys.executable, WORKLOADS / "solver.py", fsolver, 1)
    assert result.returncode == 0, result.stderr
    return path


def test_f2py_wrappers_are_hidden(solver_profile):
    in_kernel = report(solver_profile).within("kernels::scalar_kernel")
    assert {names(stack)[:3] for stack in in_kernel.stacks} == {("<module>", "run_scalar", "kernels::scalar_kernel")}


@pytest.mark.parametrize("view", ["function", "line"])
def test_the_report_tells_the_vectorised_kernel_from_the_scalar_one(view, solver_profile):
    text = run("report", "--by", view, solver_profile).stdout

    def shares(caller, kernel, comment):
        """Vector and scalar, of the kernel's hottest line, which must be the commented one."""
        rows = rf" {caller} \(solver.py:\d+\)\n.* kernels::{kernel} \(solver.f90:\d+\)\n"
        row = re.search(rows + rf".* (\d+)% +(\d+)% +\d+% +solver.f90:{line_of(SOLVER, comment)} .*{comment}", text)
        assert row, text
        return int(row[1]), int(row[2])

    vector, scalar = shares("run_vector", "vector_kernel", "in packed instructions")
    assert vector > 20 and scalar < 5
    vector, scalar = shares("run_scalar", "scalar_kernel", "in scalar instructions")
    assert vector == 0 and scalar > 20
