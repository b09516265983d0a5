"""Completing a command line: what pyprof answers, and what the real shells make of it."""

import os
import re
import sys
from pathlib import Path

import pytest

from harness import PYPROF, commands_in_help, ready, run, started
from terminal import in_terminal

COMMANDS = commands_in_help()
LOAD_BASH = "source <(pyprof completions bash)"
SHELLS = {
    "bash": (["bash", "--norc"], LOAD_BASH),
    "bash-completion": (["bash", "--norc"], f"source /usr/share/bash-completion/bash_completion; {LOAD_BASH}"),
    "zsh": (["zsh", "-f"], "autoload compinit; compinit -Du; source <(pyprof completions zsh)"),
    "fish": (["fish", "--private"], "set fish_autosuggestion_enabled 0; pyprof completions fish | source"),
}
# What is typed before Tab, and what it becomes.
LINES = {
    "pyprof rec": "pyprof record",
    "pyprof record --subp": "pyprof record --subprocesses",
    "pyprof record -if speed": "pyprof record -if speedscope",
    "pyprof record --format=speed": "pyprof record --format=speedscope",
    "pyprof heap --format=raw --weight pe": "pyprof heap --format=raw --weight peak",
    "pyprof record -o uniq": "pyprof record -o unique.pyprof",
    "pyprof record --output=uniq": "pyprof record --output=unique.pyprof",
    "pyprof diff a --limit 5 uniq": "pyprof diff a --limit 5 unique.pyprof",
    "pyprof record -r 5 -- sha224s": "pyprof record -r 5 -- sha224sum",
    "pyprof count --by=line cat uniq": "pyprof count --by=line cat unique.pyprof",
}


def answer(*words):
    result = run("--complete", *words)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.splitlines()


def offered(*words):
    kind, *lines = answer(*words)
    assert kind == "words"
    return dict(line.partition("\t")[::2] for line in lines)


def test_every_command_is_offered():
    assert list(offered("")) == list(offered("help", "")) == COMMANDS


@pytest.mark.parametrize("command", COMMANDS)
def test_the_options_are_those_of_the_help(command):
    in_help = re.findall(r"^  (?:(-\w), |    )(--[a-z0-9-]+)", run(command, "--help").stdout, re.MULTILINE)
    assert set(offered(command, "-")) == {name for pair in in_help for name in pair if name}


@pytest.mark.parametrize(
    ("command", "option"),
    [
        *((command, "--weight") for command in ("record", "calls", "heap", "count")),
        *((command, "--format") for command in ("record", "memtrace")),
        ("top", "--engine"),
        ("report", "--by"),
    ],
)
def test_the_values_are_those_that_a_refusal_names(command, option, tmp_path):
    every_weight = ["--idle"] if command == "record" else []
    refusal = run(command, *every_weight, option, "wrong", "true", cwd=tmp_path).stderr
    named = re.search(r"(?:[\w-]+, )+[\w-]+ or [\w-]+", refusal)[0]
    assert set(offered(command, option, "")) == set(re.split(", | or ", named))


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (("diff", "-f", ""), ["words", "flamegraph", "text", "csv"]),
        (("record", "--rate", ""), ["words"]),
        (("record", "--idle="), ["words"]),
        (("record", "--out", ""), ["files"]),
        (("report", ""), ["files"]),
        (("report", "--", "-"), ["files"]),
        (("record", "-r5", "py"), ["command 1"]),
        (("record", "-o", "--", "--", ""), ["command 1"]),
        (("record", "--", "python", "-f", ""), ["command 3"]),
        (("record", "python", "x.py", ""), ["command 3"]),
        (("record", "python", "x.py", "-o", ""), ["files"]),
        (("frobnicate", ""), []),
        ((), []),
    ],
)
def test_the_kind_of_word(words, expected):
    assert answer(*words) == expected


def test_only_python_processes_are_offered_and_as_plain_text(tmp_path):
    script = tmp_path / "a\x1b\tb.py"
    script.write_text("print(flush=True); input()")
    with ready(sys.executable, script.name, "--password=secret", cwd=tmp_path) as python, started("cat") as other:
        processes = offered("dump", "-p", "")
    assert processes[str(python.pid)].endswith(" a\ufffd b.py")
    assert str(other.pid) not in processes


def test_an_unknown_shell_is_wrong_usage():
    result = run("completions", "csh")
    assert (result.returncode, result.stdout) == (2, "")
    assert "bash, zsh or fish" in result.stderr


@pytest.mark.unsanitized
@pytest.mark.parametrize("shell", SHELLS)
def test_tab_in_a_real_shell(shell, tmp_path):
    command, load = SHELLS[shell]
    (tmp_path / "unique.pyprof").touch()
    # Otherwise fish starts to read every man page.
    (tmp_path / ".local/share/fish/generated_completions").mkdir(parents=True)
    environment = {"PATH": f"{Path(PYPROF).parent}:{os.defpath}", "HOME": str(tmp_path)}
    with in_terminal(*command, rows=60, columns=200, env=environment, cwd=tmp_path) as terminal:
        terminal.press(load, "; printf 'loaded%s\\n' .\r")
        terminal.expect("loaded.")
        for typed, completed in LINES.items():
            terminal.press(typed, "\t")
            terminal.expect(completed)
            terminal.press("\x15")
            terminal.expect(without=[completed])
        with ready(sys.executable, "-c", "print(flush=True); input()") as python:
            terminal.press(f"pyprof dump -p {python.pid}", "\t", "#")
            terminal.until(lambda: re.search(rf"-p {python.pid} #|{python.pid}\d", terminal.text))
