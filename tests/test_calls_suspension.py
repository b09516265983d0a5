"""`pyprof calls` counts a generator or coroutine once, and times calls from start to finish."""

import json
import sys

import pytest

from agents import reply
from counting import attached, launched, script
from harness import WORKLOADS, names, ready, run

SECOND = 1e9
SUSPENDED = "[suspended]"


def covers(nanoseconds, seconds):
    """A call lasts at least as long as it found itself to last. The machine's load can only add to that."""
    return nanoseconds / SECOND >= seconds * 0.98


def waits(counted):
    return {names(stack)[1:]: wall for stack, wall in counted.stacks("wall").items() if stack[0] == SUSPENDED}


@pytest.mark.unsanitized
@pytest.mark.usually_on("2.7", "3.10", "3.14t")
def test_a_generator_is_one_call_and_its_clock_stands_between_items(python, tmp_path):
    source = """
        import threading, time
        def numbers():
            for number in range(9):
                yield number
        def slow():
            time.sleep(0.01)
            yield
            time.sleep(0.01)
        def pause(): time.sleep(0.02)
        def work():
            list(numbers())
            next(numbers())
            items = slow()
            next(items)
            pause()
            thread = threading.Thread(target=list, args=[items])
            thread.start()
            thread.join()
        work()
    """
    counted = launched(tmp_path, "--", python.path, "-S", script(tmp_path, source))
    rows = counted.rows()
    numbers, slow = rows["numbers"], rows["slow"]
    assert numbers.calls == 2
    assert numbers.resumptions in (9, 10)  # some releases resume a generator to close it
    assert (slow.calls, slow.resumptions) == (1, 1)
    assert covers(slow.longest_call, 0.02)
    assert slow.mean_call == slow.longest_call == pytest.approx(slow.total_wall, rel=0.01)
    assert not waits(counted)


@pytest.mark.since(3, 6)
@pytest.mark.usually_on("3.6", "3.10", "3.11", "3.15")
def test_a_coroutine_has_its_time_from_start_to_finish(python, tmp_path):
    counted = launched(tmp_path, "--", python.path, "-S", WORKLOADS / "timed_coroutines.py")
    rows, took = counted.rows(), json.loads(counted.stdout)
    for name in "query", "handler", "stubborn", "cancelled", "serve_all":
        row = rows[name]
        assert row.calls == len(took[name]), name
        assert covers(row.mean_call * row.calls, sum(took[name])), name
        assert covers(row.longest_call, max(took[name])), name
        assert row.longest_call <= rows["serve_all"].longest_call, name
        assert covers(row.total_wall, 0.02 * row.calls), name
        assert row.total_wall <= row.mean_call * row.calls * 1.01, name
    assert (rows["handler"].resumptions, rows["rows"].calls) == (6, 1)
    assert covers(rows["handler"].total_wall, 0.16)

    # These do not overlap in time, so no wait has gone on for too long.
    in_turn = sum(rows[name].longest_call for name in ("closed", "handler", "cancelled", "rows"))
    assert covers(rows["serve_all"].longest_call - in_turn, 0.04)
    assert covers(rows["rows"].longest_call, 0.04)
    assert covers(rows["unfinished"].total_wall, took["<module>"][0])
    assert rows["unfinished"].longest_call >= rows["serve_all"].longest_call

    chains = {tuple(name for name in chain if not name.endswith("__await__")) for chain in waits(counted)}
    assert chains == {
        ("closed",),
        ("unfinished",),
        ("serve_all",),
        ("serve_all", "sleep"),
        ("serve_all", "rows", "sleep"),
        ("handler", "query", "sleep"),
        ("cancelled", "stubborn", "sleep"),
    }


@pytest.mark.unsanitized
@pytest.mark.releases("3.9", "3.14")
def test_a_call_that_began_before_the_attach_is_not_in_the_mean(python, tmp_path):
    source = """
        import sys, types
        @types.coroutine
        def pause(): yield
        async def serve():
            while True: await pause()
        old = serve()
        old.send(None)
        print(flush=True)
        for _ in sys.stdin:
            old.send(None)
            print(flush=True)
    """
    with ready(python.path, "-S", script(tmp_path, source)) as target, attached(tmp_path, target) as counted:
        reply(target)
        reply(target)
    serve = counted.rows()["serve"]
    assert (serve.calls, serve.resumptions, serve.mean_call, serve.longest_call) == (0, 2, 0, 0)
    assert ("serve",) in {chain[:1] for chain in waits(counted)}


@pytest.mark.unsanitized
@pytest.mark.parametrize("options", [(), ("--builtins",)])
def test_a_greenlet_has_its_time_from_start_to_finish(tmp_path, options):
    pytest.importorskip("gevent")
    source = """
        import gevent
        def in_greenlet(): gevent.sleep(0.05)
        def gather(): gevent.joinall([gevent.spawn(in_greenlet) for _ in range(3)])
        gather()
        gevent.sleep(0.05)
    """
    counted = launched(tmp_path, *options, "--", sys.executable, script(tmp_path, source))
    assert "A switch between greenlets" in counted.stderr
    rows = counted.rows()
    greenlet, gather = rows["in_greenlet"], rows["gather"]
    assert greenlet.calls == 3
    assert covers(greenlet.mean_call, 0.045)  # gevent's clock is coarse
    assert greenlet.total_wall == pytest.approx(3 * greenlet.mean_call, rel=0.01)
    assert greenlet.longest_call <= gather.longest_call == pytest.approx(gather.total_wall, rel=0.01)


def test_the_mean_and_the_longest_call_survive_joining(tmp_path):
    source = """
        import time
        def nap(seconds): time.sleep(seconds)
        def other(): nap(0.01)
        nap(0), nap(0.02), other()
    """
    counted = launched(tmp_path, "--", sys.executable, script(tmp_path, source))
    nap = counted.rows()["nap"]
    assert covers(nap.longest_call, 0.02)
    assert covers(nap.total_wall - nap.longest_call, 0.01)
    assert nap.mean_call == pytest.approx(nap.total_wall / 3, rel=0.01)

    twice = counted.rows(counted.path)["nap"]
    assert (twice.calls, twice.mean_call, twice.longest_call) == (6, nap.mean_call, nap.longest_call)
    heading = next(
        line for line in run("report", "--limit", 999, counted.path).stdout.splitlines() if line.endswith("Function")
    )
    assert heading.split()[-5:] == ["Mean", "Longest", "Resumed", "Calls", "Function"]
