"""A launched command keeps its streams, terminal, signals and exit status."""

import os
import pty
import re
import select
import signal
import subprocess
import sys

import pytest

from harness import (
    PATIENCE,
    PYPROF,
    SYSTEM_PYTHON,
    parse_raw,
    ready,
    record,
    recording,
    run,
    run_command,
    started,
    thread_states,
    wait_until,
)

SPINS = "print('ready', flush=True)\nwhile True: pass"
COUNTS = """
import os, select, signal, sys
reader, writer = os.pipe()
os.set_blocking(writer, False)
signal.set_wakeup_fd(writer)
for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP: signal.signal(number, lambda *_: None)
print("ready", flush=True)
while not select.select([reader], [], [], 0)[0]: pass
import time; time.sleep(0.4)
sys.exit(40 + len(os.read(reader, 100)))
"""


@pytest.fixture
def output(tmp_path):
    return tmp_path / "out.txt"


@pytest.mark.parametrize(
    ("script", "status"), [("pass", 0), ("raise SystemExit(7)", 7), ("import os; os.kill(os.getpid(), 9)", 137)]
)
def test_the_exit_status_is_passed_on(engine, output, script, status):
    assert run("record", "--engine", engine, "-o", output, "--", sys.executable, "-c", script).returncode == status
    assert output.exists()


def test_commands_that_cannot_run(output):
    missing = run("record", "-o", output, "--", "no-such-command")
    assert (missing.returncode, "command not found" in missing.stderr) == (127, True)
    plain = run("record", "-o", output, "--", __file__)
    assert (plain.returncode, "python script.py" in plain.stderr) == (126, True)
    assert not output.exists()


def test_a_program_too_short_to_sample_is_no_error(output):
    result = run("record", "-r", 1, "-o", output, "--", "sh", "-c", "exit 3")
    assert result.returncode == 3
    assert "too short to sample" in result.stderr
    assert output.read_text() == ""


def test_streams_are_the_commands_own():
    recorded = record(
        "--", sys.executable, "-c", "import sys; print(input().upper()); sys.stderr.write('oops')", input="hi"
    )
    assert recorded.stdout == "HI\n"
    assert "oops" in recorded.stderr


def test_it_inherits_nothing_of_pyprofs(engine, output):
    def odd_start():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])

    probe = (
        "import os, re; print(sorted(os.environ.items()), os.listdir('/proc/self/fd'), os.getpgrp(), os.getsid(0),"
        "re.findall('Sig[BI].*', open('/proc/self/status').read()),"
        "*(open('/proc/self/' + name).read() for name in ('limits', 'timerslack_ns')))"
    )
    plain = subprocess.check_output([sys.executable, "-c", probe], preexec_fn=odd_start, text=True)
    assert record("--engine", engine, "--", sys.executable, "-c", probe, preexec_fn=odd_start).stdout == plain


@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["to pyprof", "to the group"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=lambda number: number.name)
def test_a_signal_reaches_the_command_once_and_leaves_complete_output(output, send, number):
    with recording("-r", 2000, "-o", output, "--", sys.executable, "-c", COUNTS) as pyprof:
        pyprof.stdout.readline()
        send(pyprof.pid, number)
        assert pyprof.wait(PATIENCE) == 41
    assert parse_raw(output.read_text())


def test_the_duration_ends_the_command(engine, output):
    result = run("record", "-d", 0.3, "-r", 1000, "--engine", engine, "-o", output, "--", sys.executable, "-Sc", SPINS)
    assert result.returncode == 0
    assert parse_raw(output.read_text())


def test_a_command_that_ignores_sigterm_is_killed_after_the_output_is_written(output):
    """The command inherits a blocked SIGTERM, so it survives the signal however slowly it starts."""
    script = f"import os, signal; signal.sigwait([15]); print(os.path.exists('{output}'), flush=True); signal.pause()"
    blocking = "env", "--block-signal=TERM"
    result = run_command(*blocking, PYPROF, "record", "-d", 0.2, "-o", output, "--", sys.executable, "-Sc", script)
    assert (result.returncode, result.stdout) == (0, "True\n")


