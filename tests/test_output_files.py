"""Writing an output destroys no other file, and what pyprof says that it wrote is there."""

import contextlib
import datetime
import itertools
import os
import re
import shutil
import subprocess

import pytest

from agents import COMMANDS, OBEDIENT, ask, measuring
from confinement import NOBODY, after_mounting, needs_root, public_folder
from harness import (
    PATIENCE,
    PYPROF,
    ROOT,
    SYSTEM_PYTHON,
    WAIT,
    parse_raw,
    ready,
    recording,
    report,
    run,
    run_command,
    samples_taken,
    started,
    wait_until,
)

STORED = ROOT / "tests" / "released" / "version-1.pyprof"
TRACE = ROOT / "tests" / "released" / "version-1.memtrace"
BRIEF = "--", SYSTEM_PYTHON, "-Sc", "print('ran')"
MOST_SPILLS = 4


@pytest.fixture
def spill(tmp_path_factory, monkeypatch):
    """pyprof's $TMPDIR."""
    folder = tmp_path_factory.mktemp("spill")
    monkeypatch.setenv("TMPDIR", str(folder))
    return folder


def samples_in(path):
    return parse_raw(run("report", "-f", "raw", path).stdout).total()


def written(stderr):
    return re.findall(r"^pyprof: wrote (\S+)", stderr, re.MULTILINE)


def stop(pyprof):
    pyprof.terminate()
    return pyprof.stderr.read(), pyprof.wait(PATIENCE)


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        *((f"{command} -o job -- python3 job", "command line") for command in ("record", "calls", "heap", "count")),
        ("memtrace -o link -- python3 ./job", "command line"),
        ("record -o module.py -- python3 -m module", "Python source"),
        ("report job -o link", "being read"),
        ("report - -o job", "being read"),
        ("merge module.py job -o job", "being read"),
        ("diff job module.py -o job", "being read"),
        ("memtrace --read job -o link", "being read"),
    ],
)
def test_an_input_is_not_written_over(arguments, reason, tmp_path):
    for name in "job", "module.py":
        (tmp_path / name).write_text("print('ran')")
    (tmp_path / "link").symlink_to("job")
    with (tmp_path / "job").open() as job:
        result = run(*arguments.split(), cwd=tmp_path, stdin=job)
    assert (result.returncode, result.stdout) == (1, "")
    assert re.search(f"will not write over .*{reason}; choose another", result.stderr)
    assert {path.read_text() for path in tmp_path.iterdir()} == {"print('ran')"}


def test_the_script_of_a_running_process_is_not_written_over(tmp_path):
    (tmp_path / "job").write_text("print(flush=True)\ninput()")
    with ready(SYSTEM_PYTHON, "job", cwd=tmp_path) as target:
        assert "will not write over" in run("record", "-p", target.pid, "-d", 0.1, "-o", tmp_path / "job").stderr


def test_an_input_whose_name_a_placeholder_gives_is_not_written_over(tmp_path):
    (name,) = written(run("report", STORED, "-o", "%p.pyprof", cwd=tmp_path).stderr)
    before = (tmp_path / name).read_bytes()
    again = run("report", name, "--no-source", "-o", "%p.pyprof", cwd=tmp_path)
    assert written(again.stderr) == [name.replace(".", "-2.")]
    assert (tmp_path / name).read_bytes() == before


@pytest.mark.parametrize(
    ("command", "extension"),
    [("record", "svg"), ("record -f pyprof", "pyprof"), ("memtrace --whole-process", "memtrace")],
)
def test_a_default_name_replaces_no_file(command, extension, tmp_path):
    (tmp_path / "50%p").symlink_to(shutil.which("true"))
    now = datetime.datetime.now(datetime.timezone.utc).replace(microsecond=0)
    moments = (now + datetime.timedelta(seconds=second) for second in range(-1, PATIENCE))
    taken = [tmp_path / f"50%p-{moment.isoformat()}.{extension}" for moment in moments]
    for path in taken:
        path.touch()
    result = run(*command.split(), "--", "./50%p", cwd=tmp_path, env=os.environ | {"TZ": "UTC"})
    (name,) = written(result.stderr)
    assert re.fullmatch(rf"50%p-.*\+00:00-2\.{extension}", name)
    assert (tmp_path / name).stat().st_size
    assert not any(path.stat().st_size for path in taken)


def test_a_percent_sign_that_is_no_placeholder_stays(tmp_path):
    names = ["50%time.txt", "a%20b%s%n.txt", "100%"]
    assert written(run("report", STORED, *(f"-o{name}" for name in names), cwd=tmp_path).stderr) == names
    assert sorted(os.listdir(tmp_path)) == sorted(names)


