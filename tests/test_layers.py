"""Which folder may include which, as docs/architecture.md has it, and that their names do not clash."""

import collections
import re
import subprocess
from pathlib import Path

import pytest

from harness import PYPROF, ROOT

TABLE = dict(re.findall(r"^\| `(\w+)/` \|.*\|(.*)\|$", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE))
FOLDERS = sorted(path.name for path in (ROOT / "src").iterdir() if path.is_dir())


def includes(folder):
    sources = (path for path in folder.rglob("*") if path.suffix in {".c", ".h", ".inc"})
    return {(name, path) for path in sources for name in re.findall(r'#include "([^"/]+)/', path.read_text())}


@pytest.mark.parametrize("folder", FOLDERS)
def test_a_folder_includes_only_what_its_row_names(folder):
    named = set(re.findall(r"`(\w+)`", TABLE[folder]))
    allowed = (set(TABLE) - named if "all but" in TABLE[folder] else named) | {folder, "util", "pyprof"}
    assert {(name, path) for name, path in includes(ROOT / "src" / folder) if name not in allowed} == set()


def test_the_table_has_no_circle_and_no_folder_that_is_gone():
    assert sorted(TABLE) == FOLDERS
    rows = list(TABLE)
    assert all(rows.index(name) < rows.index(row) for row in rows for name in re.findall(r"`(\w+)`", TABLE[row]))


def test_the_shared_headers_stand_alone():
    assert {name for name, _ in includes(ROOT / "include")} == {"pyprof"}


def test_no_two_objects_of_the_program_define_one_name():
    """From static libraries the linker would take the first, and say nothing."""
    build = Path(PYPROF).parent
    objects = [*build.glob("pyprof.p/*.o"), *set(build.glob("src/*/*.a")) - set(build.glob("src/agent/*.a"))]
    command = ["nm", "--extern-only", "--defined-only", *objects]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    definitions = collections.Counter(re.findall(r" [BDRT] (\w+)$", listing, re.MULTILINE))
    assert {"main", "profile_init"} <= definitions.keys()
    assert [name for name, count in definitions.items() if count > 1] == []
