"""Each format's real consumer reads it, finds the recording's totals, and takes hostile names for text."""

import collections
import csv
import io
import itertools
import json
import pstats
import re
import shutil
import subprocess
import sys

import pytest

from browser import needs_speedscope, open_in_speedscope
from harness import PATIENCE, WORKLOADS, line_of, record, report, run
from workloads import hostile_names

SCRIPT = WORKLOADS / "hostile_names.py"
HOT_LINE = line_of(SCRIPT, "the hot line")
WEIGHTS = ["samples", "cpu"]


def as_text(name):
    return re.sub("\ufffd+", "\ufffd", re.sub("[\n\udcff]", "\ufffd", name))


NAMES = list(map(as_text, hostile_names.NAMES))
FILE = as_text(hostile_names.FILE)
PLAIN_NAMES = ["drive", "recurse", "spin"]


class Stored:
    """A recording, and its figures as worked out here from the collapsed stacks."""

    def __init__(self, folder):
        self.folder, self.path = folder, folder / "run.pyprof"
        record("-r", 500, "--no-native", "-o", self.path, "--", sys.executable, SCRIPT)
        self.stacks = {weight: report(self.path, "--weight", weight) for weight in WEIGHTS}

    def write(self, name, *options):
        result = run("report", self.path, "-o", self.folder / name, *options)
        assert result.returncode == 0, result.stderr
        return self.folder / name

    def sum(self, weight="cpu"):
        return self.stacks[weight].total

    def totals(self, weight="cpu"):
        """By name. Collapsed stacks hold a twin in place of a semicolon."""
        totals = {name: self.stacks[weight].within(name.replace(";", "\uff1b")).total for name in NAMES + PLAIN_NAMES}
        assert all(totals.values())
        return totals


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    return Stored(tmp_path_factory.mktemp("formats"))


def consume(program, *arguments):
    """The output of a program that must have no complaint."""
    if not shutil.which(program):
        pytest.skip(f"{program} is not on PATH")
    command = [program, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=PATIENCE, check=False, cwd="/")
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def assert_agree(found, expected):
    assert {name: found.get(name) for name in expected} == expected


def number(text):
    return int(text.replace(",", ""))


def test_text_ranks_functions_and_shows_source(stored):
    rows = re.findall(r" ([\d,]+)  (.*)", stored.write("t", "-f", "text", "--limit", 1000).read_text(encoding="utf-8"))
    assert sum(number(samples) for samples, _ in rows) == stored.sum("samples")
    assert rows[0][1].startswith("spin (hostile_names.py:")
    assert {name + " (" + FILE for name in NAMES} <= {label.rpartition(":")[0] for _, label in rows}
    lines = stored.write("t", "-f", "text", "--by", "line").read_text(encoding="utf-8")
    assert re.search(rf"spin \(hostile_names.py:{HOT_LINE}\)\n +sum\(range\(1000\)\)", lines)


def read_csv(path):
    return list(csv.DictReader(io.StringIO(path.read_bytes().decode(), newline=""), strict=True))


@pytest.mark.parametrize("weight", WEIGHTS)
def test_csv(stored, weight):
    rows = read_csv(stored.write("out.csv"))
    assert sum(int(row["self_" + weight]) for row in rows) == stored.sum(weight)
    assert_agree({row["name"].removeprefix("'"): int(row["total_" + weight]) for row in rows}, stored.totals(weight))
    assert FILE in {row["file"] for row in rows}


@pytest.mark.parametrize("rows", ["function", "line", "tree"])
def test_no_cell_of_a_csv_file_is_a_formula(stored, rows):
    table = read_csv(stored.write("out.csv", "--by", rows))
    assert sum(int(row["self_cpu"]) for row in table) == stored.sum()
    cells = [cell for row in table for cell in row.values()]
    assert not [cell for cell in cells if cell.lstrip().startswith(("=", "+", "-", "@"))]
    assert any(cell.startswith("'=cmd") for cell in cells)


def annotated_costs(path, *options):
    text = consume("callgrind_annotate", "--threshold=100", "--auto=no", "--show-percs=no", *options, path)
    rows = re.findall(r"^ *([\d,]+)  (?:.*\.py|<.*>|\?\?\?):(.*) \[.*\]$", text, re.MULTILINE)
    return [(name, number(cost)) for cost, name in rows], number(re.search(r"([\d,]+)  PROGRAM TOTALS", text)[1])


@pytest.mark.parametrize("weight", WEIGHTS)
def test_callgrind(stored, weight):
    path = stored.write("out.callgrind")
    own, summary = annotated_costs(path, "--show=" + weight)
    assert sum(cost for _, cost in own) == summary == stored.sum(weight)
    inclusive, _ = annotated_costs(path, "--show=" + weight, "--inclusive=yes")
    assert_agree(dict(inclusive), stored.totals(weight))
    assert f"drive.<locals>.<lambda>:{line_of(SCRIPT, 'lambda: recurse(0)')}" in dict(inclusive)


def test_callgrind_annotate_shows_python_source(stored):
    text = consume("callgrind_annotate", "--show=samples", "--show-percs=no", stored.write("out.callgrind"))
    stacks = stored.stacks["samples"].stacks
    expected = sum(n for stack, n in stacks.items() if stack[-1] == f"spin (hostile_names.py:{HOT_LINE})")
    assert number(re.search(r"([\d,]+) +sum\(range\(1000\)\)", text)[1]) == expected


def test_callgrind_totals_hold_for_a_function_that_is_both_root_and_callee(tmp_path):
    result = run("report", "-", "-o", tmp_path / "out.callgrind", input="a;b;a 1\nb 2\nc;b 4\n")
    assert result.returncode == 0, result.stderr
    inclusive, _ = annotated_costs(tmp_path / "out.callgrind", "--inclusive=yes")
    assert_agree(dict(inclusive), {"a": 1, "b": 7, "c": 4})


