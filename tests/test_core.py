"""`pyprof dump --core`, on core files from the kernel and from gcore."""

import os
import random
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from compiling import compile_library
from dumps import blocked, by_name, dump_json, dump_text, frame_names
from harness import SYSTEM_PYTHON, WORKLOADS, ready, run


def gcore(pid, folder):
    core = folder / "gcore"
    command = ["gdb", "-batch", "-nx", "--readnever", "-p", str(pid), "-ex", f"gcore {core}"]
    subprocess.run(command, check=True, capture_output=True)
    return core


def kernel_core(target, folder, crash):
    """Kills a target that was started in `folder`."""
    pattern = Path("/proc/sys/kernel/core_pattern").read_text()
    most = resource.getrlimit(resource.RLIMIT_CORE)[1]
    if not pattern.startswith("core") or most == 0:
        pytest.skip("this machine does not write core files to the working directory")
    resource.prlimit(target.pid, resource.RLIMIT_CORE, (most, most))
    crash()
    target.wait()
    (core,) = folder.glob("core*")
    return core


def failure(core):
    result = run("dump", "--core", core)
    assert (result.returncode, result.stdout) == (1, "")
    return result.stderr


@pytest.fixture(autouse=True)
def remove_large_files(tmp_path):
    yield
    shutil.rmtree(tmp_path)


@pytest.fixture(scope="module")
def sample_core(tmp_path_factory):
    with blocked(SYSTEM_PYTHON) as target:
        core = gcore(target.pid, tmp_path_factory.mktemp("sample"))
    yield core
    core.unlink()


@pytest.mark.releases("2.7", "3.7", "3.11", "3.15")
def test_gcore_shows_what_the_live_process_did(python, tmp_path):
    with blocked(python.path) as target:
        live = dump_json("-p", target.pid, "-l")
        core = gcore(target.pid, tmp_path)
    assert dump_json("--core", core, "-l") == live


def test_arguments_show_only_on_request(tmp_path):
    (tmp_path / "app.py").write_text("print(flush=True)\ninput()")
    with ready(SYSTEM_PYTHON, "-S", "app.py", "secret", cwd=tmp_path) as target:
        core = kernel_core(target, tmp_path, lambda: target.send_signal(signal.SIGABRT))
    assert f": {SYSTEM_PYTHON} -S app.py\n" in dump_text("-c", core)
    assert f": {SYSTEM_PYTHON} -S app.py secret\n" in dump_text("-c", core, "--arguments")


@pytest.mark.releases("3.13")
def test_kernel_core_shows_the_same_and_the_signal(python, tmp_path):
    with blocked(python.path, cwd=tmp_path) as target:
        live = dump_json("-p", target.pid, "-l")
        core = kernel_core(target, tmp_path, lambda: target.send_signal(signal.SIGABRT))
    assert dump_json("-c", core, "-l") == live
    text = dump_text("-c", core)
    assert text.startswith(f"Signal 6: {core}\nProcess {target.pid}: ")
    assert f'\n\nThread {target.pid}: "MainThread"\n    [signal 6]\n' in text


def test_changed_and_missing_library(tmp_path):
    library = compile_library(WORKLOADS / "sandwich.c", tmp_path / "libextra.so", "-Wl,--build-id=0x0123")
    with blocked(SYSTEM_PYTHON, env=os.environ | {"LD_PRELOAD": str(library)}) as target:
        core = gcore(target.pid, tmp_path)
    assert run("dump", "-c", core).stderr == ""
    compile_library(WORKLOADS / "sandwich.c", library, "-Wl,--build-id=0x4567")
    assert f"{library} has changed" in run("dump", "-c", core).stderr
    library.unlink()
    assert f"{library} is missing" in run("dump", "-c", core).stderr
    assert "reads" in frame_names(by_name(dump_json("-c", core))["reader"])


def test_missing_interpreter(tmp_path):
    copy = Path(shutil.copy(SYSTEM_PYTHON, tmp_path / "python3"))
    with blocked(copy) as target:
        core = gcore(target.pid, tmp_path)
    copy.unlink()
    assert f"{copy} is missing" in failure(core)


def test_files_that_are_no_python_core(sample_core, tmp_path):
    cut = tmp_path / "cut"
    for size in 100, 5000, sample_core.stat().st_size // 2:
        cut.write_bytes(sample_core.read_bytes()[:size])
        assert "is truncated" in failure(cut)
    assert "not a core file" in failure(__file__)
    assert "not a core file" in failure(SYSTEM_PYTHON)
    assert "not a core file" in failure(tmp_path)
    assert "No such file" in failure(tmp_path / "absent")
    with ready("sh", "-c", "echo; read line") as shell:
        assert "not from a CPython process" in failure(gcore(shell.pid, tmp_path))


def test_damaged_headers_and_notes_never_crash(sample_core, tmp_path):
    core = Path(shutil.copy(sample_core, tmp_path))
    size, chance = core.stat().st_size, random.Random(1)
    with core.open("r+b", buffering=0) as file:
        head = file.read(2500)
        for _ in range(40):
            # gcore puts the segment table first and the notes last.
            for place in chance.randrange(64, 2500), *(size - chance.randrange(1, 20000) for _ in range(20)):
                os.pwrite(file.fileno(), chance.randbytes(1), place)
            result = run("dump", "-c", core, "-l")
            assert result.returncode == 0 or (result.returncode == 1 and "pyprof: error" in result.stderr), (
                result.stderr
            )
            os.pwrite(file.fileno(), head, 0)


@pytest.mark.releases("3.8")
def test_stack_overflow_keeps_the_python_frames(python, tmp_path):
    script = "import sys\nsys.setrecursionlimit(10**7)\ndef again(_): again(0)\nprint(flush=True)\nagain(input())"
    with ready(python.path, "-c", script, cwd=tmp_path) as target:
        core = kernel_core(target, tmp_path, lambda: print(file=target.stdin, flush=True))
    (thread,) = dump_json("-c", core)
    assert thread["owns_gil"]
    assert frame_names(thread).count("again") > 1000
    assert frame_names(thread)[-1] == "<module>"
