"""Attaching again and again, with deaths at random moments. PYPROF_CYCLES sets how often."""

import contextlib
import os
import random
import signal
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from agents import COMMANDS, OBEDIENT, RAW, ask, finish, has_agent, helpers_of, measuring
from harness import PATIENCE, PYPROF, WORKLOADS, is_free, ready, started, wait_until
from workloads.digests import digest

CYCLES = int(os.environ.get("PYPROF_CYCLES", "6"))
CLIENTS = 3
REQUESTS_PER_CONNECTION = 10
TURN_SECONDS = 0.0015  # about as long as an agent takes to start once it has its memory, or to stop

pytestmark = [pytest.mark.parametrize("command", COMMANDS)]
if "PYPROF_CYCLES" not in os.environ:
    pytestmark.append(pytest.mark.releases("2.7", "3.12", "3.14t"))


def keep_asking(port, answered, done):
    """Each connection gets a new thread in the server."""
    while not done.is_set():
        with (
            socket.create_connection(("127.0.0.1", port), PATIENCE / 4) as connection,
            connection.makefile() as answers,
        ):
            for _ in range(REQUESTS_PER_CONNECTION):
                number = len(answered)
                connection.sendall(b"%d\n" % number)
                assert answers.readline() == digest(number) + "\n"
                answered.append(None)


@contextlib.contextmanager
def load(port):
    """Yields a function that waits for a few more right answers."""
    answered, done = [], threading.Event()

    def await_answers():
        wanted = len(answered) + 3 * CLIENTS
        wait_until(lambda: len(answered) >= wanted or any(client.done() and client.result() for client in clients))

    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(keep_asking, port, answered, done) for _ in range(CLIENTS)]
        try:
            yield await_answers
        finally:
            done.set()
    for client in clients:
        client.result()


def kill_after(delay, command, pid, helper_too):
    with started(PYPROF, command, *RAW, "-p", pid, stderr=subprocess.DEVNULL) as pyprof:
        time.sleep(delay)
        for helper in helpers_of(pyprof) if helper_too else []:
            with contextlib.suppress(ProcessLookupError):
                os.kill(helper, signal.SIGKILL)


def attach_repeatedly_under_load(server, command, chance):
    with load(int(server.greeting)) as await_answers:
        for cycle in range(CYCLES):
            if cycle % 3 == 0:
                began = time.monotonic()
                with measuring(command, *RAW, "-p", server.pid) as pyprof:
                    entry_time = time.monotonic() - began
                    await_answers()
                    assert finish(pyprof).within("digest").total
            else:
                kill_after(chance.uniform(0, 1.3 * entry_time), command, server.pid, helper_too=chance.random() < 0.5)
                await_answers()
        with measuring(command, *RAW, "-p", server.pid) as pyprof:
            await_answers()
            assert finish(pyprof).within("digest").total
        await_answers()


def test_a_busy_server_answers_rightly_throughout(python, command):
    with ready(python.path, "-BS", WORKLOADS / "digests.py") as server:
        attach_repeatedly_under_load(server, command, random.Random(f"{python.id} {command}"))
        # An agent whose pyprof was killed while it entered waits for some seconds before it leaves.
        wait_until(lambda: is_free(server.pid) and not has_agent(server.pid))
        with load(int(server.greeting)) as await_answers:
            await_answers()


@pytest.mark.parametrize("moment", ["entering", "leaving"])
def test_the_target_forks_and_exits_meanwhile(python, command, moment):
    chance = random.Random(f"{python.id} {command} {moment}")
    importing_fork = "fork(lambda: __import__('_ctypes'))"
    for _ in range(max(CYCLES // 6, 1)):
        with ready(python.path, "-S", OBEDIENT) as target:
            if moment == "entering":
                pyprof = started(PYPROF, command, "-o", os.devnull, "-p", target.pid, stderr=subprocess.DEVNULL)
            else:
                pyprof = measuring(command, "-o", os.devnull, "-p", target.pid)
            with pyprof as process:
                if moment == "leaving":
                    process.terminate()
                for _ in range(chance.randrange(12 if moment == "entering" else 2)):
                    assert ask(target, importing_fork) == 0
                target.stdin.close()
                assert target.wait(PATIENCE) == 0
                assert process.wait(PATIENCE) in (0, 1)


@pytest.mark.parametrize("moment", ["starting", "stopping"])
def test_the_target_exits_at_the_agents_turn(python, command, moment):
    chance = random.Random(f"{python.id} {command} {moment}")
    for _ in range(max(CYCLES // 2, 1)):
        with (
            ready(python.path, "-S", OBEDIENT) as target,
            started(PYPROF, command, "-o", os.devnull, "-p", target.pid, stderr=subprocess.PIPE) as pyprof,
        ):
            if moment == "starting":
                while "pyprof-region" not in Path(f"/proc/{target.pid}/maps").read_text():
                    assert pyprof.poll() is None
            else:
                assert "measuring process" in pyprof.stderr.readline()
                pyprof.terminate()
            time.sleep(chance.uniform(0, TURN_SECONDS))
            target.stdin.close()
            assert target.wait(PATIENCE) == 0
