"""Runs a test that takes `python` on every interpreter found, and one that takes `engine` on every exact engine."""

import functools
import itertools
import os
import re
import signal
import subprocess
import sys

import pytest

import campaign
import interpreters
from browser import chromium, reset
from compiling import compile_library
from confinement import PlainUser, public_folder
from harness import EXACT_ENGINES, WORKLOADS, ready, run
from libraries import library
from matrix import commit_seed, thin_out

# Under the sanitizers one interpreter for each main way of laying out frames is enough.
SANITIZED_INTERPRETERS = {"2.7-pyenv", "2.7-conda", "3.11-system", "3.14t-conda"}
# No package registry that CI uses has Nuitka.
MAY_SKIP = "test_nuitka.py::test_a_compiled_program_has_the_stacks_of_its_source"


def pytest_addoption(parser):
    parser.addoption("--whole-matrix", action="store_true", help="each engine on each interpreter, in every test")
    parser.addoption("--matrix-seed", help="chooses each test's interpreters and engines; default: the commit's hash")
    parser.addoption("--any-release", action="store_true", help="a test that names releases takes whichever there are")


def pytest_configure(config):
    config.addinivalue_line("markers", "every_interpreter: is not thinned out to half of them")
    config.addinivalue_line("markers", "unsanitized: long, and reaches no code of pyprof that other tests leave out")
    config.addinivalue_line("markers", "since(major, minor): the oldest release that the test's target runs on")
    config.addinivalue_line("markers", "releases(*names): the only releases that the test is about")
    config.addinivalue_line("markers", "usually_on(*names): the only releases that it runs on without --whole-matrix")
    config.addinivalue_line("markers", "bpf: needs the bpf engine")
    config.option.reportchars += "s"
    # The workers inherit the variable, so all have one seed even if HEAD moves while they start.
    seed = config.option.matrix_seed or os.environ.get("PYPROF_MATRIX_SEED") or commit_seed()
    config.option.matrix_seed = os.environ["PYPROF_MATRIX_SEED"] = seed
    # Under sudo pyprof starts commands as the calling user, who cannot reach the tests' files.
    os.environ.pop("SUDO_UID", None)
    # With this, print writes a line in pieces, and what other processes write can land between them.
    os.environ.pop("PYTHONUNBUFFERED", None)
    # A background job, or one under nohup, starts with these ignored, and every target would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])  # likewise: perf, for one, leaves SIGWINCH blocked


def pytest_generate_tests(metafunc):
    if "engine" in metafunc.fixturenames:
        metafunc.parametrize("engine", EXACT_ENGINES)
    if "python" not in metafunc.fixturenames:
        return
    found = interpreters.find()
    if since := metafunc.definition.get_closest_marker("since"):
        found = [python for python in found if python.version >= since.args]
    usual = not metafunc.config.getoption("--whole-matrix") and metafunc.definition.get_closest_marker("usually_on")
    releases = usual or metafunc.definition.get_closest_marker("releases")
    if releases and not metafunc.config.getoption("--any-release"):
        found = [python for python in found if python.release in releases.args]
    elif os.environ.get("PYPROF_SANITIZED"):
        found = [python for python in found if python.id in SANITIZED_INTERPRETERS] or found[-1:]
    lacking = pytest.param(None, id="lacking", marks=pytest.mark.skip("no such release: scripts/install-interpreters"))
    metafunc.parametrize("python", [pytest.param(python, id=python.id) for python in found] or [lacking])


def pytest_collection_modifyitems(config, items):
    """The whole matrix takes more than CI has, so it is part of the long campaign."""
    if config.getoption("--whole-matrix"):
        return
    sanitized = bool(os.environ.get("PYPROF_SANITIZED"))
    kept = []
    for _, group in itertools.groupby(items, lambda item: (item.path, item.originalname)):
        cases = list(group)
        if sanitized and cases[0].get_closest_marker("unsanitized"):
            continue
        on_interpreters = hasattr(cases[0], "callspec") and "python" in cases[0].callspec.params
        kept += thin_out(cases, config.option.matrix_seed, sanitized) if on_interpreters else cases
    config.hook.pytest_deselected(items=sorted(set(items) - set(kept), key=lambda item: item.nodeid))
    items[:] = kept


@functools.cache
def why_no_bpf():
    """Only a lack of privileges, of a kernel feature or of the engine itself excuses its tests."""
    result = run("record", "--engine", "bpf", "-o", os.devnull, "--", "true")
    return result.stderr.strip() if re.search("bpf needs|this kernel has no|built without bpf", result.stderr) else None


def pytest_runtest_setup(item):
    on_bpf = hasattr(item, "callspec") and item.callspec.params.get("engine") == "bpf"
    if (on_bpf or item.get_closest_marker("bpf")) and why_no_bpf():
        pytest.skip(why_no_bpf())


def pytest_terminal_summary(terminalreporter):
    terminalreporter.write_line(f"interpreters used: {' '.join(python.id for python in interpreters.find())}")
    terminalreporter.write_line(f"releases lacking: {' '.join(interpreters.missing()) or 'none'}")
    terminalreporter.write_line(f"to choose the same cases: --matrix-seed {terminalreporter.config.option.matrix_seed}")
    for report in terminalreporter.stats.get("passed", []) if campaign.FULL_SIZE else []:
        for name, value in report.user_properties:
            terminalreporter.write_line(f"figure: {name}: {value}")


def pytest_sessionfinish(session):
    if hasattr(session.config, "workerinput"):  # one of xdist's processes
        return
    skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped")
    skipped = [report for report in skipped or [] if report.nodeid.rpartition("/")[2] != MAY_SKIP]
    if os.environ.get("CI") == "true" and (skipped or interpreters.missing()):
        print("\nCI must skip no test and lack no release")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session")
def libhazards(tmp_path_factory):
    return library("hazards", tmp_path_factory)


@pytest.fixture
def extra_build():
    """Gives the program of one of interpreters.EXTRA_BUILDS."""

    def find(name):
        program = interpreters.extra_program(name)
        return program if program.exists() else pytest.skip(f"no {name}: scripts/install-interpreters")

    return find


@pytest.fixture
def user():
    with public_folder() as folder:
        yield PlainUser(folder)


@pytest.fixture
def spinner():
    with ready(sys.executable, "-c", "def spin():\n    print(flush=True)\n    while True: pass\nspin()") as target:
        yield target


@pytest.fixture(scope="session")
def shared_browser():
    with chromium() as driver:
        yield driver


@pytest.fixture(scope="module")
def browser(shared_browser):
    yield shared_browser
    reset(shared_browser)


@pytest.fixture(scope="session")
def libsandwich(tmp_path_factory):
    return library("sandwich", tmp_path_factory)


@pytest.fixture(scope="session")
def fsolver(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fsolver")
    command = [sys.executable, "-m", "numpy.f2py", "-c", "-m", "fsolver", "--f90flags=-g -O3", WORKLOADS / "solver.f90"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture(scope="session")
def libloops(tmp_path_factory):
    return compile_library(WORKLOADS / "loops.c", tmp_path_factory.mktemp("loops") / "libloops.so", "-O3")


@pytest.fixture(scope="session")
def liballocators(tmp_path_factory):
    return library("allocators", tmp_path_factory)
