"""A target that is stopped, or that a debugger holds, is read and left so."""

import re
import signal
import sys

import pytest

from harness import (
    EXACT_ENGINES,
    PATIENCE,
    is_free,
    ready,
    record_at_least,
    recording,
    run,
    started,
    thread_states,
    thread_statuses,
    wait_until,
)


def blocked_python():
    return ready(sys.executable, "-c", "import os\ndef blocked(): os.write(1, b'\\n'); os.read(0, 1)\nblocked()")


def test_a_stopped_target_is_read_and_stays_stopped(engine, tmp_path):
    with blocked_python() as target:
        target.send_signal(signal.SIGSTOP)
        wait_until(lambda: thread_states(target.pid) == {"T"})
        profile = record_at_least(5, "--engine", engine, "-p", target.pid, "--idle", "-d", 0.1)
        assert profile.python_stacks("blocked") == {("<module>", "blocked")}
        with recording("--engine", engine, "-p", target.pid, "-o", tmp_path / "out.txt"):
            assert thread_states(target.pid) == {"T"}
            target.send_signal(signal.SIGCONT)
            target.communicate("\n", timeout=PATIENCE)
    assert target.returncode == 0


@pytest.mark.parametrize("choice", sorted({*EXACT_ENGINES, "read"} - {"ptrace"}))
def test_a_target_that_gdb_holds(choice):
    with blocked_python() as target, started("gdb", "-nx", "-q", "--readnever", "-p", target.pid) as gdb:
        wait_until(lambda: thread_states(target.pid) == {"t"})
        profile = record_at_least(5, "--engine", choice, "-p", target.pid, "--idle", "-d", 0.1)
        assert profile.python_stacks("blocked") == {("<module>", "blocked")}
        assert thread_statuses(target.pid)[0]["TracerPid"] == str(gdb.pid)

        refused = run("record", "--engine", "ptrace", "-p", target.pid, "-d", 0.3, "-o", "/dev/null")
        assert refused.returncode == 1
        assert re.search(rf"traced by process {gdb.pid}.*--engine read", refused.stderr)
        gdb.communicate("detach\nquit\n", timeout=PATIENCE)
        assert is_free(target.pid)
