"""However a trace ends, the program runs on and the file can be read."""

import fcntl
import os
import resource
import signal
import subprocess

import pytest

from harness import PATIENCE, PYPROF, SYSTEM_PYTHON, ready, run, started, wait_until
from traces import Traced, trace

LIMIT = 1 << 16
# Each round of the shell's loop makes many thousands of accesses, and it starts sooner than Python.
# It ends with a fork and an exec, which look for pyprof again.
BUSY = ("--whole-process", "--", "sh", "-c", "i=0; while [ $i != 300 ]; do i=$((i + 1)); done; env echo done $i; :")


def read_cut(path):
    result = run("memtrace", "--read", path, "-f", "summary")
    assert result.returncode == 0
    assert "warning" in result.stderr
    assert "truncated" in result.stderr
    return Traced(path, stderr=result.stdout)


def test_max_size_ends_the_trace_and_not_the_program(tmp_path):
    traced = trace(tmp_path / "trace", "--max-size", "64K", *BUSY)
    assert traced.stdout == "done 300\n"
    assert LIMIT * 0.9 < traced.path.stat().st_size <= LIMIT
    again = run("memtrace", "--read", traced.path, "-f", "text")
    assert (again.returncode, again.stdout.count("\n")) == (0, traced.accesses)
    assert "--max-size" in traced.stderr
    assert "--max-size" in again.stderr
    assert "truncated" not in again.stderr


def test_a_file_that_cannot_grow(tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (LIMIT, LIMIT))

    traced = trace(tmp_path / "trace", *BUSY, status=1, preexec_fn=limit_files)
    assert traced.stdout == "done 300\n"
    assert "File too large; the trace can be read up to there" in traced.stderr
    read_cut(traced.path)


def test_a_full_disk():
    traced = trace("/dev/full", *BUSY, status=1)
    assert traced.stdout == "done 300\n"
    assert "No space left on device" in traced.stderr


def test_a_stalled_reader_is_reported_and_a_signal_still_ends_the_program():
    reader, writer = os.pipe()
    fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)
    command = PYPROF, "memtrace", "-o", "-", "--whole-process", "--", "sh", "-c", "while :; do :; done"
    with (
        open(reader),
        open(writer, "w") as stalled,
        started(*command, stdout=stalled, stderr=subprocess.PIPE) as pyprof,
    ):
        assert "waiting for the trace's reader" in pyprof.stderr.readline()
        pyprof.terminate()
        assert pyprof.wait(PATIENCE) == 128 + signal.SIGTERM
        assert "its reader takes no more" in pyprof.stderr.read()


@pytest.mark.unsanitized
def test_more_processes_than_pyprof_has_descriptors(tmp_path):
    def limit_descriptors():
        resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))

    nests = "nest() { if [ $1 = 0 ]; then echo done; else (nest $(($1 - 1))); :; fi; }; nest 32"
    traced = trace(tmp_path / "trace", "--whole-process", "--", "sh", "-c", nests, preexec_fn=limit_descriptors)
    assert traced.stdout == "done\n"
    assert "raise `ulimit -n`" in traced.stderr
    assert "could not be traced" in run("memtrace", "--read", traced.path, "-f", "summary").stderr


def test_pyprof_is_killed(tmp_path):
    path = tmp_path / "trace"
    script = "for i in range(1000): pass\nprint('waiting'); input()\nfor i in range(1000): pass\n"
    script += "import posix; posix.system('env echo done; :')"
    with ready(PYPROF, "memtrace", "-o", path, "--", SYSTEM_PYTHON, "-SEu", "-c", script) as pyprof:
        wait_until(lambda: read_cut(path).accesses > 10_000)
        pyprof.kill()
        pyprof.wait()
        assert pyprof.communicate("\n")[0] == "done\n"
    assert read_cut(path).accesses > 10_000


def test_the_program_is_killed(tmp_path):
    path = tmp_path / "trace"
    command = (PYPROF, "memtrace", "-o", path, "--whole-process", "--", "sh", "-c", "echo $$; read line")
    with ready(*command, stderr=subprocess.PIPE) as pyprof:
        os.kill(int(pyprof.greeting), signal.SIGKILL)
        assert pyprof.wait() == 128 + 9
        told = Traced(path, stderr=pyprof.stderr.read())
    again = run("memtrace", "--read", path, "-f", "summary")
    assert again.returncode == 0
    assert Traced(path, stderr=again.stdout).accesses == told.accesses > 0
    assert "1 process was killed" in told.stderr
    assert "1 process was killed" in again.stderr


def test_a_trace_goes_through_a_pipe():
    with started(PYPROF, "memtrace", "-o", "-", "--whole-process", "--", "true", stderr=subprocess.PIPE) as writer:
        printed = run("memtrace", "--read", "-", "-f", "lackey", stdin=writer.stdout)
        assert (printed.returncode, printed.stderr, writer.wait()) == (0, "", 0)
        assert printed.stdout.count("\n") == Traced(None, stderr=writer.stderr.read()).accesses


@pytest.mark.parametrize(
    ("command", "status", "cause"), [("true", 1, "ran no CPython"), ("no-such-program", 127, "no-such-program")]
)
def test_nothing_to_trace(tmp_path, command, status, cause):
    assert cause in trace(tmp_path / "trace", "--", command, status=status).stderr
    assert not list(tmp_path.iterdir())
