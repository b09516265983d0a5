"""Fortran procedures have their own names and lines, and the report tells which loop was vectorised."""

import re
import sys

import pytest

from compiling import compile_library
from harness import WORKLOADS, label_at, line_of, names, record, run

REGIONS, SOLVER = WORKLOADS / "regions.f90", WORKLOADS / "solver.f90"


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


def test_f2py_wrappers_are_hidden(fsolver):
    recorded = record("-r", 1000, "--", sys.executable, WORKLOADS / "solver.py", fsolver, 0.4)
    in_kernel = recorded.within("kernels::scalar_kernel")
    assert {names(stack)[:3] for stack in in_kernel.stacks} == {("<module>", "run_scalar", "kernels::scalar_kernel")}


@pytest.mark.parametrize("view", ["function", "line"])
def test_the_report_tells_the_vectorised_kernel_from_the_scalar_one(view, fsolver, tmp_path):
    report = tmp_path / "report"
    command = [sys.executable, WORKLOADS / "solver.py", fsolver, 1]
    assert run("record", "-r", 2000, "-f", "text", "--by", view, "-o", report, "--", *command).returncode == 0
    text = report.read_text()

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
