"""Runs the commands that put an agent into their target."""

import ast
import contextlib
import signal
import subprocess
from pathlib import Path

from harness import PATIENCE, PYPROF, WORKLOADS, Recording, children, parse_raw, started, thread_statuses

COMMANDS = ["calls", "heap"]
OBEDIENT = WORKLOADS / "obedient.py"
RAW = ("-f", "raw", "-o", "-")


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


def finish(pyprof):
    """Ends a measurement as Ctrl-C does. It must succeed, with `-f raw -o -`."""
    pyprof.send_signal(signal.SIGINT)
    output, messages = pyprof.communicate(timeout=PATIENCE)
    assert pyprof.returncode == 0, messages
    return Recording(parse_raw(output), stderr=messages)


def reply(target, line=""):
    """Sends the target a line, and returns the one that it answers with."""
    target.stdin.write(f"{line}\n")
    target.stdin.flush()
    return target.stdout.readline().strip()


def ask(target, expression):
    """Has obedient.py evaluate it."""
    return ast.literal_eval(reply(target, expression))


def helpers_of(pyprof):
    """The process that borrows a thread, while there is one."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return children(pyprof.pid)
    return []
