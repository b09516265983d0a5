"""Without privileges, and beside busy loops, shares and totals are still those that the target measures for itself."""

import contextlib
import os
import re
import signal
import sys

import pytest

from bounds import share_margin
from campaign import size
from harness import PATIENCE, children, ready, recording, report, started, thread_states, wait_until

pytestmark = pytest.mark.unsanitized


@contextlib.contextmanager
def busy_loops(count):
    with contextlib.ExitStack() as loops:
        for _ in range(count):
            loops.enter_context(started("sh", "-c", "while :; do :; done", start_new_session=False, process_group=0))
        yield


@pytest.mark.parametrize("loops", size([1], [0, 2, 4]))
@pytest.mark.parametrize("threads", ["pool", "brief"])
def test_a_computing_thread_keeps_its_share_beside_many_that_do_little(user, threads, loops, record_property):
    # A late tick misses a stretch of 2 ms whole. Beside other tests there is no telling how many are late.
    workload = user.copy("thread_mix.py"), threads, size(1, 5), size(15, 1)
    with busy_loops(loops):
        recorded = user.record("-r", 1000, "--", sys.executable, "-S", *workload)
    cpu, share = map(float, recorded.stdout.split())
    total = recorded.total + recorded.unsampled
    seen = recorded.within("compute").total / total
    record_property(
        f"{threads}, {loops} loops",
        f"{seen:.1%} for {share:.1%}; {total} ms for {cpu:.2f} s, {recorded.unsampled} unsampled",
    )
    assert seen == pytest.approx(share, abs=size(share_margin(0.5, 1000), 0.05)), recorded.stderr
    assert total / 1000 == pytest.approx(cpu, rel=0.1), recorded.stderr


TWO_PHASES = """
import time
def burn(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end: sum(range(2000))
def unseen(): burn(0.6)
def seen(): burn(0.3)
for phase in unseen, seen:
    print(flush=True); input(); phase()
"""


def test_time_that_no_sample_saw_is_unsampled_and_its_cause_is_named(tmp_path):
    path = tmp_path / "out.txt"
    with (
        ready(sys.executable, "-c", TWO_PHASES) as target,
        recording("-p", target.pid, "--engine", "ptrace", "-r", 1000, "-o", path) as pyprof,
    ):
        (sampler,) = children(pyprof.pid)
        os.kill(sampler, signal.SIGSTOP)
        wait_until(lambda: thread_states(sampler) == {"T"})
        print(file=target.stdin, flush=True)
        target.stdout.readline()
        os.kill(sampler, signal.SIGCONT)
        print(file=target.stdin, flush=True)
        said = pyprof.communicate(timeout=PATIENCE)[1]
    recorded = report(path)
    assert recorded.within("[unsampled]").total == pytest.approx(600, abs=100)
    assert recorded.within("seen").total == pytest.approx(300, abs=100)
    assert re.search(r"causes of the gap:\n.*%  pyprof itself did not get a CPU", said), said
