"""The man pages against the help, and the docs against the files that they name."""

import functools
import re
import subprocess

import pytest

from harness import ROOT, commands_in_help, run

COMMANDS = commands_in_help()


@functools.cache
def man_page(command):
    source = ROOT / f"man/pyprof-{command}.1"
    page = subprocess.run(
        ["man", "--warnings", "--no-hyphenation", "-l", source], capture_output=True, text=True, check=True
    )
    assert page.stderr == ""
    return page.stdout


def section(command, heading):
    return re.search(rf"^{heading}$(.*?)^\S", man_page(command), re.MULTILINE | re.DOTALL)[1]


def options_in(text):
    return set(re.findall(r"^ {2,7}(?:-\w, )?(--[a-z-]+)", text, re.MULTILINE))


@pytest.mark.parametrize("command", COMMANDS)
def test_the_man_page_has_every_option_of_the_help(command):
    in_help = options_in(run(command, "--help").stdout)
    assert "--help" in in_help
    text = section(command, "OPTIONS")
    for shared in "FILTERS", "OUTPUT OPTIONS":
        if shared in " ".join(text.split()):
            text += section("report", shared)
    assert options_in(text) == in_help


def test_the_main_page_lists_every_command():
    assert set(re.findall(r"^\.BR pyprof\\-(\w+) ", (ROOT / "man/pyprof.1").read_text(), re.MULTILINE)) == set(COMMANDS)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))], ids=lambda p: p.stem)
def test_the_headings_and_source_files_that_a_page_names_exist(page):
    text = page.read_text()
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#([^)]+)\)", text):
        assert anchor in anchors_of(page.parent / (file or page.name)), (file, anchor)
    for path in re.findall(r"`((?:[\w-]+/)+[\w-]+\.(?:[ch]|py|txt|ini)|scripts/[\w-]+)[` ]", text):
        assert (ROOT / path).exists() or (ROOT / "src" / path).exists(), path
