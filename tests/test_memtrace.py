"""memtrace records what a script does to memory, and nothing else, under the right names."""

import pytest

from harness import SYSTEM_PYTHON, WORKLOADS, line_of, number_before
from traces import parse_summary, trace

STRIDE = WORKLOADS / "stride.py"
PYTHON = (SYSTEM_PYTHON, "-SE")


def assert_has_the_stride(traced):
    start, size = map(int, traced.stdout.split())
    pages = [f",{page:#x}" for page in range(start >> 12, ((start + size) >> 12) + 1)]
    inside = [row for row in traced.rows(*pages) if start <= int(row["address"], 16) < start + size]
    assert [int(row["address"], 16) for row in inside] == list(range(start, start + size, 64))
    facts = {(row["kind"], row["size"], row["region"], row["line"], row["file"].rpartition("/")[2]) for row in inside}
    assert facts == {("W", "1", "heap", str(line_of(STRIDE, "the store")), "stride.py")}
    assert {row["function"] for row in inside} == {"poke"}
    assert len({row["instruction"] for row in inside}) == 1
    return inside


@pytest.mark.releases("2.7", "3.11", "3.15")
def test_every_64th_byte(python, tmp_path):
    traced = trace(tmp_path / "trace", "--only", "poke", "--", python.path, "-SE", STRIDE)
    assert_has_the_stride(traced)
    summary = parse_summary(traced.stderr)
    assert set(summary) == {"poke", "[total]"}
    assert 1024 < summary["poke"]["lines"] < 2048
    assert summary["poke"]["ll"] == summary["poke"]["lines"]
    assert number_before("outside the chosen function", traced.stderr) > traced.accesses


@pytest.fixture(scope="module")
def processes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("processes")
    (folder / "mapped").write_bytes(bytes(100))
    launcher = ("sh", "-c", '"$@"; exit $?', "sh")
    return trace(folder / "trace", "--", *launcher, *PYTHON, WORKLOADS / "touchers.py", folder / "mapped", status=3)


def test_threads_children_and_regions(processes):
    ids = {name: (pid, thread) for name, pid, thread in map(str.split, processes.stdout.splitlines())}
    rows = processes.rows('"in_')
    for name, region in ("in_thread", "heap"), ("in_child", "file"), ("in_program", "heap"), ("in_file", "file"):
        own = [row for row in rows if row["function"] == name]
        assert {(row["pid"], row["thread"]) for row in own} == {ids[name]}
        assert {row["region"] for row in own} == {"stack", "heap", "file"}
        bytes_written = {
            int(r["address"], 16) for r in own if (r["kind"], r["size"], r["region"]) == ("W", "1", region)
        }
        assert any(bytes_written >= set(range(start, start + 100)) for start in bytes_written)
    assert {row["file"] for row in rows} == {'\'=a,"b".py'}
    assert f" file 0x0 {processes.path.parent}/mapped\n" in processes.printed("maps")
    assert number_before("in programs that ran no script", processes.stderr)


def test_the_file_gives_the_summary_again(processes):
    again = processes.printed("summary", "--limit", 10).splitlines()
    assert [f"pyprof: {line}" for line in again] == processes.stderr.splitlines()[: len(again)]
    *functions, total = parse_summary(processes.printed("summary")).values()
    assert len(functions) > 10
    assert total["lines"] < sum(row["lines"] for row in functions)
