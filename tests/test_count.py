"""What `pyprof count` charges to each Python function and line."""

import collections
import os
import re
import subprocess
import sys

import pytest

from harness import is_marked, line_of, name_of, run
from instruction_counts import COUNTED, count

MAIN = ("<module>", "main")


def assert_exact_calls(counted, python):
    calls = collections.Counter()
    for stack, number in counted.by_stack("--no-native", weight="calls").items():
        calls[tuple(name.rpartition(".")[2] for name in stack)] += number
    # An unstarted generator is run in order to close it, until 3.12.
    resumptions = 101 + 51 + 10 + (python.version < (3, 12))
    expected = {
        ("<module>",): 1,
        MAIN: 1,
        (*MAIN, "mapped"): 300,
        (*MAIN, "numbers"): resumptions,
        (*MAIN, "passes_on"): 200,
        (*MAIN, "passes_on", "raises"): 200,
        (*MAIN, "__init__"): 200,
        (*MAIN, "__getitem__"): 200,
        (*MAIN, "size"): 200,
        (*MAIN, "delegates"): python.version > (3,),
        (*MAIN, "collects", "[gc]"): 1,
        ("in_thread",): 1,
        ("in_thread", "mapped"): 70,
        **{(*MAIN, "short_lived", f"made_{i:02}"): i + 1 for i in range(40)},
    }
    assert {stack: calls[stack] for stack in expected} == expected
    assert sum(number for stack, number in calls.items() if stack[-1] == "fib") == 465
    assert sum(number for stack, number in calls.items() if stack[-1] == "catches") == 21


def assert_costs_follow_work(counted):
    profile = counted.stacks()
    assert profile.total == counted.stated("instructions")
    assert not profile.share(is_marked)
    assert profile.within("double").total / profile.within("single").total == pytest.approx(2, rel=0.01)

    lines = collections.Counter()
    for stack, cost in profile.within("by_line").stacks.items():
        lines[next(label for label in stack if name_of(label) == "by_line")] += cost
    (heavy, most), (light, less), *others = lines.most_common()
    assert heavy.endswith(f":{line_of(COUNTED, 'heavy = ')})")
    assert light.endswith(f":{line_of(COUNTED, 'light = ')})")
    assert most > 2 * less > 2 * sum(cost for _, cost in others)


def test_calls_and_costs_are_exact(python, tmp_path):
    counted = count(tmp_path, "--lines", "--", python.path, "-S", "-E", COUNTED)
    assert_exact_calls(counted, python)
    assert_costs_follow_work(counted)
    assert counted.stated("of start-up") > counted.stated("of shutdown") > 0


@pytest.mark.unsanitized
def test_two_runs_agree_even_where_the_environment_is_ignored(tmp_path):
    script = tmp_path / "hashes.py"
    script.write_text("def fill():\n    return list({str(i) for i in range(5000)})\nprint(hash(tuple(fill())))\n")
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONHASHSEED"}
    first, second = (count(tmp_path, "--", sys.executable, "-I", "-S", script, env=environment) for _ in range(2))
    assert first.stdout == second.stdout
    for weight in "instructions", "reads", "writes", "calls":
        assert first.stacks(weight=weight).stacks == second.stacks(weight=weight).stacks
    assert run("diff", "--fail-above", "0.01", first.path, second.path).returncode == 0


def test_only_measures_one_function_and_the_users_hash_seed_stays(tmp_path):
    script = tmp_path / "classes.py"
    script.write_text(
        "def inner(): pass\n"
        "class A:\n    def feed(self): inner()\n"
        "class B:\n    def feed(self): inner()\n"
        "for _ in range(3): A().feed(), B().feed(), inner()\n"
        "print(hash('text'))\n"
    )
    command, environment = [sys.executable, "-S", script], os.environ | {"PYTHONHASHSEED": "7"}
    counted = count(tmp_path, "--only", "A.feed", "--no-native", "--", *command, env=environment)
    assert counted.by_stack(weight="calls") == {("<module>", "A.feed"): 3, ("<module>", "A.feed", "inner"): 3}
    assert counted.by_stack().keys() == counted.by_stack(weight="calls").keys()
    assert counted.stated("outside the chosen function") > 0
    assert counted.stdout == subprocess.check_output(command, env=environment, text=True)


@pytest.mark.unsanitized
def test_greenlets_keep_their_own_stacks_and_the_script_goes_on(tmp_path):
    script = tmp_path / "switches.py"
    script.write_text(
        "import greenlet\n"
        "def work(): pass\n"
        "def ping():\n    for _ in range(10): work(), two.switch()\n"
        "def pong():\n    while True: work(), one.switch()\n"
        "one, two = greenlet.greenlet(ping), greenlet.greenlet(pong)\n"
        "one.switch()\n"
        "work()\n"
    )
    calls = count(tmp_path, "--no-native", "--", sys.executable, script).by_stack(weight="calls")
    assert {stack: number for stack, number in calls.items() if {"ping", "pong", "work"} & set(stack)} == {
        ("ping",): 1,
        ("ping", "work"): 10,
        ("pong",): 1,
        ("pong", "work"): 10,
        ("<module>", "work"): 1,
    }


def test_by_default_it_writes_a_callgrind_file_with_python_source(tmp_path):
    result = run("count", "--lines", "--", sys.executable, "-S", COUNTED, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert re.search(r"[\d,]+ +[\d.]+% +[\d,]+ +465 +fib \(counted.py:\d+\)", result.stderr)
    assert all(line.startswith("pyprof: ") for line in result.stderr.splitlines())
    (output,) = tmp_path.glob("python*.callgrind")
    annotated = subprocess.run(["callgrind_annotate", "--auto=yes", output], capture_output=True, text=True, check=True)
    assert annotated.stderr == ""
    total = re.search(r"in all ([\d,]+) instructions", result.stderr)[1]
    assert re.search(rf"^ *{total} .*PROGRAM TOTALS", annotated.stdout, re.MULTILINE)
    assert re.search(r"^ *[\d,]+ \(.*return n if n < 2 else fib", annotated.stdout, re.MULTILINE)