def test_keep_running_waits_for_the_command(output):
    script = f"import os\nwhile not os.path.exists('{output}'): pass\nraise SystemExit(5)"
    assert run("record", "-d", 0.2, "--keep-running", "-o", output, "--", sys.executable, "-c", script).returncode == 5


def test_the_command_outlives_a_killed_pyprof(engine, output):
    script = "import select\nprint(flush=True)\nwhile not select.select([0], [], [], 0)[0]: pass\nprint('done')"
    with recording("-r", 5000, "--engine", engine, "-o", output, "--", sys.executable, "-c", script) as pyprof:
        pyprof.stdout.readline()
        pyprof.kill()
        assert pyprof.communicate(timeout=PATIENCE)[0] == "done\n"


def test_capture_shows_the_output_only_of_a_failure(output):
    for status in 0, 4:
        result = run(
            "record", "--capture", "-o", output, "--", sys.executable, "-c", f"print('said' * 2); exit({status})"
        )
        assert (result.returncode, result.stdout, "saidsaid" in result.stderr) == (status, "", bool(status))


def test_under_sudo_the_command_runs_as_the_caller(output):
    command = ["--", SYSTEM_PYTHON, "-c", "import os; print(os.getuid())"]
    recorded = record(*command, env=os.environ | {"SUDO_UID": "65534", "SUDO_GID": "65534"})
    assert int(recorded.stdout) == (65534 if os.geteuid() == 0 else os.getuid())


class Terminal:
    def __init__(self, fd):
        self.fd, self.text = fd, ""

    def type(self, text):
        os.write(self.fd, text.encode())

    def expect(self, text):
        """Returns what came before it."""
        while text not in self.text:
            assert select.select([self.fd], [], [], PATIENCE / 4)[0], self.text
            self.text += os.read(self.fd, 4096).decode(errors="replace")
        before, _, self.text = self.text.partition(text)
        return before


@pytest.fixture
def shell():
    ours, theirs = pty.openpty()
    command = ["setsid", "--ctty", "bash", "--norc", "--noediting", "+o", "history", "-i"]
    with started(*command, stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=False):
        os.close(theirs)
        yield Terminal(ours)
        os.close(ours)


def test_ctrl_z_fg_and_ctrl_c_in_a_terminal(engine, shell, output, tmp_path):
    # One write, as pyprof greets on the same terminal.
    (tmp_path / "job.py").write_text(
        "import os\nos.write(1, b'pid %d.\\n' % os.getpid())\nprint(input() * 2)\nwhile True: pass"
    )
    shell.type(f"{PYPROF} record -r 5000 --engine {engine} -o {output} -- {sys.executable} {tmp_path}/job.py\n")
    shell.expect("pid ")
    pid = int(shell.expect("."))
    shell.type("echo\n")
    shell.expect("echoecho")
    for _ in range(5):
        shell.type("\x1a")
        shell.expect("Stopped")
        wait_until(lambda: thread_states(pid) == {"T"})
        shell.type("fg\n")
        wait_until(lambda: thread_states(pid) == {"R"})
    shell.type("\x03")
    shell.expect("KeyboardInterrupt")
    shell.type("echo status $?\n")
    shell.expect("status 130")
    assert parse_raw(output.read_text())


def test_attaching_shows_a_progress_line_in_a_terminal(shell, output):
    with ready(sys.executable, "-Sc", SPINS) as target:
        shell.type(f"{PYPROF} record -p {target.pid} -o {output}; echo status $?\n")
        wait_until(lambda: not re.search(r"\D0$", shell.expect(" samples, ")))  # until the count is above 0
        shell.type("\x03")
        shell.expect("hottest functions")
        shell.expect("status 0")
        assert target.poll() is None
