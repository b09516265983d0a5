"""Suspended asyncio tasks show with the await chains that they really have."""

import collections
import json
import re
import time

import pytest

from harness import (
    PATIENCE,
    WORKLOADS,
    Recording,
    is_marked,
    names,
    python_labels,
    ready,
    record_at_least,
    recording,
    report,
    run,
    wait_until,
)
from stepping import record_in_steps


def folded(name):
    return re.sub(r"^Task-\d+$", "Task-N", name)


def place(label):
    name, line = re.fullmatch(r"(?:.*\.)?(\w+) \(.*:(\d+)\)", label).groups()
    return name, int(line)


def task_stacks(recorded):
    return {stack: n for stack, n in recorded.stacks.items() if any(label.startswith("task ") for label in stack)}


@pytest.mark.since(3, 8)
def test_each_suspended_task_shows_under_its_thread(python):
    with ready(python.path, "-S", WORKLOADS / "awaiting.py") as target:
        dumped = run("dump", "--async", "--json", "-p", target.pid)
        recorded = record_at_least(1, "--async", "--threads", "-d", 0.1, "-r", 200, "-p", target.pid)
    tasks = json.loads(target.greeting)
    expected = {
        (task["tid"], "task " + folded(task["name"]), tuple(map(tuple, task["chain"])), "[await]") for task in tasks
    }
    found = {
        (int(re.search(r"\d+", stack[0])[0]), stack[1], tuple(map(place, stack[2:-1])), stack[-1])
        for stack in task_stacks(recorded)
    }
    assert found == expected
    assert sorted(
        (thread["os_thread_id"], task["name"], [frame["line"] for frame in task["frames"][:0:-1]])
        for thread in json.loads(dumped.stdout)
        for task in thread["tasks"]
    ) == sorted((task["tid"], task["name"], [line for _, line in task["chain"]]) for task in tasks)


@pytest.mark.releases("3.8", "3.10", "3.12", "3.14t", "3.15")
def test_a_restless_task_never_shows_a_chain_that_it_did_not_have(python):
    with ready(python.path, "-S", WORKLOADS / "restless_tasks.py", 3, 0) as target:
        recorded = record_at_least(1000, "--async", "--nolineno", "-d", 0.2, "-r", 2000, "-p", target.pid)
    chains = collections.Counter()
    for stack, weight in task_stacks(recorded).items():
        if "a" in names(stack):
            chains[names(python_labels(stack)), stack[-1]] += weight
    assert chains
    assert set(chains) <= {
        (("a",), "[unstable]"),
        (("a", "a1", "a11", "sleep", "__sleep0"), "[await]"),
        (("a", "a2", "a21", "sleep", "__sleep0"), "[await]"),
    }


# Closing the inner coroutine leaves for good what a reading sees if the task moves on in the middle of it.
AWAITS_AN_ENDED_ONE = """
import asyncio
async def inner(): await asyncio.Event().wait()
async def outer(awaited): await awaited
async def main():
    task = asyncio.ensure_future(outer(awaited := inner()))
    await asyncio.sleep(0)
    awaited.close()
    print(flush=True); input()
asyncio.run(main())
"""


@pytest.mark.releases("3.8", "3.14t")
def test_a_chain_with_an_ended_coroutine_counts_as_torn(python):
    with ready(python.path, "-Sc", AWAITS_AN_ENDED_ONE) as target:
        recorded = record_at_least(1, "--async", "-d", 0.05, "-r", 200, "-p", target.pid)
    assert {names(stack)[1:] for stack in task_stacks(recorded)} == {("outer", "[unstable]")}


@pytest.mark.since(3, 8)
@pytest.mark.usually_on("3.10", "3.14t")
def test_a_task_that_is_preempted_while_it_resumes_shows_no_false_chain(python):
    with ready(python.path, "-S", WORKLOADS / "stepped_task.py") as target:
        stacks = task_stacks(record_in_steps(target, "--async"))
    certain = {tuple(map(place, stack[1:-1])) for stack in stacks if not is_marked(stack)}
    assert certain
    assert certain <= {tuple(map(tuple, chain)) for chain in json.loads(target.greeting)}


@pytest.mark.releases("3.12", "3.14")
def test_ten_thousand_tasks_are_all_counted_and_threads_are_still_sampled(python, tmp_path):
    waiting, stored = 10000, tmp_path / "tasks.pyprof"

    def has_every_task():
        time.sleep(0.25)  # the file is written twice a second
        tasks = Recording.parse(run("report", "-f", "raw", stored).stdout).within("idle")
        return len(tasks.stacks) >= waiting

    with (
        ready(python.path, "-S", WORKLOADS / "restless_tasks.py", 0, waiting) as target,
        recording("--async", "--idle", "-p", target.pid, "-o", stored) as pyprof,
    ):
        wait_until(has_every_task)
        pyprof.terminate()
        assert pyprof.wait(PATIENCE) == 0
    recorded = report(stored)
    assert {stack[0] for stack in recorded.within("idle").stacks} == {f"task idle {n}" for n in range(waiting)}
    assert recorded.within("<module>").total > 0


@pytest.mark.releases("3.7")
def test_async_on_an_old_version_is_refused_rather_than_empty(python, tmp_path):
    result = run("record", "--async", "-o", tmp_path / "out.txt", "--", python.path, "-c", "sum(range(10 ** 7))")
    assert (result.returncode, "--async needs CPython 3.8" in result.stderr) == (1, True)
