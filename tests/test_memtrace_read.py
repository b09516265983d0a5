"""Reading a trace of the first released format, in every way, and files that are no such thing."""

import io
import os
import subprocess

import pytest

from harness import PYPROF, ROOT, run
from traces import RELEASED, Traced, parse_summary

TRACE = Traced(RELEASED)
BYTES = RELEASED.read_bytes()
HEADER = 28


@pytest.fixture(scope="module")
def rows():
    return TRACE.rows()


def number(stream):
    (byte,) = stream.read(1)
    return byte if byte < 128 else byte - 128 + (number(stream) << 7)


def signed(stream):
    value = number(stream)
    return ~(value >> 1) if value & 1 else value >> 1


def until_the_end(stream):
    return iter(lambda: stream.tell() < len(stream.getbuffer()), False)


def decode_block(body):
    steps, instruction = [], 0
    for _ in range(number(body)):
        size, kind = divmod(number(body), 8)
        instruction += signed(body)
        steps.append({"kind": "RWMI"[kind], "size": size, "instruction": instruction, "address": 0})
    return steps


def decode_accesses(body, blocks):
    _, thread, line = number(body), number(body), 0
    for _ in until_the_end(body):
        which, entry = divmod(number(body), 4)
        if entry == 2:
            line = number(body)
            continue
        for step in blocks[which][number(body) :][: number(body)] if entry else blocks[which]:
            step["address"] = step["instruction"] if step["kind"] == "I" else step["address"] + signed(body)
            yield step | {"thread": thread, "line": line}


def test_the_docs_are_enough_to_decode_it(rows):
    records = io.BytesIO(subprocess.run(["zstd", "-dc"], input=BYTES, capture_output=True, check=True).stdout)
    blocks, accesses = [], []
    for _ in until_the_end(records):
        kind, body = number(records), io.BytesIO(records.read(number(records)))
        if kind == 3:
            blocks.append(decode_block(body))
        if kind == 5:
            accesses += decode_accesses(body, blocks)
    assert accesses == [{key: row[key] if key == "kind" else int(row[key], 0) for key in accesses[0]} for row in rows]


def test_text_and_summary():
    lines = run("memtrace", "--read", RELEASED).stdout.splitlines()
    assert len(lines) == 388
    assert lines[5] == "28783 28783 W 0x1fff000108 8 stack 0x509c2b add (add.py:1)"
    expected = {"reads": 78, "writes": 40, "lines": 21, "pages": 9, "l1": 21, "ll": 21}
    assert parse_summary(TRACE.printed("summary"))["add"] == expected


def test_dinero(rows):
    parts = [(kind, row["address"][2:], int(row["size"])) for row in rows for kind in row["kind"].replace("M", "RW")]
    assert len(parts) > len(rows)
    assert TRACE.printed("dinero") == "".join(f"{'RWI'.index(kind)} {address}\n" for kind, address, _ in parts)
    assert TRACE.printed("xdin") == "".join(f"{kind.lower()} {address} {size:x}\n" for kind, address, size in parts)


@pytest.fixture
def memtrace(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "src" / "bindings")
    monkeypatch.setenv("PYPROF", PYPROF)
    from pyprof import memtrace

    return memtrace


def test_numpy_arrays(memtrace, rows):
    trace = memtrace.Trace(RELEASED, chunk_size=100)
    assert len(next(iter(trace))) == 100
    chunks = list(trace)
    assert list(map(len, chunks)) == [100, 100, 100, 88]
    for access, row in zip((access for chunk in chunks for access in chunk), rows, strict=True):
        assert all(
            access[key] == int(row[key], 0) for key in ("pid", "thread", "address", "size", "instruction", "line")
        )
        assert "RWMI"[access["kind"]] == row["kind"]
        assert access["region"] == getattr(memtrace, row["region"].upper())
        assert trace.functions[access["function"]] == ("add", row["file"], 1)


def test_python_hears_of_damage(memtrace, tmp_path):
    with pytest.raises(memtrace.TraceError, match="not a memory trace"):
        list(memtrace.Trace(__file__))
    (tmp_path / "cut").write_bytes(BYTES[:-1])
    with pytest.warns(memtrace.TraceWarning, match="truncated"):
        list(memtrace.Trace(tmp_path / "cut"))


@pytest.mark.parametrize(
    ("content", "status", "cause"),
    [
        (b"", 1, "empty"),
        (b"I  0401aba0,3\n", 1, "not a memory trace"),
        (BYTES[:10], 0, "truncated"),
        (BYTES[:500], 0, "truncated"),
        (BYTES[: HEADER - 4] + b"\2" + BYTES[HEADER - 3 :], 1, "newer"),
        (BYTES[:-1] + bytes([BYTES[-1] ^ 1]), 1, "corrupt after byte 28"),
        (BYTES + BYTES, 1, f"corrupt after byte {len(BYTES)}"),
    ],
    ids=["empty", "foreign", "cut header", "cut", "newer", "checksum", "doubled"],
)
def test_a_bad_file_is_named_for_what_it_is(tmp_path, content, status, cause):
    (tmp_path / "trace").write_bytes(content)
    result = run("memtrace", "--read", "trace", "-f", "lackey", cwd=tmp_path)
    assert result.returncode == status
    assert cause in result.stderr
    assert result.stdout == (TRACE.printed("lackey") if content.startswith(BYTES) else "")


def test_a_closed_pipe_is_no_error():
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as pipe:
        result = subprocess.run([PYPROF, "memtrace", "--read", RELEASED], stdout=pipe, stderr=subprocess.PIPE)
    assert (result.returncode, result.stderr) == (0, b"")


def test_printing_to_a_file(tmp_path):
    (tmp_path / "trace").write_bytes(BYTES)
    results = [run("memtrace", "--read", "trace", "-o", name, cwd=tmp_path) for name in ("trace", "/dev/full", "text")]
    assert [result.returncode for result in results] == [1, 1, 0]
    assert "No space left" in results[1].stderr
    assert (tmp_path / "text").read_text() == TRACE.printed("text")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "give a command"),
        ("--read x -- true", "takes no command"),
        ("--read x --only f", "takes no command"),
        ("--read x -f svg", "not 'svg'"),
        ("--read x -f csv --limit 3", "only to -f summary"),
        ("-f csv -- true", "-f is for --read"),
        ("--max-size 1K -- true", "at least 64K"),
        ("--max-size 1e99 -- true", "--max-size takes"),
        ("--l1 32K -- true", "SIZE,WAYS,LINE"),
        ("--l1 32K,0,64 -- true", "ways"),
        ("--l1 32K,8,60 -- true", "line must be"),
        ("--ll 3M,16,64 -- true", "size must be"),
        ("--ll 1T,16,64 -- true", "at most"),
    ],
)
def test_wrong_usage(arguments, cause):
    result = run("memtrace", *arguments.split())
    assert result.returncode == 2
    assert cause in result.stderr
