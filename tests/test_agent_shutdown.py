"""An interpreter that shuts down while an agent starts, works or stops."""

import os
import subprocess
import sys

import pytest

from agents import COMMANDS, OBEDIENT, RAW, ask, has_agent, measuring, reply
from compiling import compile_program, library_of
from harness import PATIENCE, PYPROF, WORKLOADS, ready, run, started, thread_states, wait_until

ENDING = WORKLOADS / "ending.py"
FREE_THREADED = pytest.mark.releases("3.13t", "3.14t")


@FREE_THREADED
@pytest.mark.parametrize("turn", ["entering", "leaving"])
@pytest.mark.parametrize("place", ["script", "threads", "atexit"])
def test_a_shutdown_waits_for_an_agent_that_may_be_stopping_the_world(python, place, turn):
    with ready(python.path, "-S", ENDING, place, turn) as target:
        wait_until(lambda: thread_states(target.pid) == {"S"})
        with started(PYPROF, "calls", "-o", os.devnull, "-p", target.pid, stderr=subprocess.PIPE) as pyprof:
            if turn == "leaving":
                assert "measuring process" in pyprof.stderr.readline()
                pyprof.kill()
            assert target.stdout.read() == "got on\n"
            assert target.wait(PATIENCE) == 0


@FREE_THREADED
def test_the_agent_does_not_start_once_a_shutdown_cannot_be_made_to_wait(python):
    with ready(python.path, "-S", ENDING, "past Python", "entering") as target:
        wait_until(lambda: thread_states(target.pid) == {"S"})
        result = run("calls", *RAW, "-d", 0.1, "-p", target.pid)
        assert "is shutting down" in result.stderr
        assert reply(target) == ""
        assert target.wait(PATIENCE) == 0


@pytest.mark.unsanitized
@pytest.mark.releases("2.7", "3.8", "3.14", "3.14t")
@pytest.mark.parametrize("code", ["pass", "import threading; threading.Thread().start()"], ids=["alone", "threaded"])
def test_a_shutdown_that_overtakes_the_entering_agent(python, code, tmp_path):
    library = library_of(python)
    flags = "-D_GNU_SOURCE", "-rdynamic", "-pthread", library, "-ldl", f"-Wl,-rpath,{library.parent}"
    program = compile_program("overtaking.c", tmp_path / "overtaking", *flags)
    with (
        ready(program, code, env={"PYTHONHOME": str(library.parent.parent)}) as target,
        started(PYPROF, "calls", "-o", os.devnull, "-p", target.pid, stderr=subprocess.DEVNULL),
    ):
        assert target.wait(PATIENCE) == 0


def test_the_agents_thread_state_lasts_from_entering_to_leaving():
    states = "len(sys._current_exceptions())"
    with ready(sys.executable, OBEDIENT) as target:
        with measuring("calls", *RAW, "-p", target.pid):
            assert ask(target, states) == 2
        wait_until(lambda: not has_agent(target.pid))
        assert ask(target, states) == 1


@pytest.mark.unsanitized
@pytest.mark.releases("2.7", "3.12")
def test_a_launched_program_that_restarts_the_interpreter_is_reported(python, tmp_path):
    library = library_of(python)
    restarter = compile_program("restarter.c", tmp_path / "restarter", library, f"-Wl,-rpath,{library.parent}")
    environment = os.environ | {"PYTHONHOME": str(library.parent.parent)}
    for lives in 1, 2:
        result = run("calls", *RAW, "--", restarter, *["pass"] * lives, env=environment)
        assert ("restarted its interpreter" in result.stderr) == (lives == 2)


@pytest.mark.releases("2.7", "3.8", "3.12", "3.14", "3.14t")
@pytest.mark.parametrize("command", COMMANDS)
def test_leaving_after_the_interpreter_has_been_restarted(python, command, tmp_path):
    library = library_of(python)
    restarter = compile_program("restarter.c", tmp_path / "restarter", library, f"-Wl,-rpath,{library.parent}")
    life = "import os, threading; threading.Thread().start(); os.write(1, b'alive\\n'); os.read(0, 1)"
    with ready(restarter, life, life, life, env={"PYTHONHOME": str(library.parent.parent)}) as target:
        for _ in range(2):
            with measuring(command, *RAW, "-p", target.pid):
                assert reply(target) == "alive"
            wait_until(lambda: not has_agent(target.pid))
        assert reply(target) == ""
        assert target.wait(PATIENCE) == 0
