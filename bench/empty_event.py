"""A perf clock that interrupts a process and records nothing: the least that sampling by interrupt can cost."""

import contextlib
import ctypes
import os
import struct
from collections.abc import Iterator

from processes import RunError

PERF_EVENT_OPEN = 298  # on x86-64
SOFTWARE, CPU_CLOCK, ATTRIBUTES_SIZE = 1, 0, 64


@contextlib.contextmanager
def ticking(pid: int, rate: int) -> Iterator[None]:
    attributes = struct.pack("IIQQ", SOFTWARE, ATTRIBUTES_SIZE, CPU_CLOCK, 10**9 // rate).ljust(ATTRIBUTES_SIZE, b"\0")
    event = ctypes.CDLL(None, use_errno=True).syscall(PERF_EVENT_OPEN, attributes, pid, -1, -1, 0)
    if event < 0:
        raise RunError(f"perf_event_open: {os.strerror(ctypes.get_errno())}")
    try:
        yield
    finally:
        os.close(event)
