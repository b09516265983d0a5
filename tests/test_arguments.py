"""No output holds the target's arguments, which can be secrets, unless --arguments asks for them."""

import gzip

import pytest
import zstandard

from harness import ROOT, SYSTEM_PYTHON, ready, report, run

SECRET = "redis://:SEKRET@localhost"
SCRIPT = """
import os, subprocess, sys, time
def burn():
    while time.process_time() < 0.1: pass
burn()
if "--broker" in sys.argv: subprocess.run([sys.executable, "-Sc", open(__file__).read() + "#" + sys.argv[-1]])
"""
EXTENSIONS = "svg", "html", "pyprof", "json", "txt", "csv", "callgrind", "pb.gz", "pstats"


def contents(path):
    """Unpacked, so that it can be searched."""
    data = path.read_bytes()
    if path.suffix == ".pyprof":
        return zstandard.ZstdDecompressor().decompressobj().decompress(data[12:])
    return gzip.decompress(data) if path.suffix == ".gz" else data


def labels_of_processes(recorded):
    return {label.partition(":")[2] for stack in recorded.stacks for label in stack if label.startswith("process ")}


def test_no_format_holds_those_of_a_launcher_a_script_or_a_child(tmp_path):
    (tmp_path / "my app.py").write_text(SCRIPT)
    outputs = [word for extension in EXTENSIONS for word in ("-o", f"out.{extension}")]
    command = "env", "KEY=SEKRET", SYSTEM_PYTHON, "-S", "my app.py", "--broker", SECRET
    result = run("record", "-s", "-r", 500, *outputs, "--", *command, cwd=tmp_path)
    assert (result.returncode, "SEKRET" in result.stderr) == (0, False)
    assert [path.name for path in tmp_path.glob("out.*") if b"SEKRET" in contents(path)] == []
    stored = tmp_path / "out.pyprof"
    assert run("report", stored).stdout.splitlines()[0].endswith(f" -- env ... {SYSTEM_PYTHON} -S my app.py")
    shown = labels_of_processes(report("-s", stored).within("burn"))
    assert shown == {f'"{SYSTEM_PYTHON} -S my app.py"', f'"{SYSTEM_PYTHON} -Sc"'}


@pytest.mark.parametrize("command", ["record", "calls", "heap", pytest.param("count", marks=pytest.mark.unsanitized)])
def test_they_are_kept_on_request_and_report_strips_them(command, tmp_path):
    (tmp_path / "app.py").write_text(SCRIPT if command == "record" else "kept = bytearray(10 ** 6)")
    target = ("true", SECRET) if command == "count" else (SYSTEM_PYTHON, "-S", "app.py", SECRET)
    needed = ["--whole-process"] if command == "count" else []
    for name, options in ("plain", ()), ("whole", ("--arguments",)):
        assert run(command, *needed, *options, "-o", f"{name}.pyprof", "--", *target, cwd=tmp_path).returncode == 0
    whole = tmp_path / "whole.pyprof"
    assert b"SEKRET" not in contents(tmp_path / "plain.pyprof")
    assert any(label.endswith(f' {SECRET}"') for label in labels_of_processes(report("-s", "--arguments", whole)))
    assert run("report", "--arguments", whole).stdout.splitlines()[0].endswith(SECRET)
    assert run("report", whole, "-o", tmp_path / "clean.pyprof").returncode == 0
    assert b"SEKRET" not in contents(tmp_path / "clean.pyprof")
    assert report("--process", "*SEKRET*", whole).total == report(tmp_path / "clean.pyprof").total


def test_report_strips_a_file_of_the_first_release(tmp_path):
    old = ROOT / "tests" / "released" / "version-1.pyprof"
    assert run("report", old, "-o", tmp_path / "clean.pyprof").returncode == 0
    assert b"exec(compile" in contents(old)
    assert b"exec(compile" not in contents(tmp_path / "clean.pyprof")


@pytest.mark.parametrize("command", ["dump", "doctor"])
def test_a_look_at_a_process(command, tmp_path):
    (tmp_path / "app.py").write_text("print(flush=True)\ninput()")
    with ready(SYSTEM_PYTHON, "-S", "app.py", SECRET, cwd=tmp_path) as target:
        plain, whole = run(command, "-p", target.pid), run(command, "-p", target.pid, "--arguments")
    assert f": {SYSTEM_PYTHON} -S app.py\n" in plain.stdout
    assert "SEKRET" not in plain.stdout + plain.stderr
    assert f"app.py {SECRET}" in whole.stdout


def test_top(tmp_path):
    (tmp_path / "app.py").write_text(SCRIPT)
    for options in (), ("--arguments",):
        shown = run("top", *options, "-r", 500, "--", SYSTEM_PYTHON, "-S", "app.py", SECRET, cwd=tmp_path).stdout
        assert f"from '{SYSTEM_PYTHON} -S app.py{f' {SECRET}' if options else ''}'" in shown


@pytest.mark.unsanitized
def test_a_memory_trace(tmp_path):
    def summary(*options):
        return run("memtrace", "--read", tmp_path / "trace", "-f", "summary", *options).stdout

    command = "-o", tmp_path / "trace", "--whole-process", "--", "true", SECRET
    assert "SEKRET" not in run("memtrace", *command).stderr + summary("--arguments")
    assert "SEKRET" in run("memtrace", "--arguments", *command).stderr
    assert "`true`" in summary()
    assert f"`true {SECRET}`" in summary("--arguments")
