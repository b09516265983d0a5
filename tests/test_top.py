"""`pyprof top`, in a pseudo-terminal and in a pipe."""

import fcntl
import os
import re
import select
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness import PATIENCE, PYPROF, is_free, names, ready, report, run, started, wait_until
from terminal import BACKSPACE, CTRL_C, CTRL_Z, DOWN, END, ENTER, ESCAPE, HOME, LEFT, PAGE_DOWN, UP, in_terminal

TOP = (PYPROF, "top", "--delay", "0.1")
TITLES = "%Own    %Total   OwnTime TotalTime  Function (filename)"
ROW = re.compile(r" *([\d.]+)% +([\d.]+)% +([\d.]+)s +([\d.]+)s  (.*)")
CLOCK_NANOSLEEP = "230"

PROGRAM = """\
import threading, time
def spin():
    print(flush=True)
    while True: pass
def descend(depth):
    descend(depth - 1) if depth else spin()
def nap():
    time.sleep(1000)
threading.Thread(target=nap, name="napper", daemon=True).start()
descend(30)
"""


@pytest.fixture
def script(tmp_path):
    (tmp_path / "app.py").write_text(PROGRAM)
    return tmp_path / "app.py"


@pytest.fixture
def target(script):
    with ready(sys.executable, script.name, cwd=script.parent) as process:
        tasks = Path(f"/proc/{process.pid}/task")
        wait_until(lambda: any(path.read_text().split()[0] == CLOCK_NANOSLEEP for path in tasks.glob("*/syscall")))
        yield process


@pytest.fixture
def top(target, tmp_path):
    with in_terminal(*TOP, "-p", target.pid, cwd=tmp_path) as terminal:
        terminal.expect(TITLES, "spin (app.py)", "Press Control-C to quit, or ? for help.")
        yield terminal


def rows(text):
    """The four numbers of each label."""
    matches = filter(None, map(ROW.fullmatch, text.splitlines()))
    return {match[5]: tuple(map(float, match.groups()[:4])) for match in matches}


def samples(terminal):
    return int(terminal.until(lambda: re.search(r"Total Samples (\d+)[;,]", terminal.text))[1])


def selected(terminal):
    return "".join(rows("\n".join(terminal.highlighted)))


def pause(terminal):
    terminal.press(" ")
    terminal.expect("PAUSED")


def chain(*functions):
    """A program in which each of these functions calls the next, and the last spins."""
    source = "def spin():\n    print(flush=True)\n    while True: pass\ncall = spin\n"
    source += f"for name in reversed({functions!a}):\n"
    source += "    call = (lambda inner: lambda: inner())(call)\n"
    source += "    call.__code__ = call.__code__.replace(co_name=name, co_qualname=name)\n"
    return ready(sys.executable, "-c", source + "call()")


def test_the_header_and_the_table(engine, target):
    with in_terminal(*TOP, "--engine", engine, "-p", target.pid) as top:
        top.expect("Threads: 2", "[sleep] 100%", "spin (app.py)", "descend (app.py)")
        top.until(lambda: rows(top.text).get("spin (app.py)", [0] * 4)[2] >= 0.05)
        pause(top)
        version = ".".join(map(str, sys.version_info[:3]))
        assert top.lines[0] == f"Collecting samples from '{sys.executable} app.py' (python v{version})"
        active = float(re.fullmatch(r"GIL: [\d.]+%, Active: ([\d.]+)%, Threads: 2", top.lines[2])[1])
        table = rows(top.text)
        assert next(iter(table)) == "spin (app.py)"
        assert table["descend (app.py)"] == table["<module> (app.py)"], "recursion counts once"
        assert table["<module> (app.py)"][1] == active <= 100
        assert "nap (app.py)" not in table
        top.press(" ")
        top.until(lambda: re.search(r"GIL: (9\d|100)\.", top.text))
        top.press("q")
        assert top.status() == 0
    assert is_free(target.pid)


def test_native_functions_and_waiting(top):
    top.press("i")
    top.expect("on the CPU or waiting", "nap (app.py)", "clock_nanosleep")
    top.press("g")
    top.expect("holding the GIL", "spin (app.py)", without=["nap (app.py)"])


