"""pyprof starts its sampler process by executing itself, and that works however pyprof was started."""

import os
import re
import resource
import shutil
import subprocess
from pathlib import Path

import pytest

from confinement import NOBODY, after_mounting, needs_root, public_folder
from harness import PATIENCE, PYPROF, SYSTEM_PYTHON, WAIT, children, ready, recording, run, run_command, started

WORK = SYSTEM_PYTHON, "-Sc", "sum(range(10 ** 7))"
TO_STDOUT = "record", "-r", 1000, "-f", "raw", "-o", "-"


def test_it_is_a_program_with_its_own_name(tmp_path):
    with ready(SYSTEM_PYTHON, "-c", WAIT) as target, recording("-p", target.pid, "-o", tmp_path / "out.txt") as pyprof:
        (sampler,) = children(pyprof.pid)
        assert Path(f"/proc/{sampler}/comm").read_text() == "stack-sampler\n"
        assert Path(f"/proc/{sampler}/cmdline").read_text().split("\0")[1] == "--internal-sampler"
    assert "internal" not in run("--help").stdout


def test_an_executable_that_was_replaced(tmp_path):
    """With --control, pyprof waits for a byte before it starts the sampler process."""
    copy = Path(shutil.copy(PYPROF, tmp_path / "pyprof"))
    with started(copy, *TO_STDOUT, "--control", "--", *WORK, stdin=subprocess.PIPE) as pyprof:
        pyprof.stdout.readline()
        copy.unlink()
        shutil.copy("/bin/false", copy)
        assert "<module>" in pyprof.communicate("\n", timeout=PATIENCE)[0]


def test_a_limit_on_the_size_of_files():
    result = run(*TO_STDOUT, "--", *WORK, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)))
    assert "<module>" in result.stdout, result.stderr


@pytest.mark.unsanitized
def test_started_through_the_loader():
    loader = re.search(r"/\S*/ld-linux\S*", Path("/proc/self/maps").read_text())[0]
    result = run_command(loader, PYPROF, *TO_STDOUT, "--", *WORK)
    assert "<module>" in result.stdout, result.stderr


@needs_root
@pytest.mark.unsanitized
def test_without_proc():
    result = run_command(*after_mounting("mount -t tmpfs none /proc"), PYPROF, *TO_STDOUT, "--", *WORK)
    assert "/proc is not mounted" in result.stderr


@needs_root
@pytest.mark.unsanitized
def test_file_capabilities_reach_the_sampler_and_not_the_command():
    cap_sys_ptrace, revision_2_effective = 1 << 19, 0x02000001
    capability = b"".join(word.to_bytes(4, "little") for word in (revision_2_effective, cap_sys_ptrace, 0, 0, 0))
    with public_folder() as folder, ready(SYSTEM_PYTHON, "-c", WAIT) as target:
        os.setxattr(folder / "pyprof", "security.capability", capability)
        dumped = run_command(*NOBODY, folder / "pyprof", "dump", "-p", target.pid)
        assert "<module>" in dumped.stdout, dumped.stderr
        launched = run_command(*NOBODY, folder / "pyprof", *TO_STDOUT, "--", "cat", "/proc/self/status", cwd=folder)
        assert f"CapPrm:\t{0:016}" in launched.stdout, launched.stderr
