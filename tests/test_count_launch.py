"""The processes that `pyprof count` follows, how a run ends, and what is refused."""

import os
import shutil
import signal
import subprocess
import sys

import pytest

from harness import PATIENCE, PYPROF, run, started
from instruction_counts import Count, count

FORKS_AND_EXECS = """
import posix, sys
def work(): pass
def forked():
    work()
    posix._exit(0)
if sys.argv[1:]:
    work(), work()
elif posix.fork():
    posix.wait()
    work(), work(), work()
    posix.execv(sys.executable, [sys.executable, "-S", __file__, "again"])
else:
    forked()
raise SystemExit(3)
"""
WAITS = """
import _signal, sys
_signal.signal(_signal.SIGINT, _signal.SIG_DFL)
def before(): pass
before()
print("ready", flush=True)
print(sum(map(lambda line: int(line), sys.stdin)), flush=True)
"""


def test_launchers_forks_and_execs_are_followed(tmp_path):
    (tmp_path / "forks.py").write_text(FORKS_AND_EXECS)
    counted = count(tmp_path, "--", "sh", "-c", f"{sys.executable} -S forks.py; exit $?", status=3, cwd=tmp_path)
    calls = counted.stacks("--subprocesses", "--nolineno", weight="calls").within("work").stacks
    assert sorted(calls.values()) == [1, 2, 3]
    assert counted.by_stack(weight="calls")["<module>", "forked", "work"] == 1
    assert counted.stated("in programs that ran no script") > 0
    assert "not measured" not in counted.stderr
    assert "killed" not in counted.stderr


@pytest.mark.releases("2.7")
def test_a_module_and_a_thread_that_outlives_it(python, tmp_path):
    (tmp_path / "tool.py").write_text(
        "import atexit, thread\n"
        "ended, done = thread.allocate_lock(), thread.allocate_lock()\n"
        "def late():\n    ended.acquire()\n    work()\n    done.release()\n"
        "def work(): pass\n"
        "def at_exit():\n    ended.release()\n    done.acquire()\n"
        "ended.acquire(), done.acquire(), atexit.register(at_exit), thread.start_new_thread(late, ())\n"
    )
    calls = count(tmp_path, "--", python.path, "-S", "-B", "-m", "tool", cwd=tmp_path).by_function(weight="calls")
    assert calls["work"] == 1
    assert not {"at_exit", "_run_code", "_get_module_details"} & calls.keys()


def waiting(output):
    return started(PYPROF, "count", "-o", output, "--", sys.executable, "-S", "-c", WAITS, stderr=subprocess.PIPE)


def test_a_signal_is_passed_on_and_leaves_complete_output(tmp_path):
    with waiting(tmp_path / "out.pyprof") as pyprof:
        assert pyprof.stdout.readline() == "ready\n"
        pyprof.terminate()
        assert pyprof.wait(PATIENCE) == 128 + signal.SIGTERM
        counted = Count(tmp_path / "out.pyprof", "", pyprof.stderr.read())
    assert counted.by_function(weight="calls")["before"] == 1
    assert "killed" not in counted.stderr


def test_the_command_runs_on_when_pyprof_is_killed(tmp_path):
    with waiting(tmp_path / "out.pyprof") as pyprof:
        assert pyprof.stdout.readline() == "ready\n"
        pyprof.kill()
        pyprof.wait(PATIENCE)
        pyprof.stdin.write("20\n22\n")
        pyprof.stdin.close()
        assert pyprof.stdout.read() == "42\n"


def test_a_killed_process_is_reported(tmp_path):
    counted = count(tmp_path, "--whole-process", "--", "sh", "-c", "sh -c 'kill -9 $PPID'; :", status=128 + 9)
    assert "1 process was killed" in counted.stderr


def test_a_set_user_id_program_runs_unmeasured(tmp_path):
    os.chmod(shutil.copy("/bin/echo", tmp_path), 0o4700)
    counted = count(tmp_path, "--whole-process", "--", "env", tmp_path / "echo", "ran")
    assert counted.stdout == "ran\n"
    assert "1 process was not measured after an exec" in counted.stderr


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 2, "give a command"),
        (["--only", "", "true"], 2, "--only takes one function"),
        (["--weight", "cpu", "true"], 2, "no weight 'cpu'"),
        (["-o", "/nonexistent/out.svg", "true"], 1, "/nonexistent"),
        (["no-such-command"], 127, "command not found"),
        ([__file__], 126, "put its interpreter first"),
        (["true"], 1, "true ran no CPython; --whole-process"),
        (["--", sys.executable, "-V"], 1, "ran no script as __main__"),
        (["--only", "mian", "--", sys.executable, "-S", "-c", "pass"], 1, "no Python function named mian ran"),
    ],
)
def test_what_cannot_be_measured_is_explained(tmp_path, arguments, status, message):
    result = run("count", *arguments, cwd=tmp_path)
    assert (result.returncode, len(result.stderr.splitlines())) == (status, 1), result.stderr
    assert message in result.stderr
    assert not list(tmp_path.iterdir())


def test_a_missing_valgrind_or_tool_is_named(tmp_path):
    result = run("count", "/bin/true", env=os.environ | {"PATH": str(tmp_path)}, cwd=tmp_path)
    assert (result.returncode, "install the package valgrind" in result.stderr) == (1, True)
    alone = subprocess.run([shutil.copy(PYPROF, tmp_path), "count", "true"], capture_output=True, text=True)
    assert (alone.returncode, "lacks its Valgrind tool" in alone.stderr) == (1, True)
