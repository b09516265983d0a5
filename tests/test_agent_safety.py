"""Where an agent refuses to enter, and what the thread that it borrows gets back."""

import contextlib
import os
import select
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from agents import OBEDIENT, RAW, ask, finish, has_agent, helpers_of, measuring, reply
from compiling import compile_library
from confinement import needs_root
from harness import (
    PATIENCE,
    PYPROF,
    WORKLOADS,
    is_free,
    ready,
    run,
    started,
    thread_states,
    thread_statuses,
    wait_until,
)

STAYS = ["spin", "epoll", "poll"]


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    """An expression for the loaded predicaments.c."""
    output = tmp_path_factory.mktemp("predicaments") / "libpredicaments.so"
    compile_library(WORKLOADS / "predicaments.c", output, "-D_GNU_SOURCE", "-march=native", "-pthread", "-Wl,-z,now")
    return f"__import__('ctypes').CDLL('{output}')"


def get_into(target, call):
    assert reply(target, call) == "ready"


@pytest.mark.parametrize("where", ["in_signal_handler", "in_fork", "in_loader", "on_full_stack"])
def test_with_no_safe_point_nothing_changes(library, where):
    with ready(sys.executable, OBEDIENT) as target:
        get_into(target, f"{library}.wait_{where}()")
        maps = Path(f"/proc/{target.pid}/maps")
        before = maps.read_text()
        result = run("calls", *RAW, "-d", 0.1, "-p", target.pid)
        assert result.returncode == 1
        assert "no thread came to a point where the agent can safely enter" in result.stderr
        assert maps.read_text() == before
        assert is_free(target.pid)


# Under qsort no thread is at a safe point. A stop makes tcdrain start over, and pyprof then follows that call.
RESTARTS_CALLS = """
import ctypes, os, termios, time
def compare(*_):
    print(flush=True)
    terminal = os.openpty()[1]
    end = time.monotonic() + 0.4
    while time.monotonic() < end: termios.tcdrain(terminal)
    return 0
ctypes.CDLL(None).qsort(ctypes.create_string_buffer(2), 2, 1, ctypes.CFUNCTYPE(ctypes.c_int)(compare))
input()
"""


def test_a_thread_whose_call_starts_over_goes_on_during_the_search():
    with ready(sys.executable, "-c", RESTARTS_CALLS) as target, measuring("calls", *RAW, "-p", target.pid) as pyprof:
        finish(pyprof)
        assert is_free(target.pid)


def assert_state_was_kept(target, stay):
    wait_until(lambda: is_free(target.pid) and (stay == "spin" or thread_states(target.pid) == {"S"}))
    os.kill(target.pid, signal.SIGUSR1)
    assert int(target.stdout.readline()) & 1


@pytest.mark.parametrize("stay", STAYS)
def test_the_borrowed_thread_notices_nothing(library, stay):
    with ready(sys.executable, OBEDIENT) as target:
        get_into(target, f"{library}.keep_state({STAYS.index(stay)})")
        for _ in range(2):
            with measuring("calls", *RAW, "-p", target.pid) as pyprof:
                finish(pyprof)
        assert_state_was_kept(target, stay)


def kill_while_borrowing(pid):
    """Returns whether the helper died with the main thread in its hands, after the errands."""
    threads = len(thread_statuses(pid))
    with started(PYPROF, "calls", *RAW, "-p", pid, stderr=subprocess.DEVNULL) as pyprof:
        wait_until(lambda: len(thread_statuses(pid)) > threads)
        with contextlib.suppress(ProcessLookupError):
            for helper in helpers_of(pyprof):
                os.kill(helper, signal.SIGSTOP)
                caught = not is_free(pid)
                os.kill(helper, signal.SIGKILL)
                return caught
    return False


def stop_and_continue(pid):
    """After that, a wait with a timeout goes on in restart_syscall."""
    os.kill(pid, signal.SIGSTOP)
    wait_until(lambda: thread_states(pid) == {"T"})
    os.kill(pid, signal.SIGCONT)


@pytest.mark.parametrize(("stay", "restarted"), [*((stay, False) for stay in STAYS), ("poll", True)])
def test_the_borrowed_thread_restores_itself_if_its_tracer_dies(library, stay, restarted):
    def caught_it_in_the_act():
        with ready(sys.executable, OBEDIENT) as target:
            ask(target, f"{library}.block_loader()")  # so that the thread is held for a while
            get_into(target, f"{library}.keep_state({STAYS.index(stay)})")
            if restarted:
                wait_until(lambda: thread_states(target.pid) == {"S"})
                stop_and_continue(target.pid)
            caught = kill_while_borrowing(target.pid)
            assert_state_was_kept(target, stay)
            with measuring("calls", *RAW, "-p", target.pid) as pyprof:
                ask(target, "len(marked())")
                assert finish(pyprof).within("marked").total == 1
        return caught

    wait_until(caught_it_in_the_act)