def test_sorting_and_lines(top):
    top.press("L")
    top.expect("Function (filename:line)", "spin (app.py:4)", "descend (app.py:6)")
    top.press("l4")
    top.until(lambda: [cell.data for cell in top.cells(5) if cell.underscore or cell.bold] == list("TotalTime"))


def test_pause_and_reset(top):
    pause(top)
    before = samples(top)
    top.press("?")
    top.expect("reset the statistics")
    top.press("X")
    top.expect(TITLES, "PAUSED")
    assert samples(top) == before
    top.press("p")
    top.until(lambda: samples(top) > before)
    top.press("Rp")
    top.expect("Total Samples 0", "No samples yet")


def test_filtering(top):
    top.press("/DESCq")
    top.expect("Filter: DESCq", "Nothing matches")
    top.press(BACKSPACE, ENTER)
    top.until(lambda: list(rows(top.text)) == ["descend (app.py)"])
    top.press(ESCAPE)
    top.expect("spin (app.py)", without=["Filter"])


def test_opening_a_function(top):
    top.press("/descend", ENTER, ENTER)
    top.expect("Hot lines", "descend (app.py:6)", "Esc back")
    pause(top)
    _, callers, callees, _ = map(rows, re.split("Callers|Callees|Hot lines", top.text))
    assert set(callers) == {"<module> (app.py)", "descend (app.py)"}
    assert set(callees) == {"descend (app.py)", "spin (app.py)"}
    top.press(END, UP, UP, ENTER)
    top.expect("spin (app.py:4)")
    top.press(LEFT, LEFT)
    top.expect("Filter: descend", without=["Hot lines"])


def test_picking_a_thread(top):
    top.press("t")
    top.expect("all threads", "MainThread", "napper  [sleep]")
    top.press(END, ENTER, "i")
    top.expect("): napper", "Threads: 1", "nap (app.py)", without=["spin (app.py)"])
    top.press(ESCAPE)
    top.expect("Threads: 2", "spin (app.py)")


def test_picking_a_process(script):
    parent = f"import subprocess, sys\ndef oversee(): subprocess.run([sys.executable, {str(script)!r}])\noversee()"
    with in_terminal(*TOP, "-s", "-i", "--no-native", "--", sys.executable, "-c", parent, columns=300, rows=90) as top:
        top.expect("and subprocesses", "Processes 2", "oversee (", "spin (")
        top.press("t", DOWN, ENTER)
        top.expect("Processes 1", "oversee (", without=["spin ("])


def test_scrolling():
    with chain(*(f"f{n:02}" for n in range(60))) as target, in_terminal(*TOP, "-p", target.pid, rows=17) as top:
        top.until(lambda: selected(top).startswith("spin"))
        top.press("/f", ENTER, PAGE_DOWN, DOWN)
        top.until(lambda: selected(top) == "f11 (<string>)")
        top.press(END)
        top.expect("f59", without=["f00"])
        top.press(HOME)
        top.expect("f00", without=["f59"])


def test_saving_what_was_seen(top, tmp_path):
    top.press("s")
    graph, recording = top.until(lambda: re.search(r"^Saved (\S+svg) and (\S+pyprof)\b", top.lines[-1])).groups()
    top.expect(TITLES)
    assert "spin (app.py:4)" in "".join(ElementTree.parse(tmp_path / graph).getroot().itertext())
    saved = {name for stack in report(tmp_path / recording).stacks for name in names(stack)}
    assert "spin" in saved
    assert "nap" not in saved


def test_what_is_saved_says_that_it_is_approximate(target, tmp_path):
    with in_terminal(*TOP, "--engine", "read", "-p", target.pid, cwd=tmp_path) as top:
        top.expect("spin (app.py)")
        top.press("s")
        recording = top.until(lambda: re.search(r"^Saved .* and (\S+pyprof)\b", top.lines[-1]))[1]
    assert "a stack may not have happened" in run("report", tmp_path / recording).stdout


def test_saving_where_nothing_can_be_written(target):
    with in_terminal(*TOP, "-p", target.pid, cwd="/proc") as top:
        top.expect("spin (app.py)")
        top.press("s")
        top.expect("Not saved: cannot write in the current folder", TITLES)


