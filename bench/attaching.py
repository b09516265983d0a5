"""What attaching an agent many times leaves behind in a server."""

import os
import random
import re
import socket
import time
from functools import partial
from pathlib import Path
from statistics import median

from processes import TIMEOUT, Child, RunError
from sections import Section
from tables import Column, Goal, Results, interleave
from tools import DEFAULT_RELEASE, PYPROF, Tool, python
from trials import WORKLOADS, Figures

SERVER = str(WORKLOADS / "digests.py")
COMMANDS = "calls", "heap"
CYCLES = 200
BATCH = 500

RATIO = Column("ratio", "Ratio to the twin", 2)
COLUMNS = (
    Column("cost", "CPU per request, µs", 1),
    RATIO,
    Column("grown", "Resident memory gained, MiB", 1),
    Column("run", "Shortest run, ms"),
)


def request(port: int, count: int) -> None:
    with socket.create_connection(("127.0.0.1", port), TIMEOUT) as connection, connection.makefile() as answers:
        connection.sendall(b"123456\n" * count)
        if len({answers.readline() for _ in range(count)} - {""}) != 1:
            raise RunError("the server gave a wrong answer")


def port_of(server: Child) -> int:
    server.wait_until_asleep()
    return int(os.pread(server.log.fileno(), 16, 0))


def cost(server: Child, port: int) -> float:
    before = server.cpu_so_far()
    request(port, BATCH)
    return (server.cpu_so_far() - before) / BATCH * 1e6


def resident(pid: int) -> float:
    return int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def attach(command: str, server: Child, port: int, kill_after: float | None = None) -> float:
    start = time.monotonic()
    with Child([PYPROF.path, command, "-o", os.devnull, "-d", "0.001", "-p", str(server.pid)]) as pyprof:
        request(port, 100)
        if kill_after is None:
            pyprof.finish()
        else:
            time.sleep(kill_after)
    return time.monotonic() - start


def trial(command: str) -> Figures:
    chance = random.Random(1)
    serve = [python(DEFAULT_RELEASE), "-B", SERVER]
    with Child(serve) as server, Child(serve) as twin:
        port, twins_port = port_of(server), port_of(twin)
        times = []
        for cycle in range(CYCLES):
            if cycle % 2:
                times.append(attach(command, server, port))
            else:
                attach(command, server, port, chance.uniform(0, min(times, default=0.0)))
        pairs = [(cost(server, port), cost(twin, twins_port)) for _ in range(20)]
        return {
            "cost": median(attached for attached, _ in pairs),
            "ratio": median(attached / untouched for attached, untouched in pairs),
            "grown": resident(server.pid) - resident(twin.pid),
            "run": min(times) * 1000,
        }


def measure(_: list[Tool], repeat: int) -> Results:
    return interleave({f"pyprof {command}": partial(trial, command) for command in COMMANDS}, repeat)


SECTIONS = (
    Section(
        "attaching",
        "After attaching 200 times",
        "`tests/workloads/digests.py`, a threaded server, after an agent has entered and left 200 times, beside an"
        " untouched twin. Every other time pyprof is killed at a random moment."
        " Each time is a whole run with `-d 0.001`.",
        measure,
        COLUMNS,
        tuple(Goal(f"pyprof {command}", RATIO, 1.05) for command in COMMANDS),
    ),
)
