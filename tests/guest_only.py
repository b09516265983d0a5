"""Tests that only scripts/test-guests runs: they need a kernel that enforces Yama or is old, or allow for emulation."""

import json
import re
import sys
from pathlib import Path

import pytest

from confinement import NOBODY
from dumps import blocked, by_name, dump_json, frame_names
from harness import PYPROF, WAIT, WORKLOADS, is_marked, label_at, names, ready, record, run, run_command

PTRACE_SCOPE = Path("/proc/sys/kernel/yama/ptrace_scope")
SANDWICH = ("py_outer", "c_outer", "c_middle", "py_inner", "py_gen", "c_leaf", "c_inlined")

# Each of these two runs the script that its first argument names.
WITH_A_DAEMON = """
import ctypes, os, sys
del sys.argv[0]
daemon_ended, held = os.pipe()
child = os.fork()
if not child and os.fork(): os._exit(0)
os.write(1, b"%d\\n" % os.getpid())
exec(compile(open(sys.argv[0]).read(), sys.argv[0], "exec"))
if child: os.close(held); os.read(daemon_ended, 1)
"""
FOR_ANY_TRACER = """
import ctypes, sys
PR_SET_PTRACER, PR_SET_PTRACER_ANY = 0x59616D61, ctypes.c_long(-1)
assert ctypes.CDLL(None).prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY) == 0
exec(open(sys.argv[1]).read())
"""


@pytest.fixture(autouse=True)
def only_in_a_guest(request):
    assert request.config.getoption("--guest", None), "run this with scripts/test-guests: it changes kernel settings"


@pytest.fixture
def admin_only_ptrace(only_in_a_guest):
    before = PTRACE_SCOPE.read_text()
    PTRACE_SCOPE.write_text("2")
    yield
    PTRACE_SCOPE.write_text(before)


def test_a_process_and_its_daemon_have_exact_stacks(engine, libsandwich):
    """Emulated, start-up outweighs the usual tests' work, and loading a library's symbols can outlast it."""
    command = sys.executable, "-c", WITH_A_DAEMON, WORKLOADS / "sandwich.py", libsandwich, 2
    recorded = record("--engine", engine, "--subprocesses", "--", *command)
    assert recorded.pids("c_inlined") == set(map(int, recorded.stdout.split())), recorded
    for stack in recorded.within("c_inlined").stacks:
        frames = [label for label in stack if not label.startswith("process ")]
        assert names(frames) == ("<module>", "<module>", *SANDWICH)
        assert label_at("c_middle", WORKLOADS / "sandwich.c", "    callback();") in frames
        assert label_at("py_gen", WORKLOADS / "sandwich.py", "yield lib.c_leaf") in frames


def test_waiting_threads_have_their_stacks_and_waits(engine):
    with blocked(sys.executable) as target:
        recorded = record("--engine", engine, "--idle", "-r", 20, "-d", 2, "-p", target.pid)
    (reader,) = map(names, recorded.within("reads").stacks)
    (locker,) = map(names, recorded.within("locks").stacks)
    assert reader[reader.index("descend") :][:5] == (*["descend"] * 4, "reads")
    assert (reader[-2:], locker[-1]) == (("read", "[io: read]"), "[lock]")
    assert not any(map(is_marked, recorded.stacks)), recorded


def test_no_call_is_cut_short_or_fails():
    """All the calls of test_harmless_stops.py in one launch, at a rate that an emulated sampler can keep up."""
    recorded = record("--engine", "ptrace", "-r", 300, "--", sys.executable, WORKLOADS / "transfers.py", 0.3)
    assert json.loads(recorded.stdout) == {}
    assert recorded.within("repeat").total


def test_yama_refuses_an_attach_and_the_cure_is_named():
    with ready(sys.executable, "-c", WAIT) as target:
        for command in ["record", "-d", 1, "-f", "raw", "-o", "-"], ["dump"], ["doctor"]:
            result = run(*command, "-p", target.pid)
            assert result.returncode == 1
            assert re.search("ptrace_scope is 1, [^;]*; let pyprof launch the program", result.stderr + result.stdout)


def test_yama_lets_pyprof_read_a_target_that_allows_it():
    with blocked(sys.executable, "-c", FOR_ANY_TRACER) as target:
        assert "reads" in frame_names(by_name(dump_json("-p", target.pid))["reader"])


def test_where_yama_forbids_even_a_launch_the_cure_is_sudo(admin_only_ptrace):
    result = run_command(*NOBODY, PYPROF, "record", "-f", "raw", "-o", "-", "--", sys.executable, "-c", "print('ran')")
    assert (result.returncode, result.stdout) == (1, ""), result.stderr
    assert re.search("ptrace_scope is 2, [^;]*; run pyprof with sudo", result.stderr)


def test_a_kernel_too_old_for_bpf_gets_ptrace_and_is_told_why():
    assert re.search(r"(?s)engine ptrace: .*not bpf, because .*Linux 5\.19", record("--", "true").stderr)
