"""Frames and lines are those that the interpreter itself reports."""

import ctypes
import json
import subprocess
import sys

import pytest

from compiling import compile_library
from harness import ROOT, WORKLOADS, Recording, python_labels, ready, record, report

pytestmark = pytest.mark.every_interpreter

LINE_FORMAT_SINCE = [(2, 7), (3, 6), (3, 10), (3, 11)]  # enum line_format
LABELS = "--threads", "--full-filenames"
LINE_OPTIONS = "--function", "--nolineno"


def record_parked(target, *options):
    return record("-p", target.pid, "-d", 0.1, "--idle", *LABELS, *options)


def check_frames(target, recorded, option=None):
    def label(name, file, line, first_line):
        suffix = {None: f":{line}", "--function": f":{first_line}", "--nolineno": ""}[option]
        return f"{name} ({file}{suffix})"

    expected = {name: tuple(label(*frame) for frame in frames) for name, frames in json.loads(target.greeting).items()}
    seen = {stack[0].partition("): ")[2]: python_labels(stack) for stack in recorded.stacks}
    assert seen.pop("MainThread")
    assert seen == expected


def test_frames_equal_the_interpreters_own(python, engine, tmp_path):
    stored = tmp_path / "parked.pyprof"
    with ready(python.path, "-S", WORKLOADS / "parked.py") as target:
        check_frames(target, record_parked(target, "--engine", engine, "-o", stored))
        check_frames(target, record_parked(target, "--engine", "read"))
    for option in LINE_OPTIONS:
        check_frames(target, Recording.parse(report(stored, *LABELS, option).raw()), option)


@pytest.mark.parametrize("option", LINE_OPTIONS)
def test_record_labels_lines_as_report_does(option):
    with ready(sys.executable, "-S", WORKLOADS / "parked.py") as target:
        check_frames(target, record_parked(target, option), option)


class LineTable(ctypes.Structure):
    _fields_ = (("bytes", ctypes.c_char_p), ("size", ctypes.c_size_t), ("first", ctypes.c_int), ("form", ctypes.c_int))


@pytest.fixture(scope="module")
def find_line(tmp_path_factory):
    output = tmp_path_factory.mktemp("lines") / "lines.so"
    return ctypes.CDLL(
        compile_library(ROOT / "src/cpython/lines.c", output, f"-I{ROOT}/src", f"-I{ROOT}/include")
    ).line_table_find


def test_every_instruction_of_real_modules_has_its_line(python, find_line):
    tables = json.loads(subprocess.check_output([python.path, "-S", WORKLOADS / "line_tables.py"]))
    form = sum(python.version >= since for since in LINE_FORMAT_SINCE) - 1
    assert len(tables) > 300
    for text, first_line, lines in tables:
        table = ctypes.byref(LineTable(bytes.fromhex(text), len(text) // 2, first_line, form))
        assert [find_line(table, instruction) for instruction in range(len(lines))] == lines
