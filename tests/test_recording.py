"""The .pyprof file of a real run: whole, cut short, rotated, and from each release."""

import json
import os
import resource
import signal
import sys

import pytest

from harness import (
    PATIENCE,
    ROOT,
    Recording,
    parse_raw,
    record,
    recording,
    report,
    run,
    samples_taken,
    wait_until,
)


def samples_in(path):
    return parse_raw(run("report", "-f", "raw", path).stdout).total()


def test_a_recording_gives_what_the_run_itself_gave(engine, tmp_path):
    script = tmp_path / "job.py"
    script.write_text(
        "import os, threading, time\n"
        "def burn(end=0.15):\n"
        "    while time.thread_time() < end: sum(range(500))  # a telling comment\n"
        "child = os.fork()\n"
        "threading.Thread(target=burn, name='worker;1').start()\n"
        "burn(0.1)\n"
        "child and os.wait()\n"
    )
    shown = "-s", "-t", "--weight", "wall", "--full-filenames"
    outputs = "-o", tmp_path / "run.pyprof", "-o", tmp_path / "direct.json"
    direct = record("--engine", engine, "-r", 500, "--idle", *shown, *outputs, "--", sys.executable, script)
    script.unlink()
    whole = report(tmp_path / "run.pyprof", *shown)
    stored = Recording.parse(whole.raw())
    assert (stored.stacks, stored.unsampled) == (direct.stacks, direct.unsampled)
    timelines = run("report", tmp_path / "run.pyprof", *shown, "-f", "speedscope").stdout
    assert json.loads(timelines)["profiles"] == json.loads((tmp_path / "direct.json").read_text())["profiles"]
    assert "# a telling comment" in run("report", tmp_path / "run.pyprof", "--by", "line").stdout

    assert run("merge", tmp_path / "run.pyprof", "--no-source", "-o", tmp_path / "bare.pyprof").returncode == 0
    assert report(tmp_path / "bare.pyprof", *shown).stacks == whole.stacks
    assert "telling" not in run("report", tmp_path / "bare.pyprof", "--by", "line").stdout


def test_what_was_written_opens_after_a_kill(spinner, tmp_path):
    path = tmp_path / "run.pyprof"
    with recording("-p", spinner.pid, "-r", 500, "-o", path):
        wait_until(lambda: samples_in(path) > 50)
    left = report(path)
    assert left.within("spin").total > 50
    assert "cut short" in left.stderr
    assert "cut short" in run("report", path).stdout


def test_a_file_warns_of_inexact_samples_before_the_recording_ends(spinner, tmp_path):
    path = tmp_path / "run.pyprof"
    with recording("-p", spinner.pid, "--engine", "read", "-o", path):
        wait_until(lambda: samples_in(path))
    assert "without stopping the threads" in run("report", path).stdout


def test_a_full_disk_leaves_a_file_that_opens(spinner, tmp_path):
    path = tmp_path / "run.pyprof"
    with recording("-p", spinner.pid, "-r", 500, "-o", path, env=os.environ | {"TMPDIR": str(tmp_path)}) as pyprof:
        wait_until(lambda: samples_in(path))
        limit = path.stat().st_size + 10  # inside the next block
        resource.prlimit(pyprof.pid, resource.RLIMIT_FSIZE, (limit, limit))
        assert "File too large; what it holds so far still opens" in pyprof.stderr.readline()
        pyprof.terminate()
        assert pyprof.wait(PATIENCE) == 1
    assert report(path).within("spin").total > 0


def test_an_old_recording_stays_if_nothing_can_be_sampled(tmp_path):
    (tmp_path / "run.pyprof").write_text("old")
    assert run("record", "-p", 2**22 + 1, "-o", tmp_path / "run.pyprof").returncode == 1
    assert (tmp_path / "run.pyprof").read_text() == "old"


def test_rotation_loses_no_sample(spinner, tmp_path):
    outputs = "-o", tmp_path / "run.pyprof", "-o", tmp_path / "run.txt"
    with recording("-p", spinner.pid, "-r", 500, "--rotate", 0.1, *outputs) as pyprof:
        wait_until((tmp_path / "run.4.txt").exists)
        pyprof.terminate()
        taken = samples_taken(pyprof.communicate(timeout=PATIENCE)[1])
    parts = list(tmp_path.glob("*.pyprof"))
    assert [samples_in(part) for part in parts] == [
        parse_raw(part.with_suffix(".txt").read_text()).total() for part in parts
    ]
    whole = report(*parts)
    assert (whole.total, "warning" in whole.stderr) == (taken, False)
    threads = json.loads(run("report", *parts, "-f", "speedscope").stdout)["profiles"]
    assert len([thread for thread in threads if "unsampled" not in thread["name"]]) == 1


@pytest.mark.parametrize(
    ("handles", "output", "files"), [(False, "a.svg", 2), (True, "a.svg", 1), (True, "a.pyprof", 2)]
)
def test_sigusr1_rotates_and_reaches_only_a_command_that_handles_it(tmp_path, handles, output, files):
    handler = "signal.signal(signal.SIGUSR1, lambda *_: print('got it', flush=True))" if handles else ""
    code = f"import signal\n{handler}\nprint(flush=True)\ninput()"
    with recording("-o", tmp_path / output, "--", sys.executable, "-c", code) as pyprof:
        pyprof.stdout.readline()
        pyprof.send_signal(signal.SIGUSR1)
        assert not handles or pyprof.stdout.readline() == "got it\n"
        assert files == 1 or "wrote" in pyprof.stderr.readline()
        pyprof.communicate("\n", timeout=PATIENCE)
    assert (pyprof.returncode, len(list(tmp_path.iterdir()))) == (0, files)


@pytest.mark.parametrize("path", sorted((ROOT / "tests" / "released").glob("*.pyprof")), ids=lambda path: path.name)
def test_files_of_released_versions_open_whole(path):
    shown = report(path, "--arguments", "-s", "-t", "--weight", "wall")
    assert shown.stacks == parse_raw(path.with_suffix(".txt").read_text())
    assert "warning" not in shown.stderr
    assert 0 < report(path, "--from", 0.1).total < report(path).total
    assert "total += number" in run("report", path, "--by", "line").stdout
