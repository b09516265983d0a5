"""Runs Valgrind's own tools, which the tests hold `count` and `memtrace` to."""

import os
import re
import shutil

from harness import run_command

ENVIRONMENT = os.environ | {"PYTHONHASHSEED": "0"}
PROGRAM = shutil.which("valgrind.bin") or "valgrind"  # Debian's script changes the environment


def valgrind(tool, *arguments):
    result = run_command(PROGRAM, "--command-line-only=yes", f"--tool={tool}", *arguments, env=ENVIRONMENT)
    assert result.returncode == 0, result.stderr
    return result.stderr


def lackeys_totals(*command):
    report = valgrind("lackey", "--basic-counts=no", "--detailed-counts=yes", *command).replace(",", "")
    by_type = re.findall(r"== +[DFIV]\d+ +(\d+) +(\d+) +\d+$", report, re.MULTILINE)
    return {"reads": sum(int(loads) for loads, _ in by_type), "writes": sum(int(stores) for _, stores in by_type)}
