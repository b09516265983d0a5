"""Finds the CPython interpreters on this machine. Run it to list them."""

import argparse
import functools
import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

RELEASES = ("2.7", *(f"3.{minor}" for minor in range(5, 16)), "3.13t", "3.14t")
ENVIRONMENTS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pyprof" / "envs"
# Only the tests that name these run on them. Before 3.8, the usual interpreter is a last patch release.
EXTRA_BUILDS = (
    *(f"{release}-first" for release in RELEASES),
    *(f"{release}-latest" for release in RELEASES[RELEASES.index("3.8") :]),
    f"3.{sys.version_info.minor}-debug",
)

# Runs on 2.7 too.
_DESCRIBE = """
import json, platform, sys, sysconfig
print(json.dumps({
    "final_cpython": platform.python_implementation() == "CPython" and sys.version_info[3] == "final",
    "version": sys.version_info[:3],
    "free_threaded": bool(sysconfig.get_config_var("Py_GIL_DISABLED")),
    "include": sysconfig.get_path("include", "posix_prefix"),
}))
"""


@dataclass(frozen=True)
class Interpreter:
    version: tuple[int, int, int]
    free_threaded: bool
    origin: str  # "system", "pyenv" or "conda"
    path: str
    include: str  # where its headers belong; a distribution may package them separately

    @property
    def release(self) -> str:
        return f"{self.version[0]}.{self.version[1]}{'t' if self.free_threaded else ''}"

    @property
    def id(self) -> str:
        return f"{self.release}-{self.origin}"


@functools.cache
def find() -> list[Interpreter]:
    """The newest interpreter of each supported release from each origin, oldest release first."""
    origins: dict[Path, str] = {}
    for origin, path in _candidates():
        origins.setdefault(Path(os.path.realpath(path)), origin)
    newest: dict[str, Interpreter] = {}
    for path, origin in origins.items():
        found = _describe(path, origin)
        if found and found.release in RELEASES and found.version > newest.setdefault(found.id, found).version:
            newest[found.id] = found
    return sorted(newest.values(), key=lambda found: (found.version[:2], found.free_threaded, found.origin))


def missing() -> list[str]:
    """The supported releases of which there is no interpreter."""
    present = {interpreter.release for interpreter in find()}
    return [release for release in RELEASES if release not in present]


def extra_program(name: str) -> Path:
    """The program of one of EXTRA_BUILDS. scripts/install-interpreters puts it there."""
    usual = ENVIRONMENTS / name.removesuffix("-latest")  # where the machine lacked a release, this is its latest
    return (usual if usual.exists() else ENVIRONMENTS / name) / "bin" / "python"


def _candidates() -> Iterator[tuple[str, Path]]:
    """Conda environments count only if scripts/install-interpreters made them: others must not change the tests."""
    for origin, path in _installed():
        if not (Path(os.path.realpath(path)).parent.parent / "conda-meta").exists():
            yield origin, path
    for release in RELEASES:
        yield "conda", ENVIRONMENTS / release / "bin" / "python"


def _installed() -> Iterator[tuple[str, Path]]:
    for folder in "/usr/bin", "/usr/local/bin":
        for path in sorted(Path(folder).glob("python*")):
            if re.fullmatch(r"python\d\.\d+t?", path.name):
                yield "system", path
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    for path in sorted(pyenv.glob("versions/*/bin/python")):
        yield "pyenv", path


def _describe(path: Path, origin: str) -> Interpreter | None:
    """None for anything but a final release of CPython that runs."""
    try:
        answer = subprocess.run([path, "-Es", "-c", _DESCRIBE], cwd="/", capture_output=True, timeout=30, check=True)
        facts = json.loads(answer.stdout)
    except (OSError, subprocess.SubprocessError, ValueError):
        return None
    if not facts["final_cpython"]:
        return None
    major, minor, micro = facts["version"]
    return Interpreter((major, minor, micro), facts["free_threaded"], origin, str(path), facts["include"])


def _main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--missing", nargs="*", choices=RELEASES, help="print the releases lacking, of these or of all")
    parser.add_argument("--missing-extras", action="store_true", help="print the extra builds lacking")
    arguments = parser.parse_args()
    wanted = arguments.missing
    if arguments.missing_extras:
        print(*(name for name in EXTRA_BUILDS if not extra_program(name).exists()))
    elif wanted is None:
        for interpreter in find():
            print(f"{interpreter.id:14}{interpreter.path}")
    else:
        print(*(release for release in missing() if release in (wanted or RELEASES)))


if __name__ == "__main__":
    _main()
