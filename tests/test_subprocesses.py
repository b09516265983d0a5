"""The descendants of a process are sampled with it, and all their CPU time is accounted for."""

import os
import re
import signal
import sys

import pytest

from campaign import ENGINES, size
from harness import PATIENCE, WORKLOADS, ready, record, record_at_least, recording, report, reported_pids, run, started


@pytest.mark.parametrize("way", ["os.fork", "exec", "shells", "fork", "spawn", "forkserver"])
def test_subprocesses_are_followed(engine, way):
    profile = record("--engine", engine, "-r", 500, "-s", "--", sys.executable, "-S", WORKLOADS / "offspring.py", way)
    pids = reported_pids(profile.stdout)
    assert profile.pids("busy_parent") == {pids["parent"]}
    assert profile.pids("busy_child") == {pids["child"]}


@pytest.mark.parametrize("sampler", ENGINES)
def test_by_default_their_stacks_merge(sampler):
    profile = record("--engine", sampler, "-r", 500, "--", sys.executable, "-S", WORKLOADS / "offspring.py", "exec")
    assert profile.within("busy_parent").total
    assert profile.within("busy_child").total
    assert not any(stack[0].startswith("process ") for stack in profile.stacks)


SPIN = """
import time
cpu_time = getattr(time, "process_time", None) or time.clock
def spin():
    end = cpu_time() + 0.07
    while cpu_time() < end: sum(range(2000))
"""
PROCESS_TREE = f"""{SPIN}
import os, subprocess, sys
def in_fork(): spin()
def in_parent(): spin()
if os.fork() == 0:
    in_fork(); os._exit(0)
os.wait()
child = {SPIN!r} + "def in_child(): spin()\\nin_child()"
subprocess.call(["sh", "-c", '"$0" -Sc "$1"; true', sys.executable, child])
in_parent()
"""


def test_subprocesses_are_shown_under_their_ancestors(python, engine):
    recorded = record("-s", "-r", 500, "--engine", engine, "--", python.path, "-Sc", PROCESS_TREE)
    for name, generations in ("in_parent", 1), ("in_fork", 2), ("in_child", 3):
        found = {sum(label.startswith("process ") for label in stack) for stack in recorded.within(name).stacks}
        assert found == {generations}, name


@pytest.mark.parametrize("launcher", ['exec "$@"', '"$@"; true'])
def test_with_no_subprocesses_only_a_launcher_is_seen_through(engine, launcher):
    command = "sh", "-c", launcher, "sh", sys.executable, "-Sc", PROCESS_TREE
    recorded = record("--no-subprocesses", "-r", 500, "--engine", engine, "--", *command)
    assert recorded.within("in_parent").total
    assert not recorded.within("in_fork").total
    assert not recorded.within("in_child").total


DAEMONIZES = """
import os, sys, time
def daemon():
    time.sleep(0.4)
    while time.process_time() < 0.08: sum(range(2000))
if sys.argv[1] == "waits": print(flush=True); input()
if os.fork(): os._exit(0)
os.setsid()
if os.fork(): os._exit(0)
daemon()
"""


@pytest.mark.parametrize("sampler", ENGINES)
def test_a_command_that_forks_twice_and_ends_is_followed(sampler):
    recorded = record("--engine", sampler, "-r", 500, "--", sys.executable, "-Sc", DAEMONIZES, "now")
    assert recorded.within("daemon").total
    assert "sampling the Python processes that it left running" in recorded.stderr


def test_an_orphan_is_followed_without_privileges_and_through_an_exec(user):
    command = f'( "$@" {user.copy("busy.py")} orphan 0.2 & ); exit 3'
    with started(
        *user.pyprof, "record", "-o", user.folder / "out.txt", "--", "sh", "-c", command, "sh", sys.executable
    ) as pyprof:
        assert pyprof.wait(PATIENCE) == 3
    assert "busy_orphan" in (user.folder / "out.txt").read_text()


def test_an_attached_process_that_forks_twice_is_followed_and_its_end_is_reported(engine, tmp_path):
    with (
        ready(sys.executable, "-Sc", DAEMONIZES, "waits") as target,
        recording("-p", target.pid, "--engine", engine, "-r", 500, "-o", tmp_path / "out.txt") as pyprof,
    ):
        print(file=target.stdin, flush=True)
        assert re.search(rf"process {target.pid} ended after [\d.]+ s\n", pyprof.communicate(timeout=PATIENCE)[1])
    assert report(tmp_path / "out.txt").within("daemon").total


def test_a_worker_that_is_left_waiting_does_not_hold_pyprof_up(tmp_path):
    leaves_worker = "import os, time\nif not os.fork():\n    while True: time.sleep(0.1)"
    with recording("-o", tmp_path / "out.txt", "--", sys.executable, "-c", leaves_worker) as pyprof:
        assert pyprof.wait(PATIENCE) == 0