def pprof(path, *options):
    return consume("go", "tool", "pprof", "-nodefraction=0", "-nodecount=0", *options, path)


@pytest.mark.parametrize("weight", WEIGHTS)
def test_pprof(stored, weight):
    choice = [] if weight == "cpu" else ["-sample_index=" + weight]
    text = pprof(stored.write("out.pb.gz"), "-top", "-unit=" + ("count" if weight == "samples" else "ns"), *choice)
    assert int(re.search(r"of (\d+)\w* total", text)[1]) == stored.sum(weight)
    rows = re.findall(r"^ *\w+ +\S+% +\S+% +(\d+)\w* +\S+%  (.*)$", text, re.MULTILINE)
    assert_agree({name: int(total) for total, name in rows}, stored.totals(weight))


def test_pprof_knows_the_period_the_threads_and_the_lines(stored):
    text = pprof(stored.write("out.pb.gz"), "-raw")
    assert "PeriodType: cpu nanoseconds\nPeriod: 2000000\nTime: 2" in text
    assert 'thread:["=worker"]' in text
    assert re.search(r"pid:\[\d+\]", text)
    assert f"spin {SCRIPT}:{HOT_LINE}" in text


def test_pstats(stored):
    printed = io.StringIO()
    stats = pstats.Stats(str(stored.write("out.pstats")), stream=printed)
    assert stats.total_tt == pytest.approx(stored.sum() / 1e9)
    by_name = {name: row for (_, _, name), row in stats.stats.items()}
    assert_agree({name: round(row[3] * 1e9) for name, row in by_name.items()}, stored.totals())
    assert_agree({name: row[1] for name, row in by_name.items()}, stored.totals("samples"))
    for caller, callee in itertools.pairwise(NAMES):
        assert [(file, name) for file, _, name in by_name[callee][4]] == [(FILE, caller)]
    stats.sort_stats("cumulative").print_stats().print_callers().print_callees()
    assert f"{SCRIPT}:{line_of(SCRIPT, 'def spin')}(spin)" in printed.getvalue()


def test_counted_calls_reach_pstats_and_callgrind(tmp_path):
    (tmp_path / "job.py").write_text("def fib(n):\n    return n if n < 2 else fib(n - 1) + fib(n - 2)\nfib(22)\n")
    outputs = ["-o", tmp_path / "out.pstats", "-o", tmp_path / "out.callgrind"]
    result = run("calls", *outputs, "--", sys.executable, tmp_path / "job.py")
    assert result.returncode == 0, result.stderr
    primitive, calls, _, _, callers = pstats.Stats(str(tmp_path / "out.pstats")).stats[
        str(tmp_path / "job.py"), 1, "fib"
    ]
    assert (primitive, calls) == (1, 57313)
    assert {name: row[:2] for (_, _, name), row in callers.items()} == {"<module>": (1, 1), "fib": (57312, 0)}
    assert ":fib (57,312x)" in consume("callgrind_annotate", "--threshold=100", "--tree=caller", outputs[-1])


# The engine behind the Performance panel. It pairs the events, and gives each thread's tree.
PARSE_TRACE = """
const [events, done] = arguments;
const plain = ({ entry, children }) =>
  ({ name: entry.name, at: entry.ts, length: entry.dur, children: children.map(plain) });
import(location.href).then(async ({ TraceModel }) => {
  const model = TraceModel.Model.createWithAllHandlers();
  await model.parse(events);
  const { Renderer } = model.parsedTrace().data ?? model.parsedTrace();
  const threads = [...Renderer.processes.values()].flatMap((process) => [...process.threads.values()]);
  return JSON.stringify(threads.map((thread) => [thread.name, [...(thread.tree?.roots ?? [])].map(plain)]));
}).then(done, (error) => done(error.stack));
"""


def parse_trace(browser, path):
    browser.set_script_timeout(PATIENCE)
    browser.get("devtools://devtools/bundled/models/trace/trace.js")  # the whole of DevTools is slow to load
    return dict(json.loads(browser.execute_async_script(PARSE_TRACE, json.loads(path.read_bytes()))))


def outermost(nodes, name):
    for node in nodes:
        yield from [node] if node["name"] == name else outermost(node["children"], name)


def test_chrometrace(stored, browser):
    threads = parse_trace(browser, stored.write("trace.json", "-f", "chrometrace"))
    assert any(name.endswith(': "=worker"') for name in threads)
    roots = [root for nodes in threads.values() for root in nodes]
    found = {name: 1000 * sum(node["length"] for node in outermost(roots, name)) for name in stored.totals()}
    # A span is cut short where late samples crowd each other.
    assert found == pytest.approx(stored.totals(), rel=0.25)
    runs = sorted((node["at"], node["at"] + node["length"]) for node in outermost(roots, NAMES[0]))
    assert max(later[0] - earlier[1] for earlier, later in itertools.pairwise(runs)) > 250_000


@needs_speedscope
def test_speedscope(stored, browser):
    path = stored.write("out.json")
    tracks = json.loads(path.read_bytes())["profiles"]
    assert sum(sum(track["weights"]) for track in tracks) == pytest.approx(stored.sum() / 1e9)
    open_in_speedscope(browser, path)
    browser.find_element("xpath", "//td[contains(., 'recurse')]")
    assert set(NAMES) <= {cell.text for cell in browser.find_elements("css selector", "td")}


def test_callers_turn_each_stack_around(stored):
    turned = collections.Counter({stack[::-1]: n for stack, n in stored.stacks["samples"].stacks.items()})
    assert report(stored.path, "--callers").stacks == turned
