"""`pyprof dump` on live processes."""

import json
import os
import re
import signal
import subprocess

import pytest

from dumps import blocked, by_name, dump_json, dump_text, frame_names, python_frames
from harness import (
    PATIENCE,
    SYSTEM_PYTHON,
    WORKLOADS,
    children,
    is_free,
    line_of,
    ready,
    run,
    started,
    thread_states,
    wait_until,
)

one_release = pytest.mark.releases("3.13")
READER = ["reads", *["descend"] * 4]


def python_names(thread):
    return [frame["name"] for frame in python_frames(thread)]


@pytest.mark.every_interpreter
def test_every_thread_has_its_name_wait_frames_and_variables(python):
    with blocked(python.path) as target:
        threads = dump_json("-p", target.pid, "--locals")
    assert [thread["thread_name"] for thread in threads] == ["reader", "locker", "MainThread"]
    assert [thread["wait"] for thread in threads] == ["[io: read]", "[lock]", "[io: read]"]
    assert not any(thread["active"] or thread["owns_gil"] for thread in threads)
    reader, locker, main = threads
    assert main["os_thread_id"] == main["pid"] == target.pid
    assert python_names(reader)[:5] == READER
    assert [frame["locals"][0]["repr"] for frame in python_frames(reader)[1:5]] == ["0", "1", "2", "3"]
    assert re.search("libc|libpthread", reader["frames"][0]["module"])
    assert python_frames(reader)[0]["line"] == line_of(WORKLOADS / "blocked.py", "os.read(reader")
    assert {local["name"] for local in python_frames(locker)[0]["locals"] if local["arg"]} == {"count", "label"}


@one_release
def test_text_layout(python):
    with blocked(python.path) as target:
        text = dump_text("-p", target.pid, "--no-native", "-l")
        longer = dump_text("-p", target.pid, "-ll", "--full-filenames", "--native-all")
    version = ".".join(map(str, python.version))
    script = WORKLOADS / "blocked.py"
    assert text.startswith(
        f"Process {target.pid}: {python.path} {script}\nPython v{version} ({os.path.realpath(python.path)})\n\n"
        f'Thread {target.pid} (idle): "MainThread"\n    [io: read]\n'
        f"    <module> (blocked.py:{line_of(script, 'os.read(0')})\n"
    )
    assert '        Arguments:\n            count: 42\n            label: "label"\n        Locals:\n' in text
    assert "x" * 200 not in text
    assert "x" * 200 in longer
    assert f"locks ({script}:" in longer
    assert "_PyEval_EvalFrameDefault" in longer


# The thread that gets to the loop first keeps the GIL for ever. A call through PyDLL does not release it.
KEEPS_THE_GIL = """
import ctypes, sys, threading
sys.setswitchinterval(1000) if sys.version_info[0] > 2 else sys.setcheckinterval(2 ** 31 - 1)
def spins():
    ctypes.PyDLL(None).write(1, b"\\n", 1)
    while True: pass
threading.Thread(target=spins).start()
spins()
"""


@pytest.mark.releases("2.7", "3.8", "3.13")
@pytest.mark.parametrize("options", [[], ["--nonblocking"]], ids=["stopping", "nonblocking"])
def test_running_threads_and_the_gil(python, options):
    with ready(python.path, "-c", KEEPS_THE_GIL) as target:
        wait_until(lambda: thread_states(target.pid) == {"R", "S"})
        waiter, holder = sorted(dump_json("-p", target.pid, *options), key=lambda thread: thread["owns_gil"])
        assert (holder["active"], holder["owns_gil"], holder["wait"]) == (True, True, None)
        assert (waiter["active"], waiter["owns_gil"], waiter["wait"]) == (False, False, "[gil]")
        assert "spins" in frame_names(holder)
        assert is_free(target.pid)


@one_release
def test_sleeping_threads_are_not_woken(python):
    def switches():
        tasks = f"/proc/{target.pid}/task"
        return subprocess.check_output(["grep", "ctxt", *(f"{tasks}/{tid}/status" for tid in os.listdir(tasks))])

    with blocked(python.path) as target:
        before = switches()
        dump_text("-p", target.pid, "-l")
        assert switches() == before


@one_release
def test_threads_that_come_and_go_leave_the_target_free(python):
    script = """if True:
        import threading
        print(flush=True)
        while True:
            threads = [threading.Thread(target=sum, args=[range(1000)]) for _ in range(8)]
            for thread in threads: thread.start()
            for thread in threads: thread.join()
    """
    with ready(python.path, "-c", script) as target:
        for _ in range(20):
            assert "<module>" in frame_names(dump_json("-p", target.pid, "-l")[-1])
            assert is_free(target.pid)


