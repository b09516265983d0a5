"""The children of a Python process are sampled with --subprocesses, and only then."""

import sys

import pytest

from harness import WORKLOADS, record, reported_pids


@pytest.mark.parametrize("way", ["os.fork", "exec", "shells", "fork", "spawn", "forkserver"])
def test_subprocesses_are_followed(engine, way):
    profile = record("--engine", engine, "-r", 500, "-s", "--", sys.executable, WORKLOADS / "offspring.py", way)
    pids = reported_pids(profile.stdout)
    assert profile.pids("busy_parent") == {pids["parent"]}
    assert profile.pids("busy_child") == {pids["child"]}


def test_children_of_python_are_left_out_unless_asked_for(engine):
    profile = record("--engine", engine, "-r", 500, "--", sys.executable, WORKLOADS / "offspring.py", "exec")
    assert profile.within("busy_parent").total
    assert not profile.within("busy_child").total


FAMILY = """
import os, subprocess, sys, time
def spin():
    end = time.time() + 0.2
    while time.time() < end: pass
def in_fork(): spin()
def in_parent(): spin()
if os.fork() == 0:
    in_fork(); os._exit(0)
os.wait()
child = "import time\\ndef in_child():\\n    end = time.time() + 0.2\\n    while time.time() < end: pass\\nin_child()"
subprocess.call(["sh", "-c", '"$0" -c "$1"; true', sys.executable, child])
in_parent()
"""


def test_subprocesses_are_shown_under_their_ancestors(python, engine):
    recorded = record("-s", "-r", 500, "--engine", engine, "--", python.path, "-c", FAMILY)
    for name, generations in ("in_parent", 1), ("in_fork", 2), ("in_child", 3):
        found = {sum(label.startswith("process ") for label in stack) for stack in recorded.within(name).stacks}
        assert found == {generations}, name


@pytest.mark.parametrize("launcher", ['exec "$@"', '"$@"; true'])
def test_without_the_option_only_a_launcher_is_seen_through(engine, launcher):
    recorded = record("-r", 500, "--engine", engine, "--", "sh", "-c", launcher, "sh", sys.executable, "-c", FAMILY)
    assert recorded.within("in_parent").total
    assert not recorded.within("in_fork").total
    assert not recorded.within("in_child").total
