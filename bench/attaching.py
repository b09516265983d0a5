"""What many visits of an agent leave behind in a server."""

import os
import random
import re
import socket
import time
from functools import partial
from pathlib import Path

from processes import TIMEOUT, Child, RunError
from sections import Section
from tables import Column, Goal, Results, interleave
from tools import DEFAULT_RELEASE, PYPROF, ROOT, Tool, python
from trials import Figures

SERVER = str(ROOT / "tests" / "workloads" / "digests.py")
COMMANDS = "calls", "heap"
CYCLES = 200
BATCH = 1000

RATIO = Column("ratio", "After ÷ before", 2)
COLUMNS = (
    Column("before", "CPU per request before, µs", 1),
    Column("after", "After, µs", 1),
    RATIO,
    Column("grown", "Resident memory gained, MiB", 1),
    Column("visit", "Shortest visit, ms"),
)


def request(port: int, count: int) -> None:
    with socket.create_connection(("127.0.0.1", port), TIMEOUT) as connection, connection.makefile() as answers:
        connection.sendall(b"123456\n" * count)
        if len({answers.readline() for _ in range(count)} - {""}) != 1:
            raise RunError("the server gave a wrong answer")


def cost(server: Child, port: int) -> float:
    costs = []
    for _ in range(10):
        before = server.cpu_so_far()
        request(port, BATCH)
        costs.append((server.cpu_so_far() - before) / BATCH * 1e6)
    return min(costs)


def resident(pid: int) -> float:
    return int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def visit(command: str, server: Child, port: int, kill_after: float | None = None) -> float:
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
    with Child([python(DEFAULT_RELEASE), "-B", SERVER]) as server:
        server.wait_until_asleep()
        port = int(os.pread(server.log.fileno(), 16, 0))
        before, size = cost(server, port), resident(server.pid)
        times = []
        for cycle in range(CYCLES):
            if cycle % 2:
                times.append(visit(command, server, port))
            else:
                visit(command, server, port, chance.uniform(0, min(times, default=0.0)))
        after, grown = cost(server, port), resident(server.pid) - size
    return {"before": before, "after": after, "ratio": after / before, "grown": grown, "visit": min(times) * 1000}


def measure(_: list[Tool], repeat: int) -> Results:
    return interleave({f"pyprof {command}": partial(trial, command) for command in COMMANDS}, repeat)


SECTIONS = (
    Section(
        "attaching",
        "After 200 visits",
        "`tests/workloads/digests.py`, a threaded server, before and after an agent has entered and left 200 times."
        " Every other time pyprof is killed at a random moment. A visit is a whole run with `-d 0.001`.",
        measure,
        COLUMNS,
        tuple(Goal(f"pyprof {command}", RATIO, 1.05) for command in COMMANDS),
    ),
)