def test_any_size(top):
    for height, width, shown in [(8, 50, "OwnTime TotalTime  Function"), (3, 30, "s  spin"), (1, 8, "spin")]:
        top.resize(height, width)
        top.expect(shown, "spin", without=["%Own"])
    top.resize(1, 1)
    top.press("?", DOWN, "x", "t", "t")
    top.resize(50, 200)
    top.expect(TITLES, "spin (app.py)")
    top.until(lambda: top.lines[49].startswith("Press Control-C"))


def test_a_resize_is_seen_although_the_parent_had_its_signal_blocked(target):
    with in_terminal("env", "--block-signal=WINCH", *TOP, "-p", target.pid) as top:
        top.expect(TITLES)
        top.resize(8, 50)
        top.expect("OwnTime TotalTime  Function", without=["%Own"])


@pytest.mark.parametrize(("locale", "wide"), [("C.UTF-8", "計算"), ("C", "??")])
def test_names_stay_text_and_on_their_lines(locale, wide):
    functions = ["a" + "計算" * 50, "b\x1b]0;title\x07\x1b[2J\n", "c\u202eevil", "d%s%n"]
    with chain(*functions) as target, in_terminal(*TOP, "-p", target.pid, columns=80, env={"LC_ALL": locale}) as top:
        top.expect("a" + wide * 9, "]0;title", "c?evil (<string>)", "d%s%n (<string>)", "Press Control-C")
        pause(top)
        assert all(ROW.fullmatch(line) for line in top.lines[6:-1] if line)
        assert b"\x1b]0;" not in top.received


@pytest.mark.parametrize("ending", ["q", CTRL_C, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT], ids=repr)
def test_the_terminal_is_restored(top, target, ending):
    assert not top.restored
    if isinstance(ending, str):
        top.press(ending)
    else:
        top.process.send_signal(ending)
    assert top.status() == 0
    assert top.restored
    assert is_free(target.pid)


def test_the_targets_end_leaves_a_table(top, target):
    target.kill()
    assert top.status() == 0
    assert top.restored
    assert f"process {target.pid} ended" in top.text
    assert "spin (app.py)" in rows(top.text)


def test_an_error_leaves_the_terminal_alone():
    with in_terminal(*TOP, "--", "no-such-command") as top:
        assert top.status() == 127
        assert top.restored
        assert "command not found" in top.text


def test_a_terminal_that_vanishes_ends_it_even_under_nohup(target):
    with in_terminal("env", "--ignore-signal=HUP", *TOP, "-p", target.pid) as top:
        top.expect(TITLES)
        top.hang_up()
        assert top.process.wait(PATIENCE) == 0


def test_suspending(target):
    with in_terminal("dash", "-i", env={"PS1": "ready> "}) as shell:
        shell.press(shlex.join([*TOP, "-p", str(target.pid)]), ENTER)
        shell.expect("spin (app.py)")
        shell.press(CTRL_Z)
        shell.expect("Stopped")
        shell.until(lambda: shell.restored)
        shell.press("fg", ENTER)
        shell.expect(TITLES, without=["Stopped"])
        shell.press("?")
        shell.expect("reset the statistics")
        shell.press("q")
        shell.until(lambda: shell.restored)
        shell.press("echo status $?", ENTER)
        shell.expect("status 0")


def test_a_suspension_that_comes_during_a_drawing_is_not_lost(target):
    """The first byte of a drawing wakes this test, which then often runs before top has finished it."""

    def drain():
        while select.select([ours], [], [], 0)[0]:
            os.read(ours, 1 << 16)

    def has_stopped():
        drain()
        return os.waitpid(top.pid, os.WNOHANG | os.WUNTRACED)[0]

    ours, theirs = os.openpty()
    terminal = {"stdin": theirs, "stdout": theirs, "env": os.environ | {"TERM": "xterm"}}
    command = *TOP, "--delay", 0.01, "-p", target.pid
    with (
        open(ours, "rb"),
        open(theirs, "rb"),
        started(*command, start_new_session=False, process_group=0, **terminal) as top,
    ):
        for _ in range(20):
            time.sleep(0.02)
            drain()
            assert select.select([ours], [], [], PATIENCE)[0]
            top.send_signal(signal.SIGTSTP)
            wait_until(has_stopped)
            top.send_signal(signal.SIGCONT)


