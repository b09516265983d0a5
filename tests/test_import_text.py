"""Collapsed stacks and speedscope files, as other tools write them and as people pass them on."""

import codecs
import csv
import gzip
import json
import subprocess

import pytest

from harness import PATIENCE, SYSTEM_PYTHON, names, ready, report, run
from test_py_spy import PY_SPY

STACKS = "main (app.py:3);größe (app.py:9) 5\nmain (app.py:3);[gc] 2\n"
SPEEDSCOPE = {
    "$schema": "https://www.speedscope.app/file-format-schema.json",
    "shared": {
        "frames": [
            {"name": "main", "file": "app.py", "line": 3},
            {"name": "größe", "file": "app.py", "line": 9},
            {"name": "[gc]"},
        ]
    },
    "profiles": [{"type": "sampled", "unit": "none", "samples": [[0, 1], [0, 2]], "weights": [5, 2]}],
}
JSON = json.dumps(SPEEDSCOPE, indent=1, ensure_ascii=False) + "\n"


def raw(text, *options):
    result = run("report", "-", "-f", "raw", *options, input=text)
    assert result.returncode == 0, result.stderr
    return sorted(result.stdout.splitlines())


@pytest.mark.parametrize("text", [STACKS, JSON], ids=["collapsed", "speedscope"])
@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
        lambda text: gzip.compress(text.encode()),
        lambda text: gzip.compress(text[:9].encode()) + gzip.compress(text[9:].encode()),
        lambda text: gzip.compress(text.encode("utf-16")),
    ],
    ids=["PowerShell", "big-endian", "gzip", "two gzip members", "both"],
)
def test_packed_and_encoded_files_read_like_clean_ones(text, save, tmp_path):
    (tmp_path / "in").write_bytes(save(text))
    shown = report(tmp_path / "in")
    assert (shown.raw(), "warning" in shown.stderr) == (STACKS, False)


def test_another_encoding_is_told_of(tmp_path):
    (tmp_path / "in").write_bytes(STACKS.encode("cp1252"))
    shown = report(tmp_path / "in")
    assert (shown.total, "is not all UTF-8" in shown.stderr) == (7, True)


def test_a_cut_gzip_file_gives_its_whole_lines(tmp_path):
    packed = gzip.compress(b"a;b 100\na;c 100\n", compresslevel=0)
    (tmp_path / "in").write_bytes(packed[: packed.index(b"a;c 1") + 5])
    shown = report(tmp_path / "in")
    assert (shown.raw(), "cut short" in shown.stderr) == ("a;b 100\n", True)


@pytest.mark.parametrize(
    "stray",
    [
        "warning from the program",
        "Traceback (most recent call last",
        "py-spy> Wrote raw flamegraph data to 'out'. Samples: 7 Errors: 3",
        "loss = 0.35",
        "Finished epoch 12",
        "main;cut off in the mid",
        "\x1a",
    ],
)
def test_a_stray_line_is_left_out_with_a_warning(stray):
    shown = report("-", input=STACKS.replace("\n", f"\n{stray}\n", 1))
    assert shown.raw() == STACKS
    assert "has a line that is not a stack, and is left out: line 2" in shown.stderr


def test_a_line_that_could_be_either_is_counted_and_pointed_out():
    shown = report("-", input="main 1\nmain;load 3\nProcessed 100\n")
    assert (shown.total, "'Processed' on line 3" in shown.stderr) == (104, True)


def test_what_a_program_printed_around_json_is_left_out():
    shown = report("-", input=f'{{"from": "the program"}}\n{JSON}Done.\n')
    assert shown.raw() == STACKS
    assert "text before its JSON" in shown.stderr
    assert "text after its JSON" in shown.stderr


def test_fractions_keep_their_shares_within_a_file_and_between_files(tmp_path):
    (tmp_path / "small").write_text("main;load 0.4\nmain;save 0.4\nmain;parse 0.2\n")
    (tmp_path / "whole").write_text("main;load 2\n")
    shown = report(tmp_path / "small")
    assert shown.stacks == {("main", "load"): 4, ("main", "save"): 4, ("main", "parse"): 2}
    assert "multiplied by 10" in shown.stderr
    assert report(tmp_path / "small", tmp_path / "whole").stacks["main", "load"] == 24
    assert run("diff", tmp_path / "whole", tmp_path / "small", "--fail-above", 0).returncode == 0
    track = SPEEDSCOPE["profiles"][0] | {"weights": [0.05, 0.02]}
    assert report("-", input=json.dumps(SPEEDSCOPE | {"profiles": [track]})).raw() == STACKS


