"""Real programs give the same results under pyprof, and nearly all their stacks are complete."""

import os
import re
import subprocess

import pytest

from bounds import samples_to_see
from harness import ROOT, SYSTEM_PYTHON, WORKLOADS, is_marked, names, record, record_at_least, run_command

pytestmark = pytest.mark.unsanitized

SUITES = (
    "test_json test_re test_generators test_coroutines test_gc test_weakset test_zlib test_select test_epoll "
    "test_threading_local test_contextlib_async test_hashlib test_ctypes"
)
# The first two fail on a busy machine, because they time themselves. The third only starts other processes.
IGNORED = "test_control_and_wait", "test_unregister_closed", "test.test_json.test_tool.*"
SUITE_COMMAND = [SYSTEM_PYTHON, "-m", "test", "-v", *(f"--ignore={pattern}" for pattern in IGNORED), *SUITES.split()]
NUMERICS_COMMAND = [SYSTEM_PYTHON, WORKLOADS / "numerics.py"]


def outcomes(output):
    return re.findall(r"^Ran \d+ tests?|^OK.*|^FAILED.*|^All \d+ tests OK", output, re.MULTILINE)


@pytest.fixture(scope="module")
def plain_outcomes(tmp_path_factory):
    return outcomes(run_command(*SUITE_COMMAND, cwd=tmp_path_factory.mktemp("suite")).stdout)


def test_part_of_cpythons_own_suite(engine, plain_outcomes, tmp_path):
    assert plain_outcomes[-1] == f"All {len(SUITES.split())} tests OK"
    recorded = record("-r", 1000, "--engine", engine, "--", *SUITE_COMMAND, cwd=tmp_path)
    assert outcomes(recorded.stdout) == plain_outcomes
    assert recorded.share(is_marked) < 0.005


@pytest.fixture(scope="module")
def plain_results():
    return subprocess.check_output(NUMERICS_COMMAND, text=True)


def test_a_numpy_and_scipy_job(engine, plain_results):
    recorded = record("-r", 2000, "--engine", engine, "--", *NUMERICS_COMMAND)
    assert recorded.stdout == plain_results
    marked = {stack for stack in recorded.stacks if is_marked(stack)}
    if engine == "bpf":  # two of these frames, of 528 KiB each, are past its limit
        marked = {stack for stack in marked if not {"[truncated]", "dgetrf_parallel"} <= set(names(stack))}
    assert recorded.share(marked.__contains__) < 0.005, marked
    assert any("gemm" in name for stack in recorded.within("multiply").stacks for name in names(stack))


def test_an_import_names_the_modules(engine):
    modules = "__init__", "lib/__init__", "core/__init__", "random/__init__", "ma/core"
    samples = samples_to_see(0.007)  # each of these modules takes several times that share
    recorded = record_at_least(
        samples, "-r", 5000, "--nolineno", "--engine", engine, "--", SYSTEM_PYTHON, "-c", "import numpy"
    )
    assert {f"<module> (numpy/{module}.py)" for module in modules} <= set().union(*recorded.stacks)
    assert recorded.share(is_marked) < 0.005


def test_the_demo_program(tmp_path):
    # On a busy machine, BLAS's threads would spin for longer than the program works.
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    recorded = record("--", SYSTEM_PYTHON, ROOT / "examples/transcribe.py", cwd=tmp_path, env=environment)
    assert recorded.share(lambda stack: "main" in names(stack)) > 0.8
    assert recorded.share(is_marked) < 0.02
