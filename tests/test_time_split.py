"""Where time goes besides Python: to the kernel, native code, the collector, and waits."""

import gzip
import re
import sys

import pytest

from harness import names, record, run

READS = """
import os, time
def reads():
    zero, end = os.open("/dev/zero", os.O_RDONLY), time.thread_time() + 0.2
    buffer = bytearray(1 << 22)
    while time.thread_time() < end: os.readv(zero, [buffer])
reads()
"""


def split_of(recorded):
    line = re.search(r"time: (.*)", recorded.stderr)[1]
    return {name: int(share) for share, name in re.findall(r"(\d+)% ([^,]+)", line)}


def test_time_in_a_system_call_belongs_to_the_calling_stack(engine):
    recorded = record("-r", 1000, "--engine", engine, "--", sys.executable, "-Sc", READS)
    assert recorded.within("reads").share(lambda stack: "readv" in names(stack)[-1]) > 0.7, recorded
    assert split_of(recorded)["system"] > 60


@pytest.mark.bpf
def test_kernel_frames_follow_the_system_call():
    in_call = record("-r", 1000, "--kernel", "--", sys.executable, "-Sc", READS).within("reads")
    stack = in_call.stacks.most_common(1)[0][0]
    first = next(index for index, label in enumerate(stack) if label.endswith(" (kernel)"))
    assert "readv" in stack[first - 1]
    assert all(label.endswith(" (kernel)") for label in stack[first:])
    assert any("zero" in label or "clear_user" in label for label in stack[first:])
    assert run("record", "--kernel", "--engine", "ptrace", "--", "true").returncode == 2


PHASES = """
import ctypes, gc, os, select, sys, time
def during(action):
    end = time.thread_time() + 0.1
    while time.thread_time() < end: action()
lib, live = ctypes.CDLL(sys.argv[1]), [[] for _ in range(20000)]
during(lambda: [n * n for n in range(10000)])
during(lambda: lib.c_leaf(500000))
during(gc.collect)
select.select([os.pipe()[0]], [], [], 0.15)
time.sleep(0.15)
"""


def test_the_summary_splits_the_time(engine, libsandwich):
    split = split_of(record("-r", 1000, "--idle", "--engine", engine, "--", sys.executable, "-Sc", PHASES, libsandwich))
    assert sum(split.values()) == pytest.approx(100, abs=4)
    assert split["waiting for the GIL"] == 0
    for kind in "Python", "native", "garbage collection", "I/O", "other waits":
        assert split[kind] >= 3, split


CONTENDS = """
import ctypes, os, sys, threading, time
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-1:])
lib, used = ctypes.CDLL(sys.argv[1]), []
def contends():
    start, cpu = time.monotonic(), time.thread_time()
    while time.monotonic() < start + float(sys.argv[2]): lib.c_leaf(30000000)
    used.append((time.monotonic() - start, time.thread_time() - cpu))
def sampler_time(): return int(open("/proc/%d/schedstat" % os.getppid()).read().split()[0]) / 1e9
threads, before = [threading.Thread(target=contends) for _ in range(3)], sampler_time()
[thread.start() for thread in threads]; [thread.join() for thread in threads]
print(*map(sum, zip(*used)), sampler_time() - before)
"""


@pytest.mark.unsanitized
@pytest.mark.parametrize(("rate", "seconds"), [(100, 1.5), (1000, 0.6)])
def test_waiting_for_a_cpu_shows_as_runnable(engine, rate, seconds, libsandwich):
    """The split may be off by a few periods, so the lower rate needs a longer run."""
    options = ["-r", rate, "--idle", "--weight", "wall", "--engine", engine]
    recorded = record(*options, "--", sys.executable, "-Sc", CONTENDS, libsandwich, seconds)
    wall, cpu, sampler_time = map(float, recorded.stdout.split())
    contends = recorded.within("contends")
    # bpf leaves out a wait for pyprof's own sampler, which may or may not run on the target's CPU.
    left_out = sampler_time if engine == "bpf" else 0
    assert 0.9 * (wall - left_out) <= contends.total / 1e9 <= 1.1 * wall
    assert contends.share(lambda stack: stack[-1] in ("[runnable]", "[gil]")) == pytest.approx(1 - cpu / wall, abs=0.05)
    assert contends.within("[runnable]").share(lambda stack: "c_leaf" in names(stack)) > 0.8


def test_without_idle_the_summary_says_how_long_the_program_waited():
    recorded = record("--", sys.executable, "-Sc", "import time; time.sleep(0.6)")
    waited, whole = map(
        float, re.search(r"mostly waited, for at least (.*) s of the (.*) s;", recorded.stderr).groups()
    )
    assert 0.6 <= waited <= whole


def test_without_idle_no_output_offers_a_wall_time(tmp_path):
    outputs = [tmp_path / name for name in ("run.pyprof", "run.csv", "run.pb.gz")]
    record(*(f"-o{path}" for path in outputs), "--", sys.executable, "-Sc", READS)
    assert "cpu" in outputs[1].read_text().partition("\n")[0]
    assert "wall" not in outputs[1].read_text().partition("\n")[0]
    assert b"\x04wall" not in gzip.decompress(outputs[2].read_bytes())
    for refused in run("report", outputs[0], "--weight", "wall"), run("record", "--weight", "wall", "--", "true"):
        assert refused.returncode
        assert "record with --idle" in refused.stderr
