"""cProfile's and pprof's files, and files that unpack to too much."""

import csv
import gzip
import itertools
import json
import marshal
import pstats
import resource
import struct
import zlib

import pytest
import zstandard

import recordings
from harness import names, report, run, run_command
from recordings import SECOND, Writer, varints

JOB = """
import json
def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)
def helper(n): return sum(i * i for i in range(n))
def first(): helper(1000); fib(8)
def second(): helper(3000); json.dumps([1])
first(); second()
"""


def functions(path):
    rows = csv.DictReader(run("report", path, "-f", "csv").stdout.splitlines())
    return {(row["file"] or "~", int(row["first_line"]), row["name"]): row for row in rows}


@pytest.mark.usually_on("2.7", "3.14")
@pytest.mark.parametrize("module", ["cProfile", "profile"])
def test_a_table_has_the_figures_of_pstats(python, module, tmp_path):
    (tmp_path / "job.py").write_text(JOB)
    command = f"import {module}; {module}.run('import job', 'job.prof')"
    assert run_command(python.path, "-c", command, cwd=tmp_path).returncode == 0
    load = (
        "import json, marshal; print(json.dumps([k + v[:4] for k, v in marshal.load(open('job.prof', 'rb')).items()]))"
    )
    expected = json.loads(run_command(python.path, "-c", load, cwd=tmp_path).stdout)
    assert run("merge", tmp_path / "job.prof", "-o", tmp_path / "job.pyprof").returncode == 0
    for path in tmp_path / "job.prof", tmp_path / "job.pyprof":
        rows = functions(path)
        for file, line, name, primitive_calls, calls, own, total in expected:
            row = rows[file or "~", line, name]
            if file == "profile":  # that module's own entries do not add up
                continue
            assert (int(row["calls"]), int(row["primitive_calls"])) == (calls, primitive_calls), name
            assert (int(row["self_wall"]), int(row["total_wall"])) == pytest.approx((own * 1e9, total * 1e9), abs=1000)


def save_graph(path, calls):
    """`calls` maps each function to its callers, and those to (calls, self seconds, total seconds)."""
    stats = {}
    for name, callers in calls.items():
        count, own, total = map(sum, zip(*callers.values(), strict=True))
        edges = {("a.py", 1, by): (n, n, *times) for by, (n, *times) in callers.items() if by}
        stats["a.py", 1, name] = count, count, own, total, edges
    path.write_bytes(marshal.dumps(stats))
    return path


def seconds(shown):
    return {" ".join(names(stack)): round(weight / SECOND, 6) for stack, weight in shown.stacks.items()}


def test_stacks_that_the_callers_settle_are_not_marked(tmp_path):
    calls = {"main": {"": (1, 1, 7)}, "a": {"main": (1, 2, 5)}, "leaf": {"main": (1, 1, 1), "a": (2, 3, 3)}}
    shown = report(save_graph(tmp_path / "in", calls))
    assert seconds(shown) == {"main": 1, "main a": 2, "main leaf": 1, "main a leaf": 3}
    assert "estimates" not in shown.stderr


def test_stacks_that_are_guesses_say_so(tmp_path):
    calls = {"a": {"": (1, 0, 2)}, "b": {"": (1, 0, 6)}, "shared": {"a": (1, 1, 2), "b": (1, 3, 6)}}
    path = save_graph(tmp_path / "in", calls | {"leaf": {"shared": (4, 4, 4)}})
    shown = report(path)
    expected = {"a shared": 1, "b shared": 3, "a shared leaf": 1, "b shared leaf": 3}
    assert seconds(shown) == {f"[inferred stacks] {stack}": time for stack, time in expected.items()}
    assert "need not have happened" in shown.stderr
    assert "Totals come from the stacks" in report(path, "--only", "a").stderr
    assert run("report", path, "-o", tmp_path / "out.pstats").returncode == 0
    assert pstats.Stats(str(tmp_path / "out.pstats")).stats["a.py", 1, "shared"][:4] == (2, 2, 4, 8)


def test_a_graph_with_countless_paths_keeps_its_sums(tmp_path):
    calls = {"0a": {"": (1, 1, 60)}, "0b": {"": (1, 1, 60)}}
    for level in range(1, 60):
        callers = {f"{level - 1}{side}": (1, 0.5, (60 - level) / 2) for side in "ab"}
        calls |= {f"{level}a": callers, f"{level}b": callers}
    path = save_graph(tmp_path / "in", calls)
    assert report(path).total == 120 * SECOND
    assert report(path, "--weight", "calls").total == 2 + 4 * 59