@pytest.mark.parametrize(("key", "term", "status"), [("q", "default", 0), ("q", "ignore", 0), (CTRL_C, "default", 130)])
def test_quitting_ends_a_launched_command(key, term, status):
    program = "import time\ndef nap(): time.sleep(1000)\nnap()"
    with in_terminal(*TOP, "--idle", "--", "env", f"--{term}-signal=TERM", sys.executable, "-Sc", program) as top:
        top.expect("nap (<string>)")
        top.press("t")
        pid = top.until(lambda: re.search(r"process (\d+):", top.text))[1]
        top.press(key)
        assert top.status() == status
        assert top.restored
        assert not Path(f"/proc/{pid}").exists()


@pytest.mark.parametrize("status", [0, 7])
def test_a_commands_output_shows_only_if_it_fails(status):
    program = f"import sys; print('out' + 'put', repr(sys.stdin.read())); sys.exit({status})"
    with in_terminal(*TOP, "--", sys.executable, "-c", program) as top:
        assert top.status() == status
        assert top.restored
        assert (b"output ''" in top.received) == bool(status)


def test_a_command_inherits_no_signal_settings_or_files(tmp_path):
    report = 'exec > "$0"; grep -E "Sig(Blk|Ign)" /proc/self/status; ls /proc/self/fd'
    for name, prefix in ("alone", ()), ("profiled", (*TOP, "--")):
        with in_terminal(*prefix, "sh", "-c", report, tmp_path / name) as terminal:
            assert terminal.status() == 0
    assert (tmp_path / "profiled").read_text() == (tmp_path / "alone").read_text()


def test_a_dumb_terminal_gets_plain_tables(target):
    with in_terminal(*TOP, "-p", target.pid, env={"TERM": "dumb"}) as top:
        top.until(lambda: top.received.count(TITLES.encode()) >= 2)
        assert top.restored
        assert b"\x1b" not in top.received


def read_table(pipe, label):
    """The rows of the next table that has the label."""
    text = ""
    while not (label in rows(text) and text.endswith("\n\n")):
        line = pipe.readline()
        assert line, text
        text = line if line.startswith("Collecting") else text + line
    return rows(text)


def test_plain_tables_until_the_reader_goes(target):
    with started(*TOP, "--idle", "--no-native", "-p", target.pid) as top:
        tables = [read_table(top.stdout, "nap (app.py)") for _ in range(3)]
        assert tables[0]["nap (app.py)"][2] < tables[2]["nap (app.py)"][2], "times add up"
        assert all(0 <= table["nap (app.py)"][0] <= 100 for table in tables), "percentages do not"
        top.stdout.close()
        assert top.wait(PATIENCE) == 0


def test_suspended_tasks_count_without_idle():
    program = """import asyncio
async def fetch(): await asyncio.sleep(1000)
async def main(): await asyncio.gather(*(asyncio.create_task(fetch(), name="fetcher") for _ in range(3)))
asyncio.run(main())"""
    with in_terminal(*TOP, "--async", "--", sys.executable, "-c", program) as top:
        top.expect(TITLES)
        top.press("/fetch", ENTER)
        top.until(lambda: 250 < rows(top.text).get("fetch (<string>)", [0] * 4)[1] < 350)
        top.expect("task fetcher", "Threads: 1")


def test_a_stalled_reader_does_not_keep_signals_out():
    with chain("f" * 900, "g" * 900, "h" * 900, "i" * 900, "j" * 900) as target:
        reader, writer = os.pipe()
        fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)
        with open(reader), open(writer, "w"), started(*TOP, "-p", target.pid, stdout=writer) as top:
            wait_until(lambda: not select.select([], [writer], [], 0)[1])
            top.terminate()
            assert top.wait(PATIENCE) == 0


def test_a_full_disk_is_an_error(target):
    with open("/dev/full", "w") as full, started(*TOP, "-p", target.pid, stdout=full, stderr=subprocess.PIPE) as top:
        assert top.wait(PATIENCE) == 1
        assert "cannot write the table" in top.stderr.read()


@pytest.mark.parametrize("arguments", [(), ("--delay", "0", "-p", "1"), ("--delay", "soon", "-p", "1")])
def test_wrong_usage(arguments):
    result = run("top", *arguments)
    assert result.returncode == 2
    assert "pyprof top --help" in result.stderr
