"""No engine may pass off a torn reading as a stack that happened."""

import collections
import json
import re
import subprocess
import sys

import pytest

from bounds import samples_to_see
from campaign import size
from harness import (
    WORKLOADS,
    Recording,
    is_marked,
    names,
    python_labels,
    ready,
    record_at_least,
    run,
    started,
    wait_until,
)
from stepping import record_in_steps

pytestmark = pytest.mark.unsanitized


def record_quickly(target, samples, *options):
    """On an idle machine one recording is enough. On a busy one, each further one is for the samples still lacking."""
    rate, gathered = 10000, Recording(collections.Counter())
    while (lacking := samples - gathered.total) > 0:
        latest = record_at_least(1, "-p", target.pid, "-d", round(0.05 + lacking / rate, 2), "-r", rate, *options)
        gathered = Recording(gathered.stacks + latest.stacks, stderr=latest.stderr)
    return gathered


def judge(python, tmp_path, samples, *options):
    with started(python.path, "-S", WORKLOADS / "chains.py", 1000) as target:
        wait_until(lambda: "main (" in run("dump", "-p", target.pid).stdout)
        recorded = record_quickly(target, samples, *options)
    (tmp_path / "chains.txt").write_text(recorded.raw())
    command = [sys.executable, "-S", WORKLOADS / "judge_chains.py", tmp_path / "chains.txt"]
    return recorded, subprocess.run(command, capture_output=True, text=True, check=False)


def impossible_stacks(recorded, deepest):
    """The unmarked ones that do not lie on the way to any of these."""
    return {
        tuple(name.rpartition(".")[2] for name in names(python_labels(stack)))
        for stack in recorded.stacks
        if not is_marked(stack)
    } - {tuple(stack[:depth]) for stack in deepest for depth in range(1, len(stack) + 1)}


@pytest.mark.every_interpreter
def test_exact_engine_shows_no_impossible_stack(python, engine, tmp_path):
    _, verdict = judge(python, tmp_path, size(samples_to_see(0.002), 20000), "--engine", engine)
    assert verdict.returncode == 0, verdict.stdout


@pytest.mark.usually_on("3.11", "3.12")
def test_no_instruction_of_a_call_shows_an_impossible_stack(python):
    deepest = [
        "first second __getitem__",
        "wide __getitem__",
        "content",
        "__getitem__",
        "outer inner __init__",
        "raiser",
    ]
    chains = [("<module>", "go_round", *chain.split()) for chain in deepest]
    with ready(python.path, WORKLOADS / "stepped_calls.py") as target:
        recorded = record_in_steps(target, "--idle")
    assert recorded.within("go_round").total
    assert not impossible_stacks(recorded, chains)


@pytest.mark.usually_on("3.8", "3.12", "3.15")
def test_library_code_shows_only_stacks_that_the_interpreter_saw(python, engine):
    with ready(python.path, WORKLOADS / "library_work.py") as target:
        recorded = record_quickly(target, 5000, "--engine", engine)
    assert recorded.share(is_marked) < 0.01
    assert not impossible_stacks(recorded, json.loads(target.greeting))


def test_read_engine_is_rarely_wrong_and_says_that_it_may_be(python, tmp_path):
    recorded, verdict = judge(python, tmp_path, 2000, "--engine", "read")
    assert float(re.search(r"impossible \(([\d.]+)%\)", verdict.stdout)[1]) <= 2, verdict.stdout
    assert "approximate" in recorded.stderr
    assert recorded.share(lambda stack: len(python_labels(stack)) >= 2) > 0.75, recorded
    assert all("[unstable]" not in stack[:-1] for stack in recorded.stacks)
