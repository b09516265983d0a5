"""Runs the commands that put an agent into their target."""

import contextlib
import subprocess
from pathlib import Path

from harness import PYPROF, started, thread_statuses

COMMANDS = ["calls", "heap"]


@contextlib.contextmanager
def measuring(command, *arguments, **options):
    """A running `pyprof calls` or `pyprof heap`, once its agent is at work."""
    with started(PYPROF, command, *arguments, stderr=subprocess.PIPE, **options) as process:
        line = process.stderr.readline()
        assert "measuring process" in line, line
        yield process


def has_agent(pid):
    """Whether a thread, a descriptor or shared memory of an agent is in the process. The library may stay."""
    descriptors = []
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            descriptors.append(str(link.readlink()))
    return (
        any(status["Name"] == "pyprof-agent" for status in thread_statuses(pid))
        or any("memfd:pyprof" in descriptor for descriptor in descriptors)
        or "pyprof-region" in Path(f"/proc/{pid}/maps").read_text()
    )
