"""The first and the latest patch release of each version, and a debug build, are read as truly as any other."""

import json
import os
import shutil
import sys

import pytest

from dumps import dump_json, dump_text, python_frames
from harness import ROOT, WORKLOADS, ready, run_command
from interpreters import EXTRA_BUILDS

pytestmark = pytest.mark.unsanitized


def places(frames):
    return [[frame["name"].rpartition(".")[2], frame["line"]] for frame in frames]


@pytest.mark.parametrize("name", EXTRA_BUILDS)
def test_frames_variables_and_tasks_are_the_interpreters_own(extra_build, name):
    with ready(extra_build(name), "-S", WORKLOADS / "self_described.py") as target:
        expected = json.loads(target.greeting)
        (thread,) = dump_json("--locals", *["--async"] * bool(expected["tasks"]), "-p", target.pid)
    frames = python_frames(thread)
    assert places(frames) == expected["frames"]
    assert {(each["name"], each["repr"]) for each in frames[1]["locals"]} >= {("held", '[1, {"two": (3.5,)}]')}
    assert thread["thread_name"] == "MainThread"
    assert {task["name"]: places(task["frames"][1:]) for task in thread.get("tasks", [])} == expected["tasks"]


@pytest.mark.parametrize("name", ["3.12-first", "3.13-first", "3.14-first", "3.15-first"])
def test_the_table_matches_the_headers_of_a_first_release_built_for_debugging(extra_build, name):
    (include,) = extra_build(name).parent.parent.glob("include/python*")
    checked = run_command(sys.executable, ROOT / "scripts/generate-layouts", "--check", "--debug", include)
    assert checked.returncode == 0, checked.stderr


def test_tasks_that_cannot_be_listed_are_not_passed_over_in_silence(extra_build, tmp_path):
    build = extra_build("3.14-first")
    (original,) = build.parent.parent.glob("lib/python3.14/lib-dynload/_asyncio.*.so")
    zeros = tmp_path / "zeros"
    zeros.write_bytes(bytes(13 * 8))
    blanked = run_command("objcopy", f"--update-section=.AsyncioDebug={zeros}", shutil.copy(original, tmp_path))
    assert blanked.returncode == 0, blanked.stderr
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    with ready(build, "-S", WORKLOADS / "self_described.py", env=environment) as target:
        assert "[_asyncio publishes no offsets]" in dump_text("--async", "-p", target.pid)
