"""No engine may pass off a torn reading as a stack that happened."""

import re
import subprocess
import sys

import pytest

from harness import WORKLOADS, python_labels, record, record_at_least, started, wait_until

pytestmark = pytest.mark.unsanitized


def judge(python, tmp_path, samples, *options):
    with started(python.path, WORKLOADS / "chains.py", 1000) as target:
        wait_until(lambda: record("-p", target.pid, "-d", 0.02, "-r", 1000).within("a1").total)
        recorded = record_at_least(samples, "-p", target.pid, "-d", 0.5, "-r", 10000, *options)
    (tmp_path / "chains.txt").write_text(recorded.raw())
    command = [sys.executable, WORKLOADS / "judge_chains.py", tmp_path / "chains.txt"]
    return recorded, subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.every_interpreter
def test_exact_engine_shows_no_impossible_stack(python, engine, tmp_path):
    _, verdict = judge(python, tmp_path, 20000, "--engine", engine)
    assert verdict.returncode == 0, verdict.stdout


def test_read_engine_is_rarely_wrong_and_says_that_it_may_be(python, tmp_path):
    recorded, verdict = judge(python, tmp_path, 2000, "--engine", "read")
    assert float(re.search(r"impossible \(([\d.]+)%\)", verdict.stdout)[1]) <= 2, verdict.stdout
    assert "approximate" in recorded.stderr
    assert recorded.share(lambda stack: len(python_labels(stack)) >= 2) > 0.75, recorded
    assert all("[unstable]" not in stack[:-1] for stack in recorded.stacks)
