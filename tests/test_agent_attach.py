"""An agent gets into a running process, and out again."""

import os
import shutil
import signal
import sys
from pathlib import Path

import pytest

from agents import COMMANDS, OBEDIENT, RAW, ask, finish, has_agent, measuring
from confinement import NEW_PID_NAMESPACE, NOBODY, after_mounting, needs_root, public_folder
from harness import (
    PATIENCE,
    PYPROF,
    SYSTEM_PYTHON,
    WORKLOADS,
    children,
    is_free,
    ready,
    run,
    run_command,
    thread_states,
    wait_until,
)

each_command = pytest.mark.parametrize("command", COMMANDS)


@pytest.mark.parametrize("mode", ["spin", "sleep", "epoll", "lock"])
@pytest.mark.every_interpreter
def test_a_target_that_imports_nothing(python, mode):
    with ready(python.path, "-S", WORKLOADS / "idle.py", mode) as target:
        for command in COMMANDS:
            with measuring(command, *RAW, "-p", target.pid) as pyprof:
                assert has_agent(target.pid)
                assert "process" not in finish(pyprof).stderr
            wait_until(lambda: not has_agent(target.pid))
        assert target.poll() is None, "its wait was cut short"
        assert is_free(target.pid)


@pytest.mark.releases("2.7", "3.6", "3.12", "3.14t")
@each_command
def test_each_attach_sees_only_its_own_time(python, command):
    with ready(python.path, "-S", OBEDIENT) as target:
        totals = []
        for times in 1, 3:
            with measuring(command, *RAW, "-p", target.pid) as pyprof:
                ask(target, f"[len(marked()) for _ in range({times})]")
                totals.append(finish(pyprof).within("marked").total)
            assert ask(target, "len(marked()) and sys.getprofile()") is None
            wait_until(lambda: not has_agent(target.pid))
    assert totals[1] == 3 * totals[0] > 0


@each_command
def test_the_agent_leaves_when_pyprof_is_killed(command):
    with ready(sys.executable, OBEDIENT) as target:
        with measuring(command, *RAW, "-p", target.pid) as pyprof:
            pyprof.kill()
        wait_until(lambda: not has_agent(target.pid))
        assert ask(target, "sys.getprofile()") is None


def test_the_library_is_not_listed_under_the_path_of_a_descriptor():
    """gdb would open that, find a pipe of its own, and hang with the target stopped."""
    handle = "ctypes.CDLL('pyprof-calls.so', os.RTLD_NOLOAD)._handle"
    name = f"(ctypes := __import__('ctypes')) and (ctypes.c_char_p * 2).from_address({handle})[1]"
    with ready(sys.executable, OBEDIENT) as target, measuring("calls", *RAW, "-p", target.pid):
        assert ask(target, name) == b"pyprof-calls.so"


@each_command
def test_two_at_once_are_refused(command):
    with ready(sys.executable, OBEDIENT) as target, measuring("calls", *RAW, "-p", target.pid) as first:
        second = run(command, *RAW, "-p", target.pid)
        assert second.returncode == 1
        assert "another pyprof has its agent in it" in second.stderr
        ask(target, "len(marked())")
        assert finish(first).within("marked").total == 1


@each_command
def test_attaching_to_a_launched_program_whose_pyprof_has_died(command):
    with measuring(command, *RAW, "--", sys.executable, OBEDIENT) as launcher:
        pid = int(launcher.stdout.readline())
        launcher.kill()
        launcher.wait()
        with measuring(command, *RAW, "-p", pid) as pyprof:
            ask(launcher, "len(marked())")
            assert finish(pyprof).within("marked").total