def test_pprof_survives_the_round_trip(tmp_path):
    writer = Writer(start=SECOND)
    for rank in range(2):
        thread = writer.thread(writer.process(10 + rank, rank=rank), 20 + rank, f"worker-{rank}")
        writer.sample(thread, ["main", ("kernel", "fast.c", 7)], 3 + rank, 5000)
    writer.item(recordings.NOTE, writer.string("A note."))
    first = writer.save(tmp_path / "first.pyprof")
    assert run("report", first, "-o", tmp_path / "second.pb.gz").returncode == 0
    (tmp_path / "third.pb").write_bytes(gzip.decompress((tmp_path / "second.pb.gz").read_bytes()))
    for options in (), ("-f", "raw", "-s", "-t"), ("-f", "csv"):
        expected = run("report", first, *options).stdout
        assert run("report", tmp_path / "second.pb.gz", *options).stdout == expected
        assert run("report", tmp_path / "third.pb", *options).stdout == expected


def message(*fields):
    """A protocol buffer of (number, value) pairs, where a value is a number or bytes."""
    return b"".join(
        varints(8 * number, value) if isinstance(value, int) else varints(8 * number + 2, len(value)) + value
        for number, value in fields
    )


def foreign_pprof(amount=7):
    strings = ["", "wall-time", "milliseconds", "joules", "inner", "outer", "/src/a.py", "thread name", "pool"]
    strings += ["/lib/libx.so", "seconds"]
    inlined = message((1, 50), (4, message((1, 8), (2, 3))), (4, message((1, 9), (2, 12))))
    label = message((1, 7), (2, 8))
    return message(
        (1, message((1, 3), (2, 10))),
        (1, message((1, 1), (2, 2))),
        (2, message((1, varints(60, 50)), (2, varints(1, amount)), (3, label))),
        (3, message((1, 1), (5, 9))),
        (4, inlined),
        (4, message((1, 60), (2, 1), (3, 0x1234))),
        (5, message((1, 8), (2, 4), (4, 6))),
        (5, message((1, 9), (3, 5), (4, 6))),
        *((6, string.encode()) for string in strings),
    )


def test_another_tools_pprof(tmp_path):
    (tmp_path / "in").write_bytes(gzip.compress(foreign_pprof()))
    shown = report(tmp_path / "in", "--thread", "pool")
    assert shown.stacks == {("outer (a.py:12)", "inner (a.py:3)", "0x1234 (libx.so)"): 7_000_000}
    assert "'joules' is left out" in shown.stderr
    (tmp_path / "in").write_bytes(foreign_pprof(2**64 - 1))
    assert "negative values" in run("report", tmp_path / "in").stderr


def recording_of(kind, bodies):
    """A well-formed recording with a block for each of these items."""
    packer, parts = zstandard.ZstdCompressor(1).compressobj(), [b"PYPROF\r\n\1\0\0\0"]
    writer = Writer()
    writer.sample(writer.thread(), ["f"], 1)
    for block in itertools.chain(writer.blocks, (varints(kind, len(body)) + body for body in bodies)):
        parts.append(packer.compress(struct.pack("<II", len(block), zlib.crc32(block)) + block))
    return b"".join(parts) + packer.flush()


BOMBS = {
    "stacks": lambda: recording_of(recordings.STACKS, [bytes(10**5)] * 600),
    "strings": lambda: recording_of(recordings.STRING, (b"%d" % n + b"x" * 65000 for n in range(500))),
    "unknown items": lambda: recording_of(99, [bytes(10**6)] * 60),
    "samples": lambda: recording_of(recordings.SAMPLES, [bytes(999_999)] * 600),
    "gzip": lambda: gzip.compress(b"main;work 1\n" * 10**5) * 900,
    "deep stack": lambda: gzip.compress(b"f;" * 10**6) * 5 + gzip.compress(b"f 1"),
    "pprof": lambda: gzip.compress(foreign_pprof()) + gzip.compress(b"\x12\0" * 10**6) * 20,
}


@pytest.mark.unsanitized
@pytest.mark.parametrize("kind", BOMBS)
def test_a_file_that_unpacks_past_its_limit_is_refused(kind, tmp_path):
    (tmp_path / "in").write_bytes(BOMBS[kind]())
    result = run("report", tmp_path / "in", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30)))
    assert (result.returncode, "unpacks past the limit" in result.stderr) == (1, True), result.stderr
