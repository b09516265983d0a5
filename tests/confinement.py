"""Runs pyprof and its targets as another user, with fewer rights, or in other namespaces."""

import contextlib
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from harness import PYPROF, WORKLOADS, Recording, run_command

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


class PlainUser:
    """A user without privileges: nobody, if the tests run as root."""

    def __init__(self, folder):
        self.folder = folder
        self.prefix = NOBODY if os.geteuid() == 0 else []
        self.pyprof = [*self.prefix, folder / "pyprof"]

    def copy(self, path):
        """A workload or any other file, where this user can read it."""
        return shutil.copy(WORKLOADS / path, self.folder)

    def record(self, *arguments, **options):
        output = self.folder / "out.txt"
        result = run_command(*self.pyprof, "record", "-o", output, *arguments, cwd=self.folder, **options)
        assert result.returncode == 0, result.stdout + result.stderr
        return Recording.parse(output.read_text(encoding="utf-8"), result.stdout, result.stderr)


def with_yama(scope):
    """A prefix for a command that then sees this ptrace_scope. The kernel does not enforce it."""
    folder = "/proc/sys/kernel"
    return after_mounting(
        f"mount -t tmpfs none {folder}; mkdir {folder}/yama; echo {scope} >{folder}/yama/ptrace_scope"
    )