@each_command
@pytest.mark.parametrize(
    "ending", ["sys.exit()", "os._exit(0)", "os.kill(os.getpid(), 9)", "os.execl('/bin/cat', 'cat')"]
)
def test_the_end_of_the_target_ends_the_measurement(command, ending):
    with ready(sys.executable, OBEDIENT) as target, measuring(command, *RAW, "-p", target.pid) as pyprof:
        target.stdin.write(f"marked(), {ending}\n")
        target.stdin.flush()
        output, messages = pyprof.communicate(timeout=PATIENCE)
    assert pyprof.returncode == 0, messages
    assert "marked" in output
    assert ("replaced itself" in messages) == ("exec" in ending)


@each_command
@pytest.mark.parametrize("follows", [False, True])
def test_forks(command, follows):
    options = ["-s"] * follows
    with ready(sys.executable, OBEDIENT) as target, measuring(command, *RAW, *options, "-p", target.pid) as pyprof:
        assert ask(target, "fork(lambda: fork(in_child)), len(marked())")[0] == 0
        profile = finish(pyprof)
    assert profile.within("marked").total
    assert bool(profile.within("in_child").total) == follows


def test_subprocesses_that_were_there_or_come_by_exec():
    spawn = f"os.spawnl(os.P_WAIT, sys.executable, 'python', '{OBEDIENT}')"
    with ready(sys.executable, OBEDIENT) as target:
        elder = ask(target, spawn)
        with measuring("calls", *RAW, "-s", "-p", target.pid) as pyprof:
            wait_until(lambda: has_agent(elder))
            younger = ask(target, spawn)
            maps = Path(f"/proc/{younger}/maps")
            wait_until(lambda: maps.read_text().count("pyprof-region") == 3)  # the last is made with the GIL held
            ask(target, "len(marked())")
            profile = finish(pyprof)
    (stack,) = profile.within("marked").stacks
    assert f"process {younger}:" in ";".join(stack)


def test_attaching_to_a_launcher():
    launcher = ("sh", "-c", '"$@"; true', "sh")
    with ready(*launcher, sys.executable, OBEDIENT) as shell, measuring("calls", *RAW, "-p", shell.pid) as pyprof:
        ask(shell, "len(marked())")
        assert finish(pyprof).within("marked").total == 1


@needs_root
@each_command
def test_another_user_in_a_container_that_cannot_see_our_files(command):
    with public_folder() as folder:
        script = shutil.copy(OBEDIENT, folder)
        hiding = after_mounting(f"mount -t tmpfs none {Path(PYPROF).parent}")
        with ready(*NEW_PID_NAMESPACE, "--net", *hiding, *NOBODY, SYSTEM_PYTHON, script, cwd="/") as container:
            (pid,) = children(container.pid)
            with measuring(command, *RAW, "-p", pid) as pyprof:
                ask(container, "len(marked())")
                assert finish(pyprof).within("marked").total


@needs_root
def test_a_user_attaches_to_their_own_process():
    with public_folder() as folder:
        shutil.copy(Path(PYPROF).with_name("pyprof-calls.so"), folder)
        with ready(*NOBODY, SYSTEM_PYTHON, "busy.py", "app", cwd=folder) as target:
            result = run_command(*NOBODY, folder / "pyprof", "calls", *RAW, "-d", 0.01, "-p", target.pid, cwd=folder)
    assert result.returncode == 0 or "yama" in result.stderr, result.stderr


@needs_root
def test_a_target_without_proc_is_told_so():
    with ready(*after_mounting("mount -t tmpfs none /proc"), SYSTEM_PYTHON, OBEDIENT) as target:
        result = run("calls", *RAW, "-p", target.pid)
        assert result.returncode == 1
        assert "needs /proc" in result.stderr
        assert ask(target, "1 + 1") == 2


def test_a_stopped_target_stays_stopped():
    with ready(sys.executable, OBEDIENT) as target:
        os.kill(target.pid, signal.SIGSTOP)
        wait_until(lambda: thread_states(target.pid) == {"T"})
        result = run("calls", *RAW, "-d", 0.1, "-p", target.pid)
        assert result.returncode == 1
        assert "kill -CONT" in result.stderr
        assert thread_states(target.pid) == {"T"}
