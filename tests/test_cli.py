"""Options, outputs and messages."""

import json
import os
import re
import resource
import shutil
import signal
import socket
import subprocess
import sys

import pytest

from harness import PATIENCE, PYPROF, WAIT, parse_raw, ready, record, recording, run, started, wait_until

WORK = ("--", sys.executable, "-c", "print('ran'); sum(range(10 ** 7))")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "Usage"),
        (("frobnicate",), "not a command"),
        (("record",), "say what to profile"),
        (("record", "--frobnicate"), "--frobnicate"),
        (("record", "python", "-u", "x.py"), "-u; if it is the command's, put -- before the command"),
        (("record", "-p"), "-p needs a value"),
        (("record", "-o", *WORK), "-o needs a file's name, not '--'"),
        (("calls", "-o", "--builtins", *WORK), "-o needs a file's name"),
        (("count", "--only", *WORK), "--only needs a value"),
        (("record", "-p", "python"), "one process id"),
        (("record", "-r", "0", *WORK), "from 1 to"),
        (("record", "-d", "10 years", *WORK), "as in 250ms"),
        (("record", "-d", "0s", *WORK), "positive"),
        (("record", "-d", "1e9h", *WORK), "number of seconds"),
        (("record", "-d", "nan", *WORK), "number of seconds"),
        (("record", "-f", "png", *WORK), "no format 'png'"),
        (("record", "--by", "colour", *WORK), "function, line or tree"),
        (("record", "--engine", "steam", *WORK), "no engine 'steam'"),
        (("record", "--weight", "leaked", *WORK), "no weight 'leaked'"),
        (("record", "-F", "--nolineno", *WORK), "either"),
        (("record", "--engine", "ptrace", "--nonblocking", *WORK), "stops the target"),
    ],
)
def test_wrong_usage(arguments, message, tmp_path):
    result = run(*arguments, cwd=tmp_path)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr


def test_py_spys_spellings(spinner, tmp_path):
    result = run(
        "r", f"--pid={spinner.pid:#x}", "-r=500", "-d", 0.2, "-f", "RAW", "--native", "--hideprogress", cwd=tmp_path
    )
    assert (result.returncode, result.stdout) == (0, "")
    (written,) = tmp_path.iterdir()
    assert re.fullmatch(rf"{spinner.pid}-\d{{4}}-\d\d-\d\dT\d\d:\d\d:\d\d[+-]\d\d:\d\d\.txt", written.name)
    assert parse_raw(written.read_text())


def test_several_outputs_with_placeholders(spinner, tmp_path):
    outputs = ["-o", "%p-%h-%r-100%%.SVG", "-o", "b.json", "-o", "c.txt"]
    result = run(
        "record", "-p", spinner.pid, "-d", 0.2, "-r", 1000, *outputs, cwd=tmp_path, env=os.environ | {"PMI_RANK": "3"}
    )
    assert result.returncode == 0
    assert "<svg" in (tmp_path / f"{spinner.pid}-{socket.gethostname()}-3-100%.SVG").read_text()
    assert json.loads((tmp_path / "b.json").read_text())["profiles"]
    assert len(list(tmp_path.iterdir())) == 3


def test_the_summary_agrees_with_the_output(engine, spinner):
    result = run("record", "-p", spinner.pid, "-d", 0.3, "-r", 1000, "--engine", engine, "-f", "raw", "-o", "-")
    assert f"engine {engine}: {parse_raw(result.stdout).total()} samples in" in result.stderr
    stacks = parse_raw(result.stdout)
    spun = sum(count for stack, count in stacks.items() if stack != ("[unsampled]",))
    assert f"{100 * spun / stacks.total():.1f}%  spin (<string>)" in result.stderr
    assert int(re.search(r"explain (\d+)% of the target's", result.stderr)[1]) > 60


@pytest.mark.parametrize("path", ["missing/out.svg", ".", "", "/proc/version/x"])
def test_an_unwritable_output_is_refused_before_the_command_runs(tmp_path, path):
    result = run("record", "-o", path, *WORK, cwd=tmp_path)
    assert (result.returncode, result.stdout) == (1, "")
    assert "cannot write" in result.stderr


