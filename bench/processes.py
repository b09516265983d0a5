"""Starts, watches and ends the processes of one run. Every wait is bounded."""

import contextlib
import os
import select
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

TIMEOUT = 90  # seconds; the longest run takes a quarter of this


class RunError(Exception):
    """A run gave no measurement."""


class Child:
    """A process that ends with the `with` block, together with its process group."""

    def __init__(self, command: list[str]) -> None:
        self.command = command
        self.log = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115 (closed in __exit__)
        self.process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=self.log, stderr=subprocess.STDOUT, start_new_session=True
        )
        self.pid = self.process.pid
        self.total_cpu = 0.0  # once finished: seconds, with those of the children that it reaped

    def __enter__(self) -> "Child":
        return self

    def __exit__(self, *_: object) -> None:
        if self.process.returncode is None:
            os.killpg(self.pid, signal.SIGKILL)
            self.process.wait(TIMEOUT)
        self.log.close()

    def finish(self, accept: tuple[int, ...] = (0,)) -> str:
        """Waits for an end with an accepted status, and returns what the process printed."""
        with open(os.pidfd_open(self.pid)) as ended:
            if not select.select([ended], [], [], TIMEOUT)[0]:
                raise RunError(f"{' '.join(self.command)} is still running after {TIMEOUT} s")
        _, status, usage = os.wait4(self.pid, 0)
        self.process.returncode = os.waitstatus_to_exitcode(status)
        self.total_cpu = usage.ru_utime + usage.ru_stime
        self.log.seek(0)
        printed = self.log.read()
        if self.process.returncode not in accept:
            raise RunError(f"{' '.join(self.command)} ended with status {self.process.returncode}: {printed[-500:]}")
        return printed

    def cpu_so_far(self) -> float:
        """Seconds used by the process and its living descendants."""
        return sum(map(_cpu_time, _process_tree(self.pid)))

    def wait_until_asleep(self) -> float:
        """Returns the monotonic time at which the process began its first sleep of more than 50 ms."""
        used, since = 0.0, time.monotonic()
        deadline = since + TIMEOUT
        while (now := time.monotonic()) - since < 0.05:
            before, used = used, _cpu_time(self.pid)
            state = _state(self.pid)
            if state == "Z" or now > deadline:
                raise RunError(f"{' '.join(self.command)} never slept")
            if used != before or state != "S":
                since = now
            time.sleep(0.002)
        return since


def _state(pid: int) -> str:
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]


def _cpu_time(pid: int) -> float:
    # The clock id that clock_getcpuclockid(3) gives, which Python does not wrap. /proc counts only in 10 ms steps.
    with contextlib.suppress(OSError):
        return time.clock_gettime((~pid << 3) | 2)
    return 0.0


def _process_tree(pid: int) -> Iterator[int]:
    yield pid
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            for child in children.read_text().split():
                yield from _process_tree(int(child))
