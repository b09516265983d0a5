"""What is particular to the bpf engine."""

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from harness import (
    PATIENCE,
    PYPROF,
    ROOT,
    WORKLOADS,
    children,
    names,
    ready,
    record,
    recording,
    run,
    thread_statuses,
    wait_until,
)

SPINS = "def {0}():\n    print(flush=True)\n    while True: pass\n{0}()"
READS = """
import os, time
def reads():
    zero, end = os.open("/dev/zero", os.O_RDONLY), time.time() + 0.4
    buffer = bytearray(1 << 22)
    while time.time() < end: os.readv(zero, [buffer])
reads()
"""


def split_of(recorded):
    line = re.search(r"time: (.*)", recorded.stderr)[1]
    return {name: int(share) for share, name in re.findall(r"(\d+)% ([^,]+)", line)}


@pytest.mark.bpf
def test_it_is_the_default_samples_the_target_alone_and_never_stops_it():
    with (
        ready(sys.executable, "-c", SPINS.format("chosen")) as target,
        ready(sys.executable, "-c", SPINS.format("bystander")),
    ):
        wait_until(lambda: record("-p", target.pid, "-d", 0.05).within("chosen").total)
        before = thread_statuses(target.pid)[0]["voluntary_ctxt_switches"]
        recorded = record("-p", target.pid, "-d", 0.3, "-r", 1000)
        assert thread_statuses(target.pid)[0]["voluntary_ctxt_switches"] == before
    assert "engine bpf" in recorded.stderr
    assert recorded.share(lambda stack: names(stack) == ("<module>", "chosen")) == 1


def test_time_in_a_system_call_belongs_to_the_calling_stack(engine):
    recorded = record("-r", 1000, "--engine", engine, "--", sys.executable, "-c", READS)
    assert recorded.within("reads").share(lambda stack: "readv" in names(stack)[-1]) > 0.7, recorded
    assert split_of(recorded)["system"] > 60


@pytest.mark.bpf
def test_kernel_frames_follow_the_system_call():
    in_call = record("-r", 1000, "--kernel", "--", sys.executable, "-c", READS).within("reads")
    stack = in_call.stacks.most_common(1)[0][0]
    first = next(index for index, label in enumerate(stack) if label.endswith(" (kernel)"))
    assert "readv" in stack[first - 1]
    assert all(label.endswith(" (kernel)") for label in stack[first:])
    assert any("zero" in label or "clear_user" in label for label in stack[first:])
    assert run("record", "--kernel", "--engine", "ptrace", "--", "true").returncode == 2


PHASES = """
import ctypes, gc, os, select, sys, time
def during(action):
    end = time.thread_time() + 0.3
    while time.thread_time() < end: action()
lib, live = ctypes.CDLL(sys.argv[1]), [[] for _ in range(20000)]
during(lambda: [n * n for n in range(10000)])
during(lambda: lib.c_leaf(500000))
during(gc.collect)
select.select([os.pipe()[0]], [], [], 0.3)
time.sleep(0.3)
"""


def test_the_summary_splits_the_time(engine, libsandwich):
    split = split_of(record("-r", 1000, "--idle", "--engine", engine, "--", sys.executable, "-c", PHASES, libsandwich))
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
    while time.monotonic() < start + 1.5: lib.c_leaf(30000000)
    used.append((time.monotonic() - start, time.thread_time() - cpu))