def test_two_columns_are_before_and_after():
    text = "main;load 3 5\nmain;save 2 1\nmain;gone 4 0\n"
    shown = report("-", input=text)
    assert shown.stacks == {("main", "load"): 5, ("main", "save"): 1}
    assert "two counts for each stack" in shown.stderr
    rows = csv.reader(run("diff", "-", "-f", "csv", input=text).stdout.splitlines())
    columns = next(rows)
    sides = [columns.index(name) for name in columns if "self" in name and ("before" in name or "after" in name)]
    changes = {row[0]: [int(row[side]) for side in sides] for row in rows}
    assert changes == {"main": [0, 0], "load": [3, 5], "save": [2, 1], "gone": [4, 0]}
    assert run("diff", "-", input=STACKS).returncode == 2


@pytest.mark.parametrize(
    "text",
    [
        "node;LazyCompile:*run /srv/a.js:39 2",
        "app;GET (/api/users);backup (at 03:05);db:query:7 2",
        "main;worker 1 5\nmain;idle 2",
        "main (a.py:1);task worker 1 5",
        "Thread-1;T1;P2;java/io/File.read([BII)I;ns::f(int) 2",
    ],
)
def test_labels_that_are_not_known_stay_as_they_are(text):
    assert raw(text) == sorted(text.splitlines())


@pytest.mark.parametrize(
    ("mode", "amounts", "expected"),
    [
        ("memory", ["12288", "-4096"], {"allocated": 12288}),
        ("full", ["8000,0,12288", "500,1,-4096"], {"wall": 8_500_000, "cpu": 8_000_000, "allocated": 12288}),
    ],
)
def test_austins_modes(mode, amounts, expected):
    stacks = "".join(f"P1;T0:1;/a.py:<module>:3;/a.py:f:2 {amount}\n" for amount in amounts)
    text = f"# austin: 3.7.0\n# interval: 5000\n# mode: {mode}\n\nepoch 5\n{stacks}\n# duration: 9000\n"
    assert {weight: report("-", "--weight", weight, input=text).total for weight in expected} == expected
    shown = report("-", input=text)
    assert shown.total == next(iter(expected.values()))
    assert "fall by 4.1 kB" in shown.stderr


def test_austin_on_windows():
    assert raw(r"P1;T0:1a2c;C:\work\a.py:f:2 3") == ['process 1:"";thread (6700);f (a.py:2) 3']


def test_pyinstruments_self_time_is_its_callers():
    frames = [{"name": name, "file": "w.py", "line": line} for line, name in enumerate(["first", "second"], 1)]
    frames.append({"name": "[self]", "file": None, "line": None})
    steps = [("O", 0, 0), ("O", 2, 0), ("C", 2, 3), ("O", 1, 3), ("O", 2, 3), ("C", 2, 8), ("C", 1, 8), ("C", 0, 8)]
    events = [{"type": kind, "frame": frame, "at": at} for kind, frame, at in steps]
    file = {"shared": {"frames": frames}, "profiles": [{"type": "evented", "unit": "nanoseconds", "events": events}]}
    assert raw(json.dumps(file)) == ["first (w.py:1) 3", "first (w.py:1);second (w.py:2) 5"]


@pytest.mark.parametrize(
    "stack",
    [
        'process 9:"python -c import time\ntime.sleep(1)";<module> (<string>:2)',
        'process 9:"python -c a = 1\n\n# b\nc = "d";e = 2\nf()";process 10:"g;h";<module> (<string>:2)',
        "thread (9): one;two\nthree;<module> (<string>:2)",
        "<module> (a;b\nc.py:2)",
    ],
)
def test_separators_inside_labels(stack):
    shown = report("-", "--arguments", input=f"{stack} 56\n{stack} 4\n")
    (labels,) = shown.stacks
    assert (shown.total, "warning" in shown.stderr) == (60, False)
    assert ";".join(labels).replace("\uff1b", ";") == stack.replace("\n", "\ufffd")
    assert [name for name in names(labels) if not name.startswith(("process ", "thread"))] == ["<module>"]


@pytest.mark.unsanitized
@pytest.mark.skipif(not PY_SPY.exists(), reason="run scripts/install-environment py-spy py-spy py-spy=0.4.2")
@pytest.mark.parametrize("form", ["raw", "speedscope"])
def test_what_py_spy_writes_for_a_command_with_separators(form, tmp_path):
    code = 'import os, threading; threading.current_thread().name = "a;b"; n = 1\nos.write(1, b"\\n"); os.read(0, 1)'
    with ready(SYSTEM_PYTHON, "-c", code) as target:
        options = ["-p", target.pid, "-i", "-s", "-t", "-d1", "-r10", "-f", form, "-o", tmp_path / "out"]
        subprocess.run([PY_SPY, "record", *map(str, options)], check=True, capture_output=True, timeout=PATIENCE)
    command = f"{SYSTEM_PYTHON} -c {code}".replace(";", "\uff1b").replace("\n", "\ufffd")
    expected = f'process {target.pid}:"{command}"', f"thread ({target.pid}): a\uff1bb", "<module> (<string>:2)"
    assert list(report(tmp_path / "out", "--arguments").stacks) == [expected]