def test_a_failed_write_leaves_the_old_file(spinner, tmp_path):
    (tmp_path / "out.svg").write_text("old")
    limited = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)), "cwd": tmp_path}
    result = run("record", "-p", spinner.pid, "-d", 0.1, "-o", "out.svg", env=os.environ | {"TMPDIR": "."}, **limited)
    assert (result.returncode, "File too large" in result.stderr) == (1, True)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out.svg": "old"}


def test_a_profile_whose_folder_vanished_is_saved_elsewhere(spinner, tmp_path):
    (tmp_path / "gone").mkdir()
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with recording("-p", spinner.pid, "-o", tmp_path / "gone/out.svg", env=environment) as pyprof:
        shutil.rmtree(tmp_path / "gone")
        pyprof.terminate()
        saved = re.search(r"wrote (\S+) instead", pyprof.communicate(timeout=PATIENCE)[1])[1]
    assert pyprof.returncode == 1
    assert (tmp_path / saved).read_text().rstrip().endswith("</svg>")


def test_a_link_is_written_through_and_a_killed_run_leaves_the_old_file(spinner, tmp_path):
    (tmp_path / "real.txt").write_text("old")
    (tmp_path / "link.txt").symlink_to("real.txt")
    with recording("-p", spinner.pid, "-o", tmp_path / "link.txt"):
        pass
    left = [path for path in tmp_path.iterdir() if not path.name.endswith(".partial.pyprof")]
    assert {path.name: path.read_text() for path in left} == {"real.txt": "old", "link.txt": "old"}
    assert run("record", "-p", spinner.pid, "-d", 0.2, "-r", 1000, "-o", tmp_path / "link.txt").returncode == 0
    assert (tmp_path / "link.txt").is_symlink()
    assert "spin" in (tmp_path / "real.txt").read_text()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=lambda number: number.name)
def test_a_signal_ends_an_attached_recording_well(spinner, tmp_path, number):
    with recording("-p", spinner.pid, "-r", 2000, "-o", tmp_path / "out.svg") as pyprof:
        pyprof.send_signal(number)
        assert pyprof.wait(PATIENCE) == 0
    assert (tmp_path / "out.svg").read_text().rstrip().endswith("</svg>")
    assert spinner.poll() is None


def test_processes_that_cannot_be_profiled(tmp_path):
    with started("sleep", 1000) as other:
        result = run("record", "-p", other.pid, cwd=tmp_path)
    assert result.returncode == 1
    assert re.search(r"\(sleep\).* CPython", result.stderr)
    assert f"there is no process {other.pid}" in run("record", "-p", other.pid, cwd=tmp_path).stderr
    assert not list(tmp_path.iterdir())


def test_an_idle_target_gets_a_hint():
    with ready(sys.executable, "-c", WAIT) as target:
        assert "--idle shows where it waits" in record("-p", target.pid, "-d", 0.3).stderr


def test_a_descriptors_file_is_added_to_and_not_replaced(spinner, tmp_path):
    (tmp_path / "log").write_text("earlier\n")
    with (tmp_path / "log").open("a") as log:
        command = [
            PYPROF,
            "record",
            "-p",
            str(spinner.pid),
            "-d",
            "0.2",
            "-r",
            "1000",
            "-f",
            "raw",
            "-o",
            "/dev/stderr",
        ]
        subprocess.run(command, stderr=log, timeout=PATIENCE, check=True)
    assert re.match(r"earlier\n.*\n<module> ", (tmp_path / "log").read_text(), re.DOTALL)


def test_waiting_for_a_pipes_reader_can_be_given_up(spinner, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with recording("-p", spinner.pid, "-d", 0.1, "-o", tmp_path / "pipe") as pyprof:
        wait_until(lambda: pyprof.terminate() or pyprof.poll() is not None)
    assert pyprof.returncode == -signal.SIGTERM
