"""dump, calls and heap take -p more than once, and descendants as they are told."""

import contextlib
import json
import sys

import pytest

from agents import COMMANDS, RAW, finish, has_agent, measuring, reply
from dumps import dump_json
from harness import WAIT, children, ready, run

ANSWERS = """
def {name}(): return bytearray(1 << 20)
print(flush=True)
while input(): kept = {name}(); print(flush=True)
"""
ABSENT = 2**31 - 1


@contextlib.contextmanager
def parent_and_child():
    code = f"import subprocess, sys; subprocess.run([sys.executable, '-Sc', {WAIT!r}])"
    with ready(sys.executable, "-Sc", code) as parent:
        yield parent.pid, *children(parent.pid)


def dumped(*arguments):
    return [thread["pid"] for thread in dump_json(*arguments)]


def test_dump_shows_each_process_once():
    with parent_and_child() as (parent, child):
        assert dumped("-p", child, "-p", parent, "-p", child) == [child, parent]
        assert dumped("-s", "-p", parent, "-p", child) == [parent, child]
        assert dumped("-s", "--no-subprocesses", "-p", parent) == [parent]


def test_dump_goes_on_after_a_process_that_fails(spinner):
    result = run("dump", "--json", "-p", ABSENT, "-p", spinner.pid)
    assert (result.returncode, f"there is no process {ABSENT}" in result.stderr) == (1, True)
    assert [thread["pid"] for thread in json.loads(result.stdout)] == [spinner.pid]


@pytest.mark.parametrize("command", COMMANDS)
def test_two_processes_are_measured_together(command):
    with (
        ready(sys.executable, "-Sc", ANSWERS.format(name="in_first")) as first,
        ready(sys.executable, "-Sc", ANSWERS.format(name="in_second")) as second,
        measuring(command, *RAW, "-s", "-p", first.pid, "-p", second.pid) as pyprof,
    ):
        assert f"measuring process {second.pid}" in pyprof.stderr.readline()
        reply(first, "go")
        reply(second, "go")
        profile = finish(pyprof)
        assert not has_agent(first.pid)
        assert not has_agent(second.pid)
    assert (profile.pids("in_first"), profile.pids("in_second")) == ({first.pid}, {second.pid})


def test_a_process_below_another_target_is_entered_once():
    with parent_and_child() as (parent, child):
        result = run("calls", *RAW, "-d", "10ms", "-s", "-p", parent, "-p", child)
    assert (result.returncode, "error" in result.stderr) == (0, False), result.stderr


def test_a_wrong_id_keeps_every_agent_out(spinner):
    result = run("calls", "-p", spinner.pid, "-p", ABSENT)
    assert (result.returncode, "measuring" in result.stderr) == (1, False)


@pytest.mark.parametrize("command", ["dump", *COMMANDS])
def test_an_id_together_with_a_command_is_wrong_usage(command):
    assert run(command, "-p", ABSENT, "--", sys.executable).returncode == 2


@pytest.mark.parametrize("command", COMMANDS)
def test_the_script_of_no_process_is_written_over(command, spinner, tmp_path):
    script = tmp_path / "serve"
    script.write_text(WAIT)
    with ready(sys.executable, script) as second:
        result = run(command, "-d", 0.1, "-f", "raw", "-o", script, "-p", spinner.pid, "-p", second.pid)
    assert ("will not write over" in result.stderr, script.read_text()) == (True, WAIT)
