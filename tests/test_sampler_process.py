"""pyprof starts its sampler process by executing itself, and that works however pyprof was started."""

import os
import re
import resource
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from compiling import compile_library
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


@pytest.mark.unsanitized
def test_ctrl_c_while_the_sampler_is_loading_reaches_the_command(tmp_path):
    source = tmp_path / "interrupt.c"
    source.write_text("""
        #include <signal.h>
        #include <string.h>
        __attribute__((constructor)) static void interrupt_group(int count, char **words)
        {
            if (count > 1 && strcmp(words[1], "--internal-sampler") == 0) kill(0, SIGINT);
        }""")
    environment = os.environ | {"LD_PRELOAD": str(compile_library(source, tmp_path / "interrupt.so"))}
    default_sigint = "env", "--default-signal=INT"
    result = run_command(*default_sigint, PYPROF, *TO_STDOUT, "--", "true", env=environment, start_new_session=True)
    assert result.returncode == 128 + signal.SIGINT, result.stderr


def test_the_command_inherits_only_what_pyprof_did():
    def prepare():
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR2, signal.SIGRTMAX})
        for ignored in signal.SIGCHLD, signal.SIGHUP:
            signal.signal(ignored, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_NOFILE, (100, 200))
        os.close(0)

    own_state = "/proc/self/status", "/proc/self/limits", "/proc/self/timerslack_ns", "/proc/self/environ"
    for command in ("grep", "-Ea", "^(Sig[BI]|Max|[0-9])|=", *own_state), ("ls", "/proc/self/fd"):
        profiled = run("record", "-o", os.devnull, "--", *command, preexec_fn=prepare)
        assert profiled.stdout == run_command(*command, preexec_fn=prepare).stdout != ""


def give_sys_ptrace(path):
    cap_sys_ptrace, revision_2_effective = 1 << 19, 0x02000001
    capability = b"".join(word.to_bytes(4, "little") for word in (revision_2_effective, cap_sys_ptrace, 0, 0, 0))
    os.setxattr(path, "security.capability", capability)


@needs_root
@pytest.mark.unsanitized
def test_with_file_capabilities_only_pyprof_can_start_the_sampler():
    """The sampler trusts its channel and its shared memory, so it must not read a message from anyone else."""
    ours, theirs = socket.socketpair()
    with ours, theirs, public_folder() as folder:
        give_sys_ptrace(folder / "pyprof")
        ours.send(b"?")
        ours.shutdown(socket.SHUT_WR)
        assert run_command(*NOBODY, folder / "pyprof", "--internal-sampler", 0, stdin=theirs).returncode == 1
        assert theirs.recv(1) == b"?"


@needs_root
@pytest.mark.unsanitized
def test_file_capabilities_reach_the_sampler_and_not_the_command():
    with public_folder() as folder, ready(SYSTEM_PYTHON, "-c", WAIT) as target:
        give_sys_ptrace(folder / "pyprof")
        dumped = run_command(*NOBODY, folder / "pyprof", "dump", "-p", target.pid)
        assert "<module>" in dumped.stdout, dumped.stderr
        launched = run_command(*NOBODY, folder / "pyprof", *TO_STDOUT, "--", "cat", "/proc/self/status", cwd=folder)
        assert f"CapPrm:\t{0:016}" in launched.stdout, launched.stderr