def test_two_runs_do_not_share_a_recording(spinner, tmp_path):
    path = tmp_path / "run.pyprof"
    path.write_text("old")
    with recording("-p", spinner.pid, "-r", 500, "-o", path) as first:
        second = run("record", "-o", path, *BRIEF)
        third = run("merge", STORED, "-o", path)
        summary, status = stop(first)
    assert "another run has taken" in second.stderr
    assert written(summary + second.stderr + third.stderr) == [
        str(tmp_path / name) for name in ("run.pyprof", "run-2.pyprof", "run-3.pyprof")
    ]
    whole = report(path)
    assert (status, whole.total, "warning" in whole.stderr) == (0, samples_taken(summary), False)


def test_the_run_that_ends_last_does_not_replace_the_others(tmp_path):
    path = tmp_path / "run.pyprof"
    waits = "--", SYSTEM_PYTHON, "-Sc", "print(flush=True); input()"
    with ready(PYPROF, "calls", "-o", path, *waits, stderr=subprocess.PIPE) as slow:
        # The file system's clock has coarse steps.
        first_time = run("merge", STORED, "-o", path) and path.stat().st_ctime_ns
        wait_until(lambda: path.touch() or path.stat().st_ctime_ns > first_time)
        assert written(slow.communicate("\n", timeout=PATIENCE)[1]) == [str(tmp_path / "run-2.pyprof")]
    assert report(path).stacks == report(STORED).stacks


@pytest.mark.parametrize("fate", ["removed", "renamed"])
def test_a_recording_outlives_its_folder(fate, spinner, tmp_path, spill):
    (folder := tmp_path / "before").mkdir()
    with recording("-p", spinner.pid, "-r", 500, "-o", folder / "run.pyprof") as pyprof:
        wait_until(lambda: samples_in(folder / "run.pyprof"))
        shutil.rmtree(folder) if fate == "removed" else folder.rename(tmp_path / "after")
        summary, status = stop(pyprof)
    (path,) = written(summary)
    assert (status, os.path.dirname(path)) == ((1, str(spill)) if fate == "removed" else (0, str(tmp_path / "after")))
    assert report(path, "--to", PATIENCE).total == samples_taken(summary)


@pytest.mark.unsanitized
def test_a_memory_trace_outlives_its_folder(tmp_path, spill):
    (folder := tmp_path / "gone").mkdir()
    command = "--whole-process", "--", "sh", "-c", "echo; read line"
    with ready(PYPROF, "memtrace", "-o", folder / "trace", *command, stderr=subprocess.PIPE) as pyprof:
        shutil.rmtree(folder)
        (path,) = written(pyprof.communicate("\n", timeout=PATIENCE)[1])
    reading = run("memtrace", "--read", path, "-f", "summary")
    assert (pyprof.returncode, os.path.dirname(path), reading.returncode, reading.stderr) == (1, str(spill), 0, "")


@pytest.mark.unsanitized  # they need descriptors of their own
def test_what_was_sampled_is_written_however_few_descriptors_are_left(tmp_path):
    sampled = 0
    for limit in range(11, 18):
        names = [f"{limit}.pyprof", f"{limit}.svg"]
        command = PYPROF, "record", "--engine", "ptrace", "-r", 1000, *(f"-o{name}" for name in names)
        work = SYSTEM_PYTHON, "-Sc", "import _ssl, _decimal, _sqlite3; sum(range(2 * 10 ** 6))"
        result = run_command("prlimit", f"--nofile={limit}", *command, "--", *work, cwd=tmp_path)
        if "sampling process" in result.stderr:
            sampled += 1
            assert written(result.stderr) == names, result.stderr
            assert samples_in(tmp_path / names[0]) == samples_taken(result.stderr)
    assert sampled


def test_a_long_run_to_another_format_leaves_a_recording_only_if_it_is_killed(tmp_path, spill):
    options = "--nonblocking", "--idle"
    with (
        ready(SYSTEM_PYTHON, "-Sc", WAIT) as target,
        recording("-p", target.pid, *options, "-o", tmp_path / "killed.svg"),
        recording("-p", target.pid, *options, "-f", "text", "-o", "-") as printing,
        recording("-p", target.pid, *options, "-o", tmp_path / "ended.html") as ending,
    ):
        journals = [tmp_path / "killed.svg.partial.pyprof", spill / f"pyprof-{printing.pid}.partial.pyprof"]
        wait_until(lambda: all(path.exists() for path in [*journals, tmp_path / "ended.html.partial.pyprof"]))
        wait_until(lambda: all(map(samples_in, journals)))
        assert stop(ending)[1] == 0
    assert sorted(os.listdir(tmp_path)) == ["ended.html", "killed.svg.partial.pyprof"]
    for path in journals:
        left = report(path, "--to", 1)
        assert (left.within("<module>").total > 0, "cut short" in left.stderr) == (True, True)


