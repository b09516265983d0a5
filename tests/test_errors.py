"""Each failure names its real cause and the cure, in the same words from record and from doctor."""

import os
import re
import shutil
from pathlib import Path

import pytest

from compiling import compile_program, fake_python
from confinement import NOBODY, WITHOUT_SYS_PTRACE, after_mounting, needs_root, public_folder, with_yama
from harness import PYPROF, SYSTEM_PYTHON, WAIT, children, ready, run_command, started, thread_states, wait_until

UNDUMPABLE = f"import ctypes; PR_SET_DUMPABLE = 4; ctypes.CDLL(None).prctl(PR_SET_DUMPABLE, 0); {WAIT}"


@pytest.fixture(scope="module")
def public_pyprof():
    with public_folder() as folder:
        yield folder / "pyprof"


def assert_refused(pid, pattern, pyprof=(PYPROF,)):
    recorded = run_command(*pyprof, "record", "-p", pid, "-d", 1, "-f", "raw", "-o", "-")
    assert (recorded.returncode, recorded.stdout) == (1, ""), recorded.stderr
    assert re.search(f"pyprof: error: .*{pattern}", recorded.stderr), recorded.stderr
    examined = run_command(*pyprof, "doctor", "-p", pid)
    assert examined.returncode == 1, examined.stdout + examined.stderr
    assert re.search(f"FAIL .*{pattern}", examined.stdout), examined.stdout


def test_no_such_process():
    beyond = int(Path("/proc/sys/kernel/pid_max").read_text())
    assert_refused(beyond, f"there is no process {beyond}; `pgrep")


def test_a_zombie():
    with started("true") as target:
        wait_until(lambda: thread_states(target.pid) == {"Z"})
        assert_refused(target.pid, rf"has ended, and is a zombie until its parent \({os.getpid()}\)")


def test_a_kernel_thread():
    if not Path("/proc/2/comm").exists() or Path("/proc/2/comm").read_text() != "kthreadd\n":
        pytest.skip("a PID namespace shows no kernel threads")
    assert_refused(2, "process 2 is a kernel thread")


def test_not_python():
    with ready("sh", "-c", "echo; cat; true") as target:
        assert_refused(target.pid, r"\(sh -c\) nor its children run CPython; `pgrep")


@pytest.mark.parametrize(
    ("version", "pattern"),
    [
        (0x030410F0, r"CPython 3\.4\.16 is not supported: pyprof reads .* 2\.7 and 3\.5 to"),
        (0x036300F0, r"CPython 3\.99\.0 is not supported"),
        (0x030C00A3, r"CPython 3\.12\.0a3 is a pre-release"),
    ],
    ids=["old", "new", "alpha"],
)
def test_an_unsupported_version(tmp_path, version, pattern):
    with ready(fake_python(tmp_path, version)) as target:
        assert_refused(target.pid, pattern)


@pytest.mark.parametrize("launcher", [(), ("sh", "-c", '"$@"; true', "sh")], ids=["itself", "child"])
def test_pypy(launcher):
    if not shutil.which("pypy3"):
        pytest.skip("needs pypy3")
    with ready(*launcher, "pypy3", "-c", WAIT) as target:
        pypy = children(target.pid)[0] if launcher else target.pid
        assert_refused(target.pid, f"process {pypy} runs PyPy, and pyprof reads only CPython")


def test_a_32_bit_program(tmp_path):
    with started(compile_program("pause32.S", tmp_path / "pause32", "-m32", "-nostdlib", "-static")) as target:
        assert_refused(target.pid, "is a 32-bit program.*use a 64-bit build")


@needs_root
def test_another_users_process(public_pyprof):
    with ready(SYSTEM_PYTHON, "-c", WAIT) as target:
        assert_refused(target.pid, r"another user \(uid 0\); run pyprof with sudo", (*NOBODY, public_pyprof))


@needs_root
def test_a_launcher_whose_child_is_out_of_reach(public_pyprof):
    with ready(*NOBODY, "sh", "-c", '"$@"; true', "sh", SYSTEM_PYTHON, "-c", UNDUMPABLE) as target:
        pattern = f"process {children(target.pid)[0]}, which .* not dumpable; run pyprof with sudo"
        assert_refused(target.pid, pattern, (*with_yama(0), *NOBODY, public_pyprof))


@needs_root
@pytest.mark.parametrize("user", [(), NOBODY], ids=["root", "nobody"])
def test_root_without_sys_ptrace(user):
    with ready(*user, SYSTEM_PYTHON, "-c", WAIT) as target:
        assert_refused(target.pid, "--cap-add SYS_PTRACE", (*WITHOUT_SYS_PTRACE, PYPROF))


@needs_root
def test_root_of_a_user_namespace():
    with ready(SYSTEM_PYTHON, "-c", WAIT) as target:
        assert_refused(target.pid, "outside the user namespace", ("unshare", "--map-root-user", PYPROF))


@needs_root
@pytest.mark.parametrize(
    ("scope", "cure"),
    [(1, "let pyprof launch the program, or else run pyprof with sudo"), (2, "run pyprof with sudo"), (3, ".*reboot")],
)
def test_yama(public_pyprof, scope, cure):
    """The target is not dumpable, so that the kernel denies the read as Yama would."""
    with ready(*NOBODY, SYSTEM_PYTHON, "-c", UNDUMPABLE) as target:
        assert_refused(
            target.pid, f"ptrace_scope is {scope}, [^;]*; {cure}", (*with_yama(scope), *NOBODY, public_pyprof)
        )


@needs_root
@pytest.mark.parametrize("level", [1, 2])
def test_hidepid(public_pyprof, level):
    hiding = after_mounting(f"mount -t proc -o hidepid={level} proc /proc")
    with ready(SYSTEM_PYTHON, "-c", WAIT) as target:
        assert_refused(target.pid, "mounted with hidepid; run pyprof with sudo", (*hiding, *NOBODY, public_pyprof))


@needs_root
def test_the_proc_of_another_pid_namespace():
    # LeakSanitizer needs the right /proc too.
    pyprof = ("env", "LSAN_OPTIONS=detect_leaks=0", "unshare", "--pid", "--fork", PYPROF)
    assert_refused(1, "/proc belongs to another PID namespace.*--mount-proc", pyprof)