def test_no_system_call_is_interrupted(libhazards):
    with ready(SYSTEM_PYTHON, WORKLOADS / "signal_counter.py", libhazards) as target:
        for _ in range(25):
            assert "work (signal_counter.py:" in dump_text("-p", target.pid)
        assert json.loads(target.communicate("\n", timeout=PATIENCE)[0])["interrupted"] == 0


@one_release
def test_stopped_target_stays_stopped(python):
    with ready(python.path, WORKLOADS / "waits.py") as target:
        target.send_signal(signal.SIGSTOP)
        wait_until(lambda: thread_states(target.pid) == {"T"})
        threads = dump_json("-p", target.pid)
        assert thread_states(target.pid) == {"T"}
    assert {thread["wait"] for thread in threads} == {"[stopped]"}
    assert sum("spins" in frame_names(thread) for thread in threads) == 2


@one_release
def test_target_held_by_gdb(python):
    with blocked(python.path) as target, started("gdb", "-q", "-nx", "--readnever", "-p", target.pid):
        wait_until(lambda: thread_states(target.pid) == {"t"})
        reader = by_name(dump_json("-p", target.pid))["reader"]
    assert python_names(reader)[:5] == READER
    assert reader["wait"] == "[stopped]"


@one_release
def test_launcher_is_seen_through(python):
    with blocked("sh", "-c", '"$@"; true', "sh", python.path) as shell:
        assert {thread["pid"] for thread in dump_json("-p", shell.pid)} == set(children(shell.pid))


@one_release
def test_subprocesses(python):
    with blocked(python.path, "-c", "import subprocess, sys; subprocess.run(sys.argv[1:])", python.path) as parent:
        (child,) = children(parent.pid)
        assert {thread["pid"] for thread in dump_json("-p", parent.pid)} == {parent.pid}
        assert {thread["pid"] for thread in dump_json("-p", parent.pid, "-s")} == {parent.pid, child}
        text = dump_text("-p", parent.pid, "-s")
    assert re.search(rf"\n\n-+\nProcess {child}: .*\nPython v.*\nParent Process {parent.pid}: ", text)


@pytest.mark.releases("3.8", "3.12", "3.14")
def test_suspended_tasks(python):
    with ready(python.path, WORKLOADS / "suspended.py") as target:
        wait_until(lambda: thread_states(target.pid) == {"S"})
        (thread,) = dump_json("-p", target.pid, "--async", "-l")
        assert f'Task "patient" (thread {target.pid})\n    [await]\n' in dump_text("-p", target.pid, "--async")
    tasks = {task["name"]: task for task in thread["tasks"]}
    assert set(tasks) == {"patient", "Task-1"}
    assert python_names(tasks["patient"])[-2:] == ["inner", "outer"]
    assert python_frames(tasks["patient"])[-2]["locals"][0]["repr"] == '"never"'


@one_release
def test_names_cannot_steer_the_terminal(python):
    script = "import threading; threading.current_thread().name = 'a\\x1b[2J\\nb'; print(flush=True); input()"
    with ready(python.path, "-c", script) as target:
        assert '"a\ufffd[2J\ufffdb"' in dump_text("-p", target.pid)


def test_program_with_a_static_interpreter_keeps_its_functions(tmp_path):
    ask = "import sysconfig; print('{LIBPL}/{LIBRARY} {LIBS} {MODLIBS} -lm'.format(**sysconfig.get_config_vars()))"
    archive, *libraries = subprocess.check_output([SYSTEM_PYTHON, "-c", ask], text=True).split()
    if not os.path.exists(archive):
        pytest.skip("the system's Python has no static library")
    libraries = [word for word in libraries if word.startswith("-l")]
    host = tmp_path / "host"
    link = ["cc", "-no-pie", "-fno-lto", "-rdynamic", "-o", host, WORKLOADS / "static_host.c", archive, *libraries]
    subprocess.run(link, check=True)
    with blocked(host) as target:
        assert frame_names(by_name(dump_json("-p", target.pid))["MainThread"])[-3:] == [
            "<module>",
            "host_serve",
            "main",
        ]


@pytest.mark.parametrize("arguments", [[], ["-p", "x"], ["python"], ["--rate", "1"]])
def test_wrong_usage(arguments):
    result = run("dump", *arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert "pyprof dump --help" in result.stderr


def test_not_python():
    with started("cat") as target:
        result = run("dump", "-p", target.pid)
    assert (result.returncode, result.stdout) == (1, "")
    assert "Python" in result.stderr
