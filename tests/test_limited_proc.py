"""Where /proc lacks files, or pyprof may not read them, it works with what is left and says what is missing."""

import json
import os
import sys

import pytest

from compiling import compile_library
from confinement import NOBODY, needs_root
from harness import WORKLOADS, names, parse_raw, ready, record, run, run_command

SPINS_AND_NAPS = """
import threading, time
def spin():
    print(flush=True)
    while True: pass
def nap(): time.sleep(1000)
threading.Timer(0.1, spin).start()
nap()
"""
ALL = "schedstat sched syscall children loadavg"


@pytest.fixture(scope="module")
def without(tmp_path_factory):
    """The options for a run of pyprof that lacks these files."""
    library = compile_library(WORKLOADS / "hidden_files.c", tmp_path_factory.mktemp("hidden") / "libhidden.so")
    sanitizer = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    return lambda files: {"env": os.environ | {"LD_PRELOAD": str(library), "HIDDEN": files, "ASAN_OPTIONS": sanitizer}}


@pytest.mark.parametrize("files", ["schedstat", "children", ALL])
def test_a_parent_and_its_child_are_sampled(without, files):
    command = sys.executable, "-S", WORKLOADS / "offspring.py", "shells"
    recorded = record("--engine", "ptrace", "-r", 500, "--", *command, **without(files))
    assert recorded.within("busy_parent").total
    assert recorded.within("busy_child").total


def test_an_attach_sees_through_a_launcher_without_lists_of_children(without):
    with ready("sh", "-c", '"$@"; true', "sh", sys.executable, "-c", SPINS_AND_NAPS) as shell:
        assert "spin" in run("dump", "-p", shell.pid, **without("children")).stdout


def check_sleeper(stacks):
    sleeping = {names(stack) for stack in stacks if "nap" in names(stack)}
    assert sleeping == {("<module>", "nap", "[unwind failed]", "[wait]")}


@pytest.mark.parametrize("files", ["syscall", ALL])
def test_a_sleeper_keeps_its_python_stack_and_doctor_names_the_lack(without, files):
    with ready(sys.executable, "-c", SPINS_AND_NAPS) as target:
        check_sleeper(record("-p", target.pid, "-d", 0.2, "--idle", "--engine", "ptrace", **without(files)).stacks)
        said = run("doctor", "-p", target.pid, **without(files)).stdout
    assert "syscall: this kernel lacks it" in said
    assert ("schedstat" in said) == (files == ALL)


@needs_root
def test_the_capability_to_trace_is_enough_for_another_users_process(user):
    pyprof = *NOBODY, "--inh-caps=+sys_ptrace", "--ambient-caps=+sys_ptrace", user.folder / "pyprof"
    with ready("setpriv", "--reuid=1234", "--clear-groups", sys.executable, "-c", SPINS_AND_NAPS) as target:
        recorded = run_command(*pyprof, "record", "-p", target.pid, "-d", 0.3, "--idle", "-f", "raw", "-o", "-")
        threads = json.loads(run_command(*pyprof, "dump", "--json", "-p", target.pid).stdout)
        said = run_command(*pyprof, "doctor", "-p", target.pid).stdout
    assert "engine ptrace" in recorded.stderr
    check_sleeper(parse_raw(recorded.stdout))
    assert "spin" in recorded.stdout
    assert {thread["os_thread_id"] == target.pid: thread["active"] for thread in threads} == {True: False, False: True}
    assert "add the capability DAC_READ_SEARCH" in said