threads = [threading.Thread(target=contends) for _ in range(3)]
[thread.start() for thread in threads]; [thread.join() for thread in threads]
print(*map(sum, zip(*used)))
"""


@pytest.mark.alone_on_ptrace
def test_waiting_for_a_cpu_shows_as_runnable(engine, libsandwich):
    options = ["-r", 500, "--idle", "--weight", "wall", "--engine", engine]
    recorded = record(*options, "--", sys.executable, "-c", CONTENDS, libsandwich)
    wall, cpu = map(float, recorded.stdout.split())
    contends = recorded.within("contends")
    assert contends.total / 1e9 == pytest.approx(wall, rel=0.15)
    assert contends.share(lambda stack: stack[-1] in ("[runnable]", "[gil]")) == pytest.approx(1 - cpu / wall, abs=0.2)
    assert contends.within("[runnable]").share(lambda stack: "c_leaf" in names(stack)) > 0.8


def bpf_objects_of(pid):
    """The ids of the programs and maps that a process holds."""
    held = "".join(info.read_text() for info in Path(f"/proc/{pid}/fdinfo").iterdir())
    return set(re.findall(r"(prog|map)_id:\s+(\d+)", held))


def exists(kind, number):
    """Asks bpf(2) for the next id after the one before."""
    script = (
        "import ctypes, struct, sys; attr = ctypes.create_string_buffer(struct.pack('I', int(sys.argv[2]) - 1), 16);"
        "ctypes.CDLL(None).syscall(321, int(sys.argv[1]), attr, 16); print(struct.unpack('4I', attr)[1])"
    )
    command = {"prog": "11", "map": "12"}[kind]
    return subprocess.check_output([sys.executable, "-S", "-c", script, command, number], text=True).strip() == number


@pytest.mark.bpf
@pytest.mark.parametrize("victim", ["pyprof", "sampler"])
def test_nothing_stays_loaded_after_kill_9(tmp_path, victim):
    with (
        ready(sys.executable, "-c", SPINS.format("spin")) as target,
        recording("-p", target.pid, "--idle", "--engine", "bpf", "-o", tmp_path / "out.txt") as pyprof,
    ):
        (sampler,) = children(pyprof.pid)
        objects = bpf_objects_of(sampler)
        assert len(objects) > 8
        assert exists(*min(objects))
        os.kill(sampler if victim == "sampler" else pyprof.pid, signal.SIGKILL)
        for each in objects:
            wait_until(lambda each=each: not exists(*each))


@pytest.mark.bpf
def test_an_overflowing_ring_is_counted(tmp_path):
    with (
        ready(
            sys.executable,
            "-c",
            "def f(n): return list(map(f, [n - 1])) if n else spin()\n" + SPINS.format("spin")[:-6] + "f(400)",
        ) as target,
        recording("-p", target.pid, "-r", 1000, "--engine", "bpf", "-o", tmp_path / "out.txt") as pyprof,
    ):
        (sampler,) = children(pyprof.pid)
        os.kill(sampler, signal.SIGSTOP)
        ticks = lambda: int(Path(f"/proc/{target.pid}/schedstat").read_text().split()[0]) // 10**6  # noqa: E731
        enough = ticks() + 700
        wait_until(lambda: ticks() > enough)
        os.kill(sampler, signal.SIGCONT)
        pyprof.terminate()
        assert int(
            re.search(r"(\d+) were lost because a buffer overflowed", pyprof.communicate(timeout=PATIENCE)[1])[1]
        )


@pytest.mark.bpf
def test_a_rate_past_its_limit_is_refused_or_left_to_ptrace(tmp_path):
    named = run("record", "-r", 20000, "--engine", "bpf", "-o", tmp_path / "out.txt", "--", "true")
    assert (named.returncode, "at most 10000" in named.stderr) == (1, True)
    assert "engine ptrace" in record("-r", 20000, "--", "true").stderr


@pytest.fixture
def unprivileged():
    """Runs pyprof without capabilities, from a folder that anyone can reach."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        shutil.copy(PYPROF, folder)
        shutil.copy(WORKLOADS / "interrupted.py", folder)
        nobody = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}

        def run_record(*options):
            command = [
                "./pyprof",
                "record",
                "-f",
                "raw",
                "-o",
                "-",
                *options,
                "/usr/bin/python3",
                "interrupted.py",
                "0.5",
            ]
            return subprocess.run(
                command, cwd=folder, capture_output=True, text=True, timeout=PATIENCE, check=False, **nobody
            )

        yield run_record


def test_an_unprivileged_user_gets_ptrace_and_is_told_why(unprivileged):
    result = unprivileged("-r", "1000")
    assert result.returncode == 0
    assert result.stdout.startswith("0 interrupted\n")
    assert "<module> (interrupted.py" in result.stdout
    assert re.search(r"engine ptrace: .*\n.*not bpf, because .*(CAP_BPF|without bpf)", result.stderr)
    assert "engine read" in unprivileged("--nonblocking").stderr

    named = unprivileged("--engine", "bpf")
    assert (named.returncode, named.stdout) == (1, "")
    assert re.search(r"CAP_BPF and CAP_PERFMON; run pyprof with sudo|without bpf", named.stderr)


@pytest.mark.unsanitized
def test_a_build_without_bpf_falls_back(tmp_path):
    build = tmp_path / "build"
    subprocess.run(
        ["meson", "setup", build, ROOT, "-Dbpf=disabled", "-Dtests=disabled", "--buildtype=plain"], check=True
    )
    subprocess.run(["ninja", "-C", build, "pyprof"], check=True)
    command = [build / "pyprof", "record", "-o", os.devnull, "--", "true"]
    assert "built without bpf" in subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "libbpf" not in subprocess.check_output(["ldd", build / "pyprof"], text=True)
