"""The layers of docs/architecture.md: which file may include which, and what portable code may not use."""

import collections
import graphlib
import re
import subprocess
from pathlib import Path

import pytest

from harness import PYPROF, ROOT

TABLE = dict(re.findall(r"^\| `([\w/]+)/` \|.*\|(.*)\|$", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE))
SOURCES = sorted(
    path for top in ("src", "include") for path in (ROOT / top).rglob("*") if path.suffix in {".c", ".h", ".inc"}
)
PORTABLE = {
    ROOT / name for name in subprocess.check_output([ROOT / "scripts/compile-portable", "--list"], text=True).split()
}

# The headers of C11, those of POSIX that mingw-w64 has too, and those of the libraries that build on Windows.
PORTABLE_HEADERS = re.compile(
    r"(assert|ctype|errno|float|inttypes|limits|locale|math|signal|std[a-z]+|string|time|wchar|wctype)\.h"
    r"|(dirent|fcntl|getopt|libgen|strings|unistd|sys/stat|sys/types)\.h"
    r"|(cJSON|curses|localcharset|term|uni[a-z]+|xxhash|zlib|zstd|zstd_errors)\.h|(libiberty|protobuf-c|Zydis)/.*"
)


def includes_of(path):
    """The project's own files that it includes. Generated headers are left out."""
    names = re.findall(r'^#\s*include "([^"]+)"', path.read_text(), re.MULTILINE)
    places = (folder / name for name in names for folder in (ROOT / "src", ROOT / "include", path.parent))
    return {place.resolve() for place in places if place.exists()}


def layer_of(path):
    if path.is_relative_to(ROOT / "include"):
        return "include"
    parts = path.relative_to(ROOT / "src").parts
    return "/".join(parts[:2]) if parts[0] == "tools" else parts[0]


def layers_named_by(row):
    return set(re.findall(r"`([\w/]+)`", TABLE[row]))


@pytest.mark.parametrize("layer", sorted({layer_of(path) for path in SOURCES} - {"include"}))
def test_a_folder_includes_only_what_its_row_names(layer):
    named = layers_named_by(layer)
    allowed = (set(TABLE) - named if "all but" in TABLE[layer] else named) | {layer, "util", "include"}
    files = [path for path in SOURCES if layer_of(path) == layer]
    assert [(path, other) for path in files for other in includes_of(path) if layer_of(other) not in allowed] == []


def test_the_table_names_every_folder_and_only_earlier_ones_in_a_row():
    assert set(TABLE) == {layer_of(path) for path in SOURCES} - {"include"} | {"bindings"}
    rows = list(TABLE)
    assert [(row, name) for row in rows for name in layers_named_by(row) if rows.index(name) >= rows.index(row)] == []


def test_the_shared_headers_stand_alone():
    shared = [path for path in SOURCES if layer_of(path) == "include"]
    assert {layer_of(other) for path in shared for other in includes_of(path)} == {"include"}


def test_no_modules_include_each_other_in_a_circle():
    """A module is a source file with its header."""
    uses = collections.defaultdict(set)
    for path in SOURCES:
        module = path.with_suffix("")
        uses[module] |= {other.with_suffix("") for other in includes_of(path)} - {module}
    assert uses[ROOT / "src/cli/main"]
    graphlib.TopologicalSorter(uses).prepare()  # raises CycleError, which names the circle


def test_portable_files_include_no_linux_only_file():
    assert {ROOT / "src/sampler/sampler.c", ROOT / "src/cli/main.c"} <= PORTABLE
    assert [(path, other) for path in PORTABLE for other in includes_of(path) - PORTABLE if other.suffix == ".h"] == []


def test_portable_files_include_no_system_header_that_windows_lacks():
    headers = {(path, name) for path in PORTABLE for name in re.findall(r"#\s*include <(.+?)>", path.read_text())}
    assert (ROOT / "src/util/error.c", "stdio.h") in headers
    assert [(path, name) for path, name in headers if not PORTABLE_HEADERS.fullmatch(name)] == []


def test_portable_files_do_not_name_proc():
    assert [path for path in PORTABLE if re.search(r"/proc\b", path.read_text())] == []


def test_no_two_objects_of_the_program_define_one_name():
    """From static libraries the linker would take the first, and say nothing."""
    build = Path(PYPROF).parent
    objects = [*build.glob("pyprof.p/*.o"), *set(build.glob("src/**/*.a")) - set(build.glob("src/agent/**/*.a"))]
    command = ["nm", "--extern-only", "--defined-only", *objects]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    definitions = collections.Counter(re.findall(r" [BDRT] (\w+)$", listing, re.MULTILINE))
    assert {"main", "profile_init"} <= definitions.keys()
    assert [name for name, count in definitions.items() if count > 1] == []
