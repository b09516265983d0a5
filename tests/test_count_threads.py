"""Which threads `count` and `memtrace` measure, and what they say of the limits of a count."""

import signal

import pytest

from compiling import compile_library
from harness import SYSTEM_PYTHON, WORKLOADS, number_before, run
from instruction_counts import count
from traces import parse_summary, trace

USES_A_POOL = """
import _ctypes, _thread, sys
pool_run = _ctypes.dlsym(_ctypes.dlopen(sys.argv[1]), "pool_run")
def on_python_thread(done):
    sum(range(50000))
    done.release()
def work(tasks):
    _ctypes.call_function(pool_run, (tasks,))
    done = _thread.allocate_lock()
    done.acquire()
    _thread.start_new_thread(on_python_thread, (done,))
    done.acquire()
_ctypes.call_function(pool_run, (20,))
work(int(sys.argv[2]))
_ctypes.call_function(pool_run, (10,))
"""


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    return compile_library(WORKLOADS / "native_pool.c", tmp_path_factory.mktemp("pool") / "pool.so", "-pthread")


@pytest.mark.usually_on("3.13")
@pytest.mark.since(3, 5)
def test_only_includes_what_native_threads_do_meanwhile_so_a_gate_sees_it(python, pool, tmp_path):
    command = python.path, "-S", "-c", USES_A_POOL, pool
    less, more = (count(tmp_path, "--only", "work", "--", *command, tasks) for tasks in (1, 4))
    assert [each.by_function(weight="calls")["pool_task"] for each in (less, more)] == [1, 4]
    assert run("diff", "--fail-above", 5, less.path, more.path).returncode == 1
    assert "on_python_thread" not in more.by_function()
    assert more.stated("on other Python threads while it ran") > 50000
    assert more.stated("ran on threads other than the main one") >= more.by_function()["pool_task"]


@pytest.mark.unsanitized
def test_a_pool_that_is_older_than_the_script_is_measured_during_it(pool, tmp_path):
    command = "env", f"LD_PRELOAD={pool}", SYSTEM_PYTHON, "-S", "-c", USES_A_POOL, pool, 1
    assert count(tmp_path, "--", *command).by_function(weight="calls")["pool_task"] == 31


@pytest.mark.unsanitized
def test_memtrace_takes_the_same_threads(pool, tmp_path):
    traced = trace(tmp_path / "trace", "--only", "work", "--", SYSTEM_PYTHON, "-S", "-c", USES_A_POOL, pool, 2)
    summary = traced.printed("summary")
    assert parse_summary(summary)["[total]"]["writes"] == pytest.approx(200000, rel=0.05)
    assert number_before("on other Python threads while it ran", summary) > 50000


@pytest.mark.unsanitized
@pytest.mark.releases("3.10")
def test_the_summary_mentions_a_compilation_a_fault_and_an_ignored_class(python, tmp_path):
    (tmp_path / "fresh.py").write_text("")
    script = "import _ctypes\nclass A:\n    def feed(self): import fresh\nA().feed()\n_ctypes.call_function(8, ())"
    command = python.path, "-S", "-c", script
    counted = count(tmp_path, "--only", "B.feed", "--", *command, cwd=tmp_path, status=128 + signal.SIGSEGV)
    assert counted.stated("compiled modules") > 0
    assert "An instruction faulted" in counted.stderr
    assert "--only chose every function of that name" in counted.stderr
