"""Runs the commands in the docs, and looks for the functions that the docs say they show."""

import os
import re
import shutil
from pathlib import Path

import pytest

from harness import PATIENCE, PYPROF, ROOT, started

DOCS = ROOT / "docs"
PAGES = [*sorted((DOCS / "guides").glob("*.md")), DOCS / "recording.md", DOCS / "python.md"]
MPI = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1", "OMPI_MCA_btl": "self,vader"}


def commands_and_labels(page):
    """What follows a block that needs a missing program is left out with it."""
    commands, labels, runs = [], set(), True
    for kind, needed, text in re.findall(r"^```(\w+)(?: needs-(\w+))?\n(.*?)^```", page, re.MULTILINE | re.DOTALL):
        if kind == "text":
            labels |= set(re.findall(r"[\w.:<>]+ \(\w+\.(?:py|f90)", text)) if runs else set()
        elif runs := not needed or shutil.which(needed):
            commands.append(text if kind == "sh" else f"python3 - <<'END'\n{text}END\n")
    return "".join(commands), labels


@pytest.mark.unsanitized
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_commands_run_and_show_what_the_page_says(page, tmp_path):
    for folder in "examples", "tests":
        (tmp_path / folder).symlink_to(ROOT / folder)
    commands, labels = commands_and_labels(page.read_text())
    assert "pyprof" in commands
    path = f"{Path(PYPROF).parent}:/usr/bin:{os.environ['PATH']}"
    environment = os.environ | MPI | {"PATH": path, "PYPROF": PYPROF, "PYTHONPATH": str(ROOT / "src" / "bindings")}
    with (tmp_path / "log").open("w+") as log:
        with started("bash", "-ec", commands, cwd=tmp_path, env=environment, stdout=log, stderr=log) as shell:
            status = shell.wait(5 * PATIENCE)
        log.seek(0)
        shown = log.read()

    assert (status, {label for label in labels if label not in shown}) == (0, set()), shown


def test_every_link_leads_somewhere():
    for page in ROOT / "README.md", *DOCS.rglob("*.md"):
        for target in re.findall(r"\]\((?!https:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page, target)
