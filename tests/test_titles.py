"""A process bears the title that it last gave itself."""

import pytest

from harness import SYSTEM_PYTHON, record

RETITLES = """
import os, setproctitle, sys, time
def burn(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end: pass
def work():
    burn(0.05)
    for turn in range(int(sys.argv[1])):
        setproctitle.setproctitle(f"app: request {turn}")
        burn(0.002)
    setproctitle.setproctitle("app: worker")
    burn(float(sys.argv[2]))
if os.fork(): os.wait()
else: work()
"""


def worker_titles(name, earlier_titles, seconds):
    command = SYSTEM_PYTHON, "-c", RETITLES, earlier_titles, seconds
    recorded = record("-s", "-r", 500, "--engine", name, "--", *command)
    return {stack[1].partition(":")[2] for stack in recorded.within("work").stacks}


@pytest.mark.parametrize("name", [pytest.param("bpf", marks=pytest.mark.bpf), "ptrace", "read"])
def test_a_brief_worker_has_the_title_that_it_set(name):
    assert worker_titles(name, 0, 0.15) == {'"app: worker"'}


@pytest.mark.unsanitized
def test_a_worker_that_sets_many_titles_has_the_last(engine):
    """After 32 titles pyprof looks only once a second."""
    assert worker_titles(engine, 100, 1.3) == {'"app: worker"'}