def test_nothing_enters_while_the_loader_is_stuck(library):
    with ready(sys.executable, OBEDIENT) as target:
        ask(target, f"{library}.block_loader()")
        kill_while_borrowing(target.pid)
        wait_until(lambda: thread_states(target.pid) == {"S"})
        assert "no thread came to a point" in run("heap", *RAW, "-d", 0.01, "-p", target.pid).stderr


def is_confined():
    """Then pyprof cannot read filters."""
    return "Seccomp:\t0" not in Path("/proc/self/status").read_text()


@needs_root
@pytest.mark.parametrize(
    ("harmful", "kills", "complaint"),
    [(0, 1, None), (1, 1, "seccomp filter"), (1, 0, "Operation not permitted")],
    ids=["harmless", "killing", "refusing"],
)
def test_seccomp(library, harmful, kills, complaint):
    with ready(sys.executable, OBEDIENT) as target:
        assert ask(target, f"{library}.forbid({harmful}, {kills})") == 0
        risk = ["--ignore-seccomp"] if is_confined() and not (harmful and kills) else []
        result = run("calls", *RAW, *risk, "-d", 0.01, "-p", target.pid)
        assert result.returncode == bool(complaint), result.stderr
        assert (complaint or "measuring") in result.stderr
        assert ask(target, "1 + 1") == 2
        wait_until(lambda: not has_agent(target.pid))


@needs_root
@pytest.mark.parametrize("follows", [False, True])
def test_seccomp_that_kills_for_the_socket_of_a_followed_fork(library, follows):
    with ready(sys.executable, OBEDIENT) as target:
        assert ask(target, f"{library}.forbid_sockets()") == 0
        result = run("calls", *RAW, *["-s"] * follows, "-d", 0.01, "-p", target.pid)
    if is_confined():
        assert "only an unconfined root can read" in result.stderr
    else:
        assert ("for socket" in result.stderr) == result.returncode == follows, result.stderr


@pytest.mark.releases("3.11")
def test_a_thread_state_that_is_half_linked_hides_no_thread(python, library):
    api, pointer = "__import__('ctypes').pythonapi", "__import__('ctypes').c_void_p"
    with ready(python.path, OBEDIENT) as target:
        for function in "PyInterpreterState_Get", "PyThreadState_New":
            ask(target, f"setattr({api}.{function}, 'restype', {pointer})")
        state = f"{api}.PyThreadState_New({pointer}({api}.PyInterpreterState_Get()))"
        assert ask(target, f"{library}.link_slowly({pointer}({state}))") == 0
        with measuring("calls", *RAW, "-p", target.pid) as pyprof:
            ask(target, "len(marked())")
            assert finish(pyprof).within("marked").total == 1


def test_setuid_does_not_wait_for_the_agents_thread():
    with ready(sys.executable, OBEDIENT) as target, measuring("calls", *RAW, "-p", target.pid):
        assert ask(target, "os.setuid(os.getuid())") is None


def test_signals_go_to_the_programs_own_threads():
    block = "__import__('signal').pthread_sigmask(0, [15]) and 0"
    with ready(sys.executable, OBEDIENT) as target, measuring("calls", *RAW, "-p", target.pid):
        ask(target, f"bool({block})")
        target.terminate()
        assert ask(target, "int(__import__('signal').sigwait([15]))") == signal.SIGTERM


def test_a_thread_that_keeps_the_gil(library):
    with ready(sys.executable, OBEDIENT) as target:
        get_into(target, f"{library.replace('CDLL', 'PyDLL')}.keep_state(1)")
        result = run("calls", *RAW, "-d", 0.1, "-p", target.pid)
        assert "keeps the GIL" in result.stderr
        assert_state_was_kept(target, "epoll")
        wait_until(lambda: not has_agent(target.pid))
        target.stdin.close()
        assert target.wait(PATIENCE) == 0


@pytest.mark.parametrize("receive", ["recv(4, socket.MSG_WAITALL)", "recvmsg(4, 0, socket.MSG_WAITALL)[0]"])
def test_a_wait_for_a_whole_message_is_not_cut_short(receive):
    source = f"import socket; print(flush=True); print(socket.socket(fileno=0).{receive})"
    ours, theirs = socket.socketpair()
    ours.send(b"ab")
    with ours, theirs, ready(sys.executable, "-c", source, stdin=theirs) as target:
        wait_until(lambda: not select.select([theirs], [], [], 0)[0])
        wait_until(lambda: thread_states(target.pid) == {"S"})
        run("calls", *RAW, "-d", 0.01, "-p", target.pid)
        ours.send(b"cd")
        assert target.stdout.readline() == "b'abcd'\n"
