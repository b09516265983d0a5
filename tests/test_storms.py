"""Targets that never hold still, or damage themselves: pyprof does not crash, hang or swell, and they end rightly."""

import os
import subprocess
import time

import pytest

from campaign import ENGINES, SANITIZED, Footprint, footprint, size
from harness import PATIENCE, PYPROF, WORKLOADS, record, record_at_least, report, run, started

ROUNDS = {
    "threads": size(10, 250),  # of eight threads each
    "forks": size(10, 300),
    "execs": size(3, 40),
    "code": size(150, 4000),
    "corruption": size(60, 1500),
}
ALL_RIGHT = 7
MOST = Footprint(kilobytes=(256 if SANITIZED else 96) << 10, descriptors=200 + 2 * os.cpu_count())
# AddressSanitizer would otherwise hold back 256 MiB of freed memory in each process.
ENVIRONMENT = os.environ | {"ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":quarantine_size_mb=16"}

on_releases = pytest.mark.releases(*size(["3.12"], ["2.7", "3.12", "3.14t"]))


def in_storms(storms=tuple(ROUNDS)):
    """In CI the plain build and the sanitized one take half each."""
    return pytest.mark.parametrize("storm", size(storms[SANITIZED::2], storms))


@pytest.fixture
def target(python, storm, libhazards):
    return python.path, "-S", WORKLOADS / "storms.py", storm, ROUNDS[storm], libhazards


@pytest.fixture
def run_storm(target, tmp_path, record_property, request):
    """Runs the storm under a command, watches what that holds, and returns all that was printed."""

    def run_under(*arguments):
        peak, deadline = Footprint(), time.monotonic() + PATIENCE * size(1, 5)
        log = tmp_path / "log"
        with (
            log.open("a") as output,
            started(PYPROF, *arguments, "--", *target, stdout=output, stderr=output, env=ENVIRONMENT) as pyprof,
        ):
            while pyprof.poll() is None:
                now = footprint(pyprof.pid)
                peak = Footprint(max(peak.kilobytes, now.kilobytes), max(peak.descriptors, now.descriptors))
                assert peak.kilobytes < MOST.kilobytes and peak.descriptors < MOST.descriptors
                assert time.monotonic() < deadline
                time.sleep(0.02)
        printed = log.read_text(encoding="utf-8")
        assert pyprof.returncode == ALL_RIGHT, printed
        record_property(request.node.name, f"at most {peak.kilobytes >> 10} MiB and {peak.descriptors} descriptors")
        return printed

    return run_under


@on_releases
@in_storms()
@pytest.mark.parametrize("sampler", ENGINES)
def test_record(run_storm, sampler, tmp_path):
    run_storm("record", "--engine", sampler, "-r", 2000, "--idle", "--subprocesses", "-o", tmp_path / "out.pyprof")
    assert report(tmp_path / "out.pyprof").total


@on_releases
@in_storms()
def test_top(run_storm):
    assert "the last table covers the whole run" in run_storm("top", "-r", 2000, "--delay", 0.05, "--subprocesses")


@on_releases
@in_storms(["forks", "threads", "code", "execs"])  # an agent trusts the interpreter it is in
@pytest.mark.parametrize("command", ["calls", "heap"])
def test_agents(run_storm, command, tmp_path):
    run_storm(command, "--subprocesses", "-o", tmp_path / "out.pyprof")
    assert report(tmp_path / "out.pyprof").within("work").total


@on_releases
@in_storms()
def test_dump(target, record_property, request):
    """It may find the target in the middle of an exec, or gone."""
    options = [("-ll", "--subprocesses"), ("--json", "-l", "--async"), ("--nonblocking", "-ll", "--native-all")]
    dumps = 0
    while dumps < size(3, 30):
        with started(*target, stderr=subprocess.STDOUT) as process:
            while process.poll() is None:
                result = run("dump", "-p", process.pid, *options[dumps % len(options)])
                assert result.returncode == 0 or (result.returncode == 1 and "pyprof: " in result.stderr), result.stderr
                dumps += "storms.py" in result.stdout
            assert process.returncode == ALL_RIGHT, process.stdout.read()
    record_property(request.node.name, f"{dumps} dumps")


THREAD_STORM = """
import threading, time
def brief(): results.append(sum(range(20000)))
cpu_time = getattr(time, "process_time", None) or time.clock
results, end = [], cpu_time() + 0.3
while cpu_time() < end:
    threads = [threading.Thread(target=brief) for _ in range(8)]
    [thread.start() for thread in threads]; [thread.join() for thread in threads]
print(set(results) == {199990000})
"""


def test_threads_that_come_and_go(python, engine):
    recorded = record_at_least(2000, "-r", 10000, "--engine", engine, "--", python.path, "-S", "-c", THREAD_STORM)
    assert set(recorded.stdout.splitlines()) == {"True"}
    assert recorded.share(lambda stack: "[unwind failed]" in stack) < 0.005, recorded.within("[unwind failed]")
    assert recorded.within("brief").share(lambda stack: "bootstrap" in stack[0]) > 0.99, recorded.within("brief")


EXEC_CHAIN = """
import os, sys, threading
def spin():
    while True: sum(range(1000))
def replace(left):
    sum(range(300000))
    os.execv(sys.executable, [sys.executable, "-S", "-c", sys.argv[2], str(left - 1), sys.argv[2]])
left = int(sys.argv[1])
if not left: print("arrived"); sys.exit()
sys.setswitchinterval(0.0005)
for _ in range(3): threading.Thread(target=spin, daemon=True).start()
threading.Thread(target=replace, args=(left,)).start() if left % 2 else replace(left)
spin()
"""


@pytest.mark.releases("3.8", "3.11", "3.14t")
def test_a_target_that_calls_exec_from_any_thread(python, engine):
    execs, rate = size((10, 3000), (30, 10000))
    recorded = record("-r", rate, "--engine", engine, "--", python.path, "-S", "-c", EXEC_CHAIN, execs, EXEC_CHAIN)
    assert recorded.stdout == "arrived\n"
    assert recorded.within("replace").total > execs
