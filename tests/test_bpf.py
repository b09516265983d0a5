"""What is particular to the bpf engine."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from compiling import compile_library
from confinement import NOBODY, public_folder
from harness import (
    PATIENCE,
    PYPROF,
    SYSTEM_PYTHON,
    WAIT,
    WORKLOADS,
    children,
    names,
    ready,
    record,
    recording,
    run,
    run_command,
    thread_statuses,
    wait_for_cpu_time,
    wait_until,
)

SPINS = "def {0}():\n    print(flush=True)\n    while True: pass\n{0}()"


@pytest.mark.bpf
def test_it_is_the_default_samples_the_target_alone_and_never_stops_it():
    with (
        ready(sys.executable, "-c", SPINS.format("chosen")) as target,
        ready(sys.executable, "-c", SPINS.format("bystander")),
    ):
        wait_for_cpu_time(target.pid, 0.02)  # so that it has left print
        before = thread_statuses(target.pid)[0]["voluntary_ctxt_switches"]
        recorded = record("-p", target.pid, "-d", 0.3, "-r", 1000)
        assert thread_statuses(target.pid)[0]["voluntary_ctxt_switches"] == before
    assert "engine bpf" in recorded.stderr
    assert recorded.share(lambda stack: names(stack) == ("<module>", "chosen")) == 1


def descriptor_infos(pid):
    for info in Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):  # the sampler opens many files for a moment
            yield info.read_text()


def bpf_objects_of(pid):
    """The ids of the programs and maps that a process holds."""
    held = "".join(descriptor_infos(pid))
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


def kernel_memory_of(pid):
    """In MiB: the process's BPF maps and programs, and the buffers of its perf events."""
    total = 0
    for info in descriptor_infos(pid):
        fields = dict(re.findall(r"^(\w+):\s+(\d+)$", info, re.MULTILINE))
        is_ring = fields.get("map_type") == "27"  # older kernels leave a ring's pages out of `memlock`
        total += max(int(fields.get("memlock", 0)), int(fields["max_entries"]) if is_ring else 0)
    for start, end in re.findall(r"^(\w+)-(\w+) .*perf_event", Path(f"/proc/{pid}/maps").read_text(), re.MULTILINE):
        total += int(end, 16) - int(start, 16)
    return total / 2**20


@pytest.mark.bpf
@pytest.mark.parametrize(
    ("usable", "rate", "least", "most"), [(64, 10000, 16, 32), (64, 1000, 16, 32), (1, 1000, 8, 16)]
)
def test_its_memory_follows_the_cpus_that_the_target_may_use_up_to_32_mib(tmp_path, usable, rate, least, most):
    library = compile_library(WORKLOADS / "many_cpus.c", tmp_path / "cpus.so", "-D_GNU_SOURCE", f"-DUSABLE={usable}")
    environment = os.environ | {"LD_PRELOAD": str(library), "ASAN_OPTIONS": "verify_asan_link_order=0"}
    options = "-r", rate, "--idle", "--engine", "bpf", "-o", os.devnull
    with ready(sys.executable, "-c", WAIT) as target, recording("-p", target.pid, *options, env=environment) as pyprof:
        (sampler,) = children(pyprof.pid)
        assert least < kernel_memory_of(sampler) <= most


@pytest.mark.bpf
@pytest.mark.parametrize("options", [["--kernel"], ["--idle"]])
def test_a_worker_of_io_uring_has_neither_python_nor_user_frames(options):
    """It shares its CPU with the main thread, so that it also waits for one."""
    cpu = min(os.sched_getaffinity(0))
    command = "taskset", "-c", cpu, sys.executable, WORKLOADS / "polling_ring.py"
    recorded = record("-t", "-r", 1000, "--engine", "bpf", *options, "--", *command)
    workers = {stack[1:] for stack in recorded.stacks if "iou-sqp" in stack[0]}
    if "--kernel" in options:
        assert {stack[0] for stack in workers} == {"[native thread]"}, recorded
        assert all(label.endswith(" (kernel)") for stack in workers for label in stack[1:]), recorded
        assert any("io_sq_thread" in names(stack) for stack in workers), recorded
    else:
        assert {stack for stack in workers if stack[-1] == "[runnable]"} == {("[native thread]", "[runnable]")}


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
        wait_for_cpu_time(target.pid, 0.7)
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
    with public_folder() as folder:
        shutil.copy(WORKLOADS / "interrupted.py", folder)
        nobody = NOBODY if os.geteuid() == 0 else []

        def run_record(*options):
            command = "./pyprof", "record", "-f", "raw", "-o", "-", *options, SYSTEM_PYTHON, "interrupted.py", 0.5
            return run_command(*nobody, *command, cwd=folder)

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


@pytest.mark.bpf
def test_root_in_a_user_namespace_is_not_told_to_add_capabilities():
    result = run_command("unshare", "--map-root-user", PYPROF, "doctor")
    assert "engine bpf is not available: bpf needs privileges that no user namespace gives" in result.stdout
