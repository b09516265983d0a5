"""Runs `pyprof dump` for the tests, on a target whose threads all wait."""

import contextlib
import json

from harness import WORKLOADS, ready, run, thread_states, wait_until


@contextlib.contextmanager
def blocked(*command, **options):
    """tests/workloads/blocked.py under this command, once it has nothing left to do."""
    with ready(*command, WORKLOADS / "blocked.py", **options) as process:
        wait_until(lambda: thread_states(process.pid) == {"S"})
        yield process


def dump_text(*arguments):
    result = run("dump", *arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout


def dump_json(*arguments):
    return json.loads(dump_text("--json", *arguments))


def by_name(threads):
    return {thread["thread_name"]: thread for thread in threads}


def python_frames(thread):
    return [frame for frame in thread["frames"] if frame["module"] is None]


def frame_names(thread):
    return [frame["name"] for frame in thread["frames"]]
