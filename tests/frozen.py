"""Tools from environments of their own, and PyInstaller programs."""

import os

import pytest

import interpreters
from harness import run_command


def tool(name):
    path = interpreters.ENVIRONMENTS / name / "bin" / name
    if not path.exists():
        pytest.skip(f"needs `scripts/install-environment {name} {name} {name}`")
    return path


def freeze(script, folder):
    """A one-file program, less the compression and the unused modules that take most of the time to build it."""
    (folder / "app.spec").write_text(
        f"a = Analysis([{str(script)!r}], excludes=['argparse', 'doctest', 'inspect', 'pickle', 'tracemalloc'])\n"
        "EXE(PYZ(a.pure), a.scripts, a.binaries, a.datas, name='app', cdict={})\n"
    )
    environment = os.environ | {"PYINSTALLER_CONFIG_DIR": str(folder)}
    built = run_command(tool("pyinstaller"), "app.spec", cwd=folder, env=environment)
    assert built.returncode == 0, built.stderr
    return folder / "dist" / "app"
