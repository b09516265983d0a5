"""What the tests of the long campaign share. CI runs the same tests, at a small size."""

import contextlib
import os
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import children

FULL_SIZE = bool(os.environ.get("PYPROF_CAMPAIGN"))
SANITIZED = bool(os.environ.get("PYPROF_SANITIZED"))
ENGINES = [pytest.param("bpf", marks=pytest.mark.bpf), "ptrace", "read"]


def size(in_ci, in_full):
    return in_full if FULL_SIZE else in_ci


@dataclass
class Footprint:
    kilobytes: int = 0
    descriptors: int = 0


def footprint(pid):
    """What pyprof and its sampler hold now, but for the pages of files and of rings, which have a fixed size."""
    held = Footprint()
    with contextlib.suppress(FileNotFoundError, ProcessLookupError, IndexError):  # it has just ended
        program = Path(f"/proc/{pid}/exe").readlink()
        for process in pid, *children(pid):
            if Path(f"/proc/{process}/exe").readlink() == program:
                held.kilobytes += int(Path(f"/proc/{process}/status").read_text().partition("RssAnon:")[2].split()[0])
                held.descriptors += len(os.listdir(f"/proc/{process}/fd"))
    return held
