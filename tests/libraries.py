"""The workloads' C libraries that many tests share. Usage: libraries.py COMPILER FOLDER builds them all for a guest."""

import os
import sys
from pathlib import Path

from compiling import compile_library
from harness import WORKLOADS

FLAGS = {
    "allocators": ["-D_GNU_SOURCE", "-fno-builtin", "-pthread"],
    "hazards": ["-D_GNU_SOURCE"],
    "sandwich": [],
}


def _build(name, folder, compiler="cc"):
    return compile_library(WORKLOADS / f"{name}.c", folder / f"lib{name}.so", *FLAGS[name], compiler=compiler)


def library(name, tmp_path_factory):
    """The path of workloads/NAME.c as a library. A guest has it ready: its compiler is slow, or absent."""
    if prebuilt := os.environ.get("PYPROF_LIBRARIES"):
        return Path(prebuilt) / f"lib{name}.so"
    return _build(name, tmp_path_factory.mktemp(name))


if __name__ == "__main__":
    for each in FLAGS:
        _build(each, Path(sys.argv[2]), compiler=sys.argv[1])