def test_a_command_that_is_killed_is_reported():
    result = run("record", "-o", os.devnull, "--", sys.executable, "-c", "import os; os.kill(os.getpid(), 9)")
    assert re.search(r"process \d+ ended after [\d.]+ s, with exit code 137", result.stderr)


PREFORK = """
import os
def worker():
    print(flush=True)
    while True: pass
os.fork() or worker()
os.wait()
"""


def test_the_worker_of_a_sleeping_master_is_sampled(engine):
    with ready(sys.executable, "-c", PREFORK) as master:
        recorded = record_at_least(20, "-p", master.pid, "-d", 0.1, "-r", 500, "--engine", engine)
    assert recorded.within("worker").total


def test_repeated_pid_takes_all_and_goes_on_while_any_lives(engine, tmp_path):
    spins_when_told = SPIN + "def {0}(): spin()\nprint(flush=True)\nwhile input(): {0}(); print(flush=True)"
    path = tmp_path / "run.pyprof"
    with (
        ready(sys.executable, "-Sc", spins_when_told.format("first")) as first,
        ready(sys.executable, "-Sc", spins_when_told.format("second")) as second,
        recording("-p", first.pid, "-p", second.pid, "--engine", engine, "-r", 500, "-o", path) as pyprof,
    ):
        first.communicate("spin\n\n", timeout=PATIENCE)
        for _ in range(3):
            print("spin", file=second.stdin, flush=True)
            second.stdout.readline()
        pyprof.send_signal(signal.SIGINT)
        said = pyprof.communicate(timeout=PATIENCE)[1]
    recorded = report(path)
    assert recorded.within("first").total
    assert recorded.within("second").total > 50  # of 105, so the recording did not merely end late
    assert f"process {first.pid} ended" in said
    assert f"process {second.pid} ended" not in said


@pytest.mark.parametrize("command", ["record", "top"])
def test_a_pid_together_with_a_command_is_wrong_usage(command):
    assert run(command, "-p", os.getpid(), "--", "true").returncode == 2


def stated_cpu(said):
    return float(re.search(r"the target's ([\d.]+) s of CPU time", said)[1])


@pytest.mark.unsanitized
@pytest.mark.parametrize(("way", "count"), [("brief", size(600, 5000)), ("lingering", size(50, 300))])
def test_the_stated_cpu_time_is_the_kernels_and_the_profile_holds_it_all(engine, way, count):
    command = sys.executable, "-S", WORKLOADS / "many_children.py", way, count
    recorded = record("-r", 500, "--weight", "cpu", "--engine", engine, "--", *command)
    # The kernel rounds reaped children's user and system time down to 10 ms each, and the summary rounds once more.
    rounding = 0.025
    used = float(recorded.stdout)
    assert stated_cpu(recorded.stderr) == pytest.approx(used, abs=0.05 * used + rounding)
    assert (recorded.total + recorded.unsampled) / 1e9 == pytest.approx(used, abs=0.1 * used + rounding)
    assert "tracer" not in recorded.stderr


RUNS_PERL = """
import os, subprocess
subprocess.run(["perl", "-e", "1 while (times)[0] < 0.3"])
print(sum(os.times()[2:4]))
"""


def test_the_cpu_time_of_children_that_run_no_python_is_stated(engine):
    recorded = record("--engine", engine, "--", sys.executable, "-c", RUNS_PERL)
    stated = float(re.search(r"no Python used another ([\d.]+) s", recorded.stderr)[1])
    assert stated == pytest.approx(float(recorded.stdout), abs=0.05)
    assert recorded.unsampled < 10


SIBLINGS = """
import os, time
def stranger():
    while True: pass
if not os.fork():
    print(os.getpid(), flush=True); time.sleep(1000)
input()
if not os.fork():
    os.fork() or (print(flush=True), stranger())
    os._exit(0)
time.sleep(1000)
"""


def test_the_orphan_of_a_sibling_is_not_followed(tmp_path):
    with (
        ready(sys.executable, "-c", SIBLINGS) as master,
        recording("-p", master.greeting.strip(), "--engine", "ptrace", "-d", 0.6, "-o", tmp_path / "out.txt") as pyprof,
    ):
        print(file=master.stdin, flush=True)
        master.stdout.readline()
        assert pyprof.wait(PATIENCE) == 0
    assert "stranger" not in (tmp_path / "out.txt").read_text()


REAPS_LATE = """
import os, time
child = os.fork()
if not child:
    while time.process_time() < 0.3: pass
    os._exit(0)
os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
print(flush=True); input()
os.wait()
print(flush=True); input()
"""


def test_a_child_that_ended_before_the_recording_adds_nothing(engine, tmp_path):
    with (
        ready(sys.executable, "-c", REAPS_LATE) as target,
        recording("-p", target.pid, "--engine", engine, "-o", tmp_path / "out.txt") as pyprof,
    ):
        print(file=target.stdin, flush=True)
        target.stdout.readline()
        pyprof.terminate()
        pyprof.communicate(timeout=PATIENCE)
    assert "[unsampled]" not in (tmp_path / "out.txt").read_text()
