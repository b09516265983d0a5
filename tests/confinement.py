"""Runs pyprof and its targets as another user, with fewer rights, or in other namespaces."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import PATIENCE, PYPROF, WORKLOADS

SYSTEM_PYTHON = "/usr/bin/python3"
NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
WITHOUT_SYS_PTRACE = ["setpriv", "--bounding-set=-sys_ptrace", "--inh-caps=-sys_ptrace"]
NEW_PID_NAMESPACE = ["unshare", "--pid", "--fork", "--mount-proc"]

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="changing users and namespaces needs root")


def after_mounting(script):
    """A prefix for a command, which then runs in a mount namespace of its own that the script has prepared."""
    return ["unshare", "--mount", "--propagation=private", "sh", "-ec", f'{script}\nexec "$@"', "sh"]


@contextlib.contextmanager
def public_folder():
    """A folder that every user can use, with copies of pyprof and busy.py."""
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        folder = Path(name)
        folder.chmod(0o1777)
        shutil.copy(PYPROF, folder / "pyprof")
        shutil.copy(WORKLOADS / "busy.py", folder)
        yield folder


def run_command(*command, **options):
    options = {"stdin": subprocess.DEVNULL, "capture_output": True, "encoding": "utf-8", "timeout": PATIENCE} | options
    return subprocess.run(list(map(str, command)), check=False, **options)


def compile_program(source, output, *flags):
    subprocess.run(["cc", "-O2", "-o", output, WORKLOADS / source, *flags], check=True)
    return output


def with_yama(scope):
    """A prefix for a command that then sees this ptrace_scope. The kernel does not enforce it."""
    folder = "/proc/sys/kernel"
    return after_mounting(
        f"mount -t tmpfs none {folder}; mkdir {folder}/yama; echo {scope} >{folder}/yama/ptrace_scope"
    )


def fake_python(folder, version):
    """A command that looks like the CPython with this PY_VERSION_HEX, prints a line, and waits."""
    return compile_program("fake_python.c", folder / "fake", "-rdynamic", f"-DVERSION={version:#x}")


def library_of(python):
    (library,) = Path(python.path).parent.parent.glob(f"lib/libpython{python.release}*.so.1.0")
    return library
