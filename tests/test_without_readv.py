"""Where a seccomp filter or the kernel refuses process_vm_readv, every command reads /proc/PID/mem."""

import errno

import pytest

from compiling import compile_program
from confinement import NOBODY, needs_root, public_folder
from harness import PYPROF, SYSTEM_PYTHON, WAIT, WORKLOADS, Recording, parse_raw, ready, run_command

BUSY = WORKLOADS / "busy.py"
SPINNING = ("<module>", "spin", "busy_app")


@pytest.fixture(scope="module")
def refusing():
    with public_folder() as folder:
        yield compile_program("refusing.c", folder / "refusing")


@pytest.fixture
def without_readv(refusing):
    """Runs a pyprof that may not call process_vm_readv, and returns what it printed."""

    def run_pyprof(*arguments, error=errno.EPERM):
        result = run_command(refusing, "process_vm_readv", error, PYPROF, *arguments)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    return run_pyprof


@pytest.mark.parametrize("sampler", [pytest.param("bpf", marks=pytest.mark.bpf), "ptrace", "read"])
def test_record_without_process_vm_readv(without_readv, sampler, tmp_path):
    output = tmp_path / "out.txt"
    options = ("--engine", sampler, "-r", 500, "-o", output)
    without_readv("record", *options, "--", SYSTEM_PYTHON, BUSY, "app", 0.15, error=errno.ENOSYS)
    profile = Recording(parse_raw(output.read_text()))
    assert profile.python_stacks("busy_app") == {SPINNING}
    assert not profile.within("busy_app").within("[unwind failed]").total


def test_the_other_commands_without_process_vm_readv(without_readv):
    assert "busy_app" in without_readv("top", "--delay", 0.1, "--", SYSTEM_PYTHON, BUSY, "app", 0.4)
    code = "def keep(): return bytearray(1 << 24)\nkept = keep()"
    assert "keep" in without_readv("heap", "--", SYSTEM_PYTHON, "-c", code)
    with ready(SYSTEM_PYTHON, "-c", f"def wait(): {WAIT}\nwait()") as target:
        assert "wait (<string>:1)" in without_readv("dump", "-p", target.pid)
        assert f"so pyprof reads /proc/{target.pid}/mem" in without_readv("doctor", "-p", target.pid)
        without_readv("calls", "-p", target.pid, "-d", 0.05)
        without_readv("heap", "-p", target.pid, "-d", 0.05)


@needs_root
def test_another_users_memory_file_needs_one_more_capability(refusing):
    def examine(pid, capabilities):
        rights = ("setpriv", "--reuid=65533", f"--inh-caps={capabilities}", f"--ambient-caps={capabilities}")
        pyprof = (refusing, "process_vm_readv", errno.EPERM, refusing.parent / "pyprof")
        return run_command(*rights, *pyprof, "dump", "-p", pid)

    with ready(*NOBODY, SYSTEM_PYTHON, "-c", WAIT) as target:
        assert "belongs to another user (uid 65534)" in examine(target.pid, "-all").stderr
        assert "the capability DAC_READ_SEARCH" in examine(target.pid, "+sys_ptrace").stderr
        assert "<module> (<string>:1)" in examine(target.pid, "+sys_ptrace,+dac_read_search").stdout