def test_a_long_run_of_calls_or_heap_leaves_a_recording_only_if_it_is_killed(tmp_path):
    with contextlib.ExitStack() as stack:
        runs = {}
        for command, fate in itertools.product(COMMANDS, ["killed", "ended"]):
            output = tmp_path / f"{command}-{fate}.txt"
            pyprof = stack.enter_context(measuring(command, "-o", output, "--", SYSTEM_PYTHON, OBEDIENT))
            pyprof.stdout.readline()
            ask(pyprof, "len(marked())")
            runs[output] = pyprof
        for output, pyprof in runs.items():
            partial = f"{output}.partial.pyprof"
            wait_until(lambda partial=partial: os.path.exists(partial))
            wait_until(lambda partial=partial: "marked" in run("report", "-f", "raw", partial).stdout)
            if "killed" in output.name:
                pyprof.kill()
                assert "cut short" in report(partial).stderr
            else:
                ask(pyprof, "len(marked())")
                pyprof.communicate(timeout=PATIENCE)
    assert {path.name for path in tmp_path.iterdir()} == {
        f"{command}-{ending}" for command in COMMANDS for ending in ["ended.txt", "killed.txt.partial.pyprof"]
    }
    assert re.search(r";marked \(.*\) 2$", (tmp_path / "calls-ended.txt").read_text(), re.MULTILINE)


@needs_root
@pytest.mark.parametrize("name", ["run.pyprof", "run.svg"])
def test_a_full_disk_under_rotation(name, spinner, tmp_path, spill):
    small_disk = after_mounting(f"mount -t tmpfs -o size=256k none {tmp_path}")
    arguments = "record", "-p", spinner.pid, "-r", 500, "--rotate", 0.1, "-o", tmp_path / name
    with started(*small_disk, PYPROF, *arguments, stderr=subprocess.PIPE) as pyprof:
        assert "sampling process" in pyprof.stderr.readline()
        with open(f"/proc/{pyprof.pid}/root{tmp_path}/filler", "wb", buffering=0) as filler:
            disk = os.open(os.path.dirname(filler.name), os.O_RDONLY)
            losses = 0
            while losses < 2:
                with pytest.raises(OSError, match="No space left"):
                    while True:
                        filler.write(bytes(4096))
                losses += "is lost" in (pyprof.stderr.readline() or pytest.fail("pyprof ended"))
        assert stop(pyprof)[1] == 1
    sizes = {name: os.stat(name, dir_fd=disk).st_size for name in os.listdir(disk)}
    os.close(disk)
    assert all(sizes.values()), sizes
    assert len(os.listdir(spill)) in (MOST_SPILLS, MOST_SPILLS + 1)  # the last period may always go there


@pytest.mark.parametrize(
    "arguments",
    [
        ("record", "-f", "text", *BRIEF),
        ("record", "-f", "pyprof", "-o", "-", *BRIEF),
        ("calls", *BRIEF),
        ("report", STORED),
        ("diff", STORED, STORED),
        ("memtrace", "--read", TRACE),
    ],
    ids=lambda arguments: arguments[0],
)
def test_a_closed_stdout_is_named(arguments):
    result = run(*arguments, preexec_fn=lambda: os.close(1))
    assert result.returncode == 1
    assert re.fullmatch(r"pyprof: error: cannot write .*: it is closed.*\n", result.stderr)


@needs_root
@pytest.mark.parametrize("output", ["file", "folder/precious", "own"])
@pytest.mark.parametrize(
    "arguments",
    [("report", STORED), ("record", "-f", "pyprof", *BRIEF), ("memtrace", *BRIEF), ("memtrace", "--read", TRACE)],
    ids=["report", "record", "memtrace", "memtrace --read"],
)
def test_root_follows_no_link_of_another_user(arguments, output, tmp_path):
    (tmp_path / "precious").write_text("old")
    for name, target in ("file", "precious"), ("folder", "."):
        (tmp_path / name).symlink_to(target)
        os.lchown(tmp_path / name, 65534, 65534)
    (tmp_path / "own").symlink_to(tmp_path / "file")
    result = run(arguments[0], "-o", output, *arguments[1:], cwd=tmp_path)
    assert (result.returncode, result.stdout, (tmp_path / "precious").read_text()) == (1, "", "old")
    assert "is a symbolic link of another user (uid 65534)" in result.stderr


@needs_root
def test_root_follows_no_link_that_appears_during_the_run(spinner, tmp_path, spill):
    (tmp_path / "precious").write_text("old")
    with recording("-p", spinner.pid, "-o", tmp_path / "out.svg") as pyprof:
        (tmp_path / "out.svg").symlink_to("precious")
        os.lchown(tmp_path / "out.svg", 65534, 65534)
        summary, status = stop(pyprof)
    assert (status, (tmp_path / "precious").read_text()) == (1, "old")
    assert written(summary) == [str(spill / f"pyprof-{pyprof.pid}.svg")]


@needs_root
def test_other_users_follow_links_as_the_kernel_does():
    with public_folder() as folder:
        shutil.copy(STORED, folder / "in.pyprof")
        (folder / "roots").symlink_to(".")
        (folder / "planted").symlink_to("out.txt")
        os.lchown(folder / "planted", 1, 1)
        for output, status in ("planted", 1), ("roots/out.txt", 0):
            result = run_command(*NOBODY, "./pyprof", "report", "in.pyprof", "-o", output, cwd=folder)
            assert (result.returncode, (folder / "out.txt").exists()) == (status, not status)
