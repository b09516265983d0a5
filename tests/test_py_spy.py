"""pyprof and the real py-spy on the same blocked processes. docs/py-spy.md lists the differences allowed for here."""

import json
import re
import subprocess

import pytest

from dumps import blocked, dump_json, dump_text, python_frames
from harness import PATIENCE, SYSTEM_PYTHON, parse_raw, record_at_least, run, started
from interpreters import ENVIRONMENTS

PY_SPY = ENVIRONMENTS / "py-spy" / "bin" / "py-spy"
THREAD_KEYS = ["pid", "thread_id", "thread_name", "os_thread_id", "active", "owns_gil", "process_info"]

pytestmark = [
    pytest.mark.unsanitized,
    pytest.mark.skipif(not PY_SPY.exists(), reason="run scripts/install-environment py-spy py-spy py-spy=0.4.2"),
    pytest.mark.releases("3.7", "3.10", "3.11", "3.13"),
]


def py_spy(*arguments):
    return subprocess.check_output([PY_SPY, *map(str, arguments)], text=True, timeout=PATIENCE)


def unqualified(text):
    return re.sub(r"\bThread\.(?=\w)", "", text)


def essence(frame):
    variables = [
        (v["name"], v["addr"], v["arg"], re.sub(r'x{100,}\.\.\."?', "cut", v["repr"])) for v in frame["locals"]
    ]
    return unqualified(frame["name"]), frame["filename"], frame["short_filename"], frame["line"], variables


def test_json_agrees(python):
    with blocked(python.path) as target:
        ours = dump_json("-p", target.pid, "-l")
        theirs = json.loads(py_spy("dump", "-p", target.pid, "-l", "--json"))
    assert len(ours) == len(theirs) == 3
    for our, their in zip(ours, theirs, strict=True):
        assert list(our)[: len(their)] == list(their)
        assert list(our["frames"][0]) == list(their["frames"][0])
        assert [our[key] for key in THREAD_KEYS] == [their[key] for key in THREAD_KEYS]
        assert list(map(essence, python_frames(our))) == list(map(essence, their["frames"]))


def test_text_agrees_but_for_the_waits(python):
    with blocked(python.path) as target:
        ours = dump_text("-p", target.pid, "--no-native")
        theirs = py_spy("dump", "-p", target.pid)
    assert re.sub(r"    \[.*\]\n", "", unqualified(ours)) == theirs


@pytest.mark.usually_on("3.7", "3.13")
def test_raw_labels_agree_but_for_the_waits(python, tmp_path):
    output = tmp_path / "theirs.txt"
    with blocked(python.path) as target:
        options = ["-p", target.pid, "--idle", "--threads", "--subprocesses", "-f", "raw"]
        ours = record_at_least(3, *options, "--no-native", "-d", "0.1").stacks
        py_spy("record", *options, "-d1", "-r10", "-o", output)
    assert {tuple(map(unqualified, stack[:-1])) for stack in ours} == set(parse_raw(output.read_text()))


@pytest.mark.parametrize(
    ("words", "arguments"),
    [
        ("PYTHON x.py -o out", []),
        ("-o out -- PYTHON x.py -o other", ["-o", "other"]),
        ("PYTHON x.py a -o out - b -- -r 5 -- c", ["a", "-", "b", "-r", "5", "--", "c"]),
    ],
)
def test_options_before_the_dashes_are_the_profilers(tmp_path, words, arguments):
    """Each is given the same words, and stopped once the script has said what it got."""
    (tmp_path / "x.py").write_text("import sys; print(sys.argv[1:], flush=True); sys.stdin.read()")
    words = words.replace("PYTHON", SYSTEM_PYTHON).split()
    with started(PY_SPY, "record", *words, cwd=tmp_path) as theirs:
        assert next(line for line in theirs.stdout if line.startswith("[")) == f"{arguments}\n"
    ours = run("record", *words, cwd=tmp_path)
    assert (ours.returncode, ours.stdout) == (0, f"{arguments}\n")
    assert {path.name for path in tmp_path.iterdir()} == {"x.py", "out"}
