"""record finds the interpreter wherever it is: in a child, behind a launcher, in a container, in a deleted file."""

import errno
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import interpreters
from compiling import compile_program, library_of, python_from_library
from confinement import NEW_PID_NAMESPACE, NOBODY, after_mounting, needs_root, public_folder
from frozen import freeze, tool
from harness import (
    PATIENCE,
    PYPROF,
    SYSTEM_PYTHON,
    WORKLOADS,
    Recording,
    children,
    names,
    parse_raw,
    ready,
    record,
    reported_pids,
    run,
    run_command,
    started,
    wait_for_cpu_time,
)

BUSY = WORKLOADS / "busy.py"
FAST = ("-r", 500)
SECONDS = 0.15  # of CPU time, so that a loaded machine gives as many samples
SPINNING = ("<module>", "spin", "busy_app")


def assert_spins(profile):
    """The Python stack is whole, and native frames are named too."""
    assert profile.python_stacks("busy_app") == {SPINNING}, profile.stderr
    assert profile.within("busy_app").share(lambda stack: "__libc_start_main" in names(stack)) > 0.9


def record_attached(pyprof, pid, *options, spinner=None):
    """The output and the messages of a recording that lasts while `spinner`, by default the target, computes."""
    with started(*pyprof, "record", *FAST, *options, "-p", pid, stderr=subprocess.PIPE) as process:
        announcement = process.stderr.readline()
        assert "sampling process" in announcement, announcement
        wait_for_cpu_time(spinner or pid, 0.1)
        process.send_signal(signal.SIGINT)
        output, messages = process.communicate(timeout=PATIENCE)
    assert process.returncode == 0, messages
    return output, announcement + messages


def attach(pid, engine, pyprof=(PYPROF,), spinner=None):
    options = ("--engine", engine, "--native-all", "--full-filenames", "-f", "raw", "-o", "-")
    output, messages = record_attached(pyprof, pid, *options, spinner=spinner)
    return Recording(parse_raw(output), stderr=messages)


def shared_pythons():
    """One interpreter of each release that has a libpython beside it."""
    found = {p.release: p for p in interpreters.find() if list(Path(p.path).parent.parent.glob("lib/libpy*.so.1.0"))}
    if len(found) < 2:
        pytest.skip("needs two releases built with --enable-shared, as by pyenv")
    return list(found.values())


@pytest.mark.releases("2.7")
def test_an_exec_into_another_release(engine, python):
    code = "import busy, os, sys; busy.spin('before', sys.argv[-1]); os.execv(sys.argv[1], sys.argv[1:])"
    command = (sys.executable, "-Bc", code, python.path, BUSY, "app", SECONDS)
    profile = record("--engine", engine, *FAST, "--", *command, cwd=WORKLOADS)
    assert profile.python_stacks("busy_before") == {("<module>", "spin", "busy_before")}
    assert profile.python_stacks("busy_app") == {SPINNING}


def record_launcher(engine, *command, **options):
    """Checks that record names the process with the interpreter, and returns whether that was a descendant."""
    profile = record("--engine", engine, *FAST, "--", *command, "app", SECONDS, **options)
    assert profile.python_stacks("busy_app") == {SPINNING}
    assert f"sampling process {reported_pids(profile.stdout)['app']} (CPython " in profile.stderr
    return "started by" in profile.stderr


def test_a_shell_script(engine, tmp_path):
    (tmp_path / "app").write_text(f'#!/bin/sh\nsleep 0.05\n"{sys.executable}" "{BUSY}" "$@"\ntrue\n')
    (tmp_path / "app").chmod(0o755)
    assert record_launcher(engine, "./app", cwd=tmp_path)


def test_each_python_of_a_launcher_is_named(engine):
    script = f'"$0" "$1" one {SECONDS} & "$0" "$1" two {SECONDS}; wait'
    profile = record("--engine", engine, *FAST, "--", "sh", "-c", script, sys.executable, BUSY)
    announced = re.findall(r"sampling process (\d+)", profile.stderr)
    assert sorted(map(int, announced)) == sorted(reported_pids(profile.stdout).values())
    assert profile.within("busy_one").total and profile.within("busy_two").total


def test_the_shim_of_pyenv(engine):
    managed = [Path(python.path) for python in interpreters.find() if python.origin == "pyenv"]
    if not managed:
        pytest.skip("needs pyenv with an interpreter installed")
    version = managed[-1].parents[1]
    shim = version.parents[1] / "shims" / "python"
    assert not record_launcher(engine, shim, BUSY, env=os.environ | {"PYENV_VERSION": version.name})


def test_uv_run(engine, tmp_path):
    uv = (tool("uv"), "run", "--offline", "--no-config", "--no-project", "--cache-dir", tmp_path)
    # The first run also starts Python to ask it about itself.
    assert run_command(*uv, "--python", sys.executable, BUSY, "app", 0, cwd=tmp_path).returncode == 0
    assert record_launcher(engine, *uv, "--python", sys.executable, BUSY, cwd=tmp_path)


@pytest.fixture(scope="module")
def frozen_app(tmp_path_factory):
    return freeze(BUSY, tmp_path_factory.mktemp("frozen"))


def test_a_pyinstaller_program(engine, frozen_app):
    assert record_launcher(engine, "./app", cwd=frozen_app.parent)


def test_an_agent_in_a_pyinstaller_program(frozen_app):
    assert "busy_app" in run("calls", "--", frozen_app, "app", 0.01).stdout


def test_attaching_to_a_launcher(engine):
    with ready("sh", "-c", '"$@"; true', "sh", sys.executable, BUSY, "app") as shell:
        app = reported_pids(shell.greeting)["app"]
        profile = attach(shell.pid, engine, spinner=app)
    assert_spins(profile)
    assert re.search(rf"process {app} .*started by {shell.pid}", profile.stderr)


@pytest.fixture(scope="module")
def embedder(tmp_path_factory):
    return compile_program("embedder.c", tmp_path_factory.mktemp("embedder") / "embedder", "-pthread", "-ldl")


@pytest.mark.parametrize("count", [1, 2], ids=["one", "two"])
def test_interpreters_loaded_late(engine, embedder, tmp_path, count):
    arguments = []
    for number, python in enumerate(shared_pythons()[-count:]):
        code = f"import sys; sys.dont_write_bytecode = 1; sys.path.append({str(WORKLOADS)!r}); import busy\n"
        arguments += [library_of(python), code + f"busy.spin('in{number}', {2 * SECONDS})"]
    output = tmp_path / "out.txt"
    command = (PYPROF, "record", "--engine", engine, *FAST, "-o", output, "--", embedder, *arguments)
    # An embedded interpreter would take its library from the python3 on the PATH.
    with ready(*command, env=os.environ | {"PATH": str(tmp_path)}) as pyprof:
        pyprof.communicate("\n", timeout=PATIENCE)
    assert pyprof.returncode == 0
    profile = Recording(parse_raw(output.read_text()))
    for name in (f"busy_in{number}" for number in range(count)):
        assert profile.python_stacks(name) == {("<module>", "spin", name)}
        assert profile.within(name).share(lambda stack: "host_interpreter" in names(stack)) > 0.9


@pytest.mark.releases("3.8", "3.12", "3.14t")
def test_a_subinterpreter(engine, python):
    profile = record("--engine", engine, *FAST, "--", python.path, "-B", WORKLOADS / "subinterpreter.py", SECONDS)
    assert {stack[-4:] for stack in profile.python_stacks("busy_inner")} == {
        ("enter", "<module>", "spin", "busy_inner")
    }
    assert profile.python_stacks("busy_outer") == {("<module>", "spin", "busy_outer")}


def private_copy(folder):
    """A script that puts the interpreter where only its own mount namespace has it."""
    return f"mount -t tmpfs none {folder}; cp {SYSTEM_PYTHON} {folder}/python; cp {BUSY} {folder}"


@needs_root
def test_other_mount_and_pid_namespaces(engine, tmp_path):
    (tmp_path / "python").write_text("another file by the same name")
    container = (*after_mounting(private_copy(tmp_path)), *NEW_PID_NAMESPACE)
    with ready(*container, tmp_path / "python", tmp_path / "busy.py", "app") as outer:
        assert outer.greeting == "app 1\n"
        assert_spins(attach(children(outer.pid)[0], engine))


def jail(folder):
    mounts = f"mount -t tmpfs none {folder}; cd {folder}; mkdir usr; mount --rbind /usr usr; ln -s usr/* ."
    return after_mounting(f"{mounts}; cp {SYSTEM_PYTHON} python; mkdir jailed; cp {BUSY} jailed")


@needs_root
def test_a_chroot(engine, tmp_path):
    with ready(*jail(tmp_path), "chroot", tmp_path, "/python", "/jailed/busy.py", "app") as target:
        assert_spins(attach(target.pid, engine))


@pytest.fixture(scope="module", params=[None, "EPERM", "ENOSYS"], ids=["openat2", "EPERM", "ENOSYS"])
def opening(request, tmp_path_factory):
    """A command for pyprof, with openat2 allowed or refused."""
    if not request.param:
        return (PYPROF,)
    refusing = compile_program("refusing.c", tmp_path_factory.mktemp("refusing") / "refusing")
    return (refusing, "openat2", getattr(errno, request.param), PYPROF)


@needs_root
@pytest.mark.parametrize(
    ("link", "label"), [("/jailed/busy.py", "jailed/busy.py"), (BUSY, "busy.py")], ids=["in", "out"]
)
def test_a_link_in_a_chroot_is_followed_only_within_it(opening, tmp_path, link, label):
    script = f"ln -s {link} jailed/__init__.py; exec chroot . /python /jailed/busy.py app"
    with ready(*jail(tmp_path), "sh", "-c", script) as target:
        stacks, _ = record_attached(opening, target.pid, "--idle", "--no-native", "-f", "raw", "-o", "-")
    assert f"spin ({label}:" in stacks


@needs_root
@pytest.mark.parametrize(
    ("link", "is_read"),
    [("../" * 20 + "jailed/busy.py", True), (BUSY, False), ("../" * 20 + str(BUSY), False), ("link.py", False)],
    ids=["in", "out", "up", "loop"],
)
def test_a_source_with_a_relative_name_is_read_only_within_the_chroot(opening, tmp_path, link, is_read):
    code = "import os; os.chdir('/jailed'); exec(compile(open('busy.py').read(), 'link.py', 'exec'))"
    script = f'ln -s {link} jailed/link.py; exec chroot . /python -c "{code}" app'
    with ready(*jail(tmp_path), "sh", "-c", script) as target:
        text, _ = record_attached(opening, target.pid, "--idle", "--no-native", "-f", "text", "--by", "line")
    assert "spin (link.py:" in text
    assert ("float(seconds)" in text) == is_read


@needs_root
def test_pyprof_inside_a_pid_namespace(engine):
    options = ("--engine", engine, *FAST, "--native-all", "-f", "raw", "-o", "-")
    result = run_command(*NEW_PID_NAMESPACE, PYPROF, "record", *options, "--", sys.executable, BUSY, "app", SECONDS)
    assert result.returncode == 0, result.stderr
    assert_spins(Recording(parse_raw(result.stdout.partition("\n")[2]), stderr=result.stderr))


def spoil(path, how):
    path.unlink()
    if how == "replaced":
        shutil.copy("/bin/sh", path)


def copy_interpreter(folder, part):
    """Returns the copied file, and the command that runs Python from it."""
    if part == "binary":
        copy = Path(shutil.copy(SYSTEM_PYTHON, folder / "python"))
        return copy, [copy]
    library = Path(shutil.copy(next(Path("/usr/lib").glob("*/libpython3.*.so.1.0")), folder))
    return library, [python_from_library(library, folder)]


@pytest.mark.parametrize("how", ["deleted", "replaced"])
@pytest.mark.parametrize("part", ["binary", "library"])
def test_a_file_that_is_gone(engine, tmp_path, part, how):
    copy, python = copy_interpreter(tmp_path, part)
    with ready(*python, BUSY, "app") as target:
        spoil(copy, how)
        assert f"{copy} (deleted)" in Path(f"/proc/{target.pid}/maps").read_text()
        assert_spins(attach(target.pid, engine))


@needs_root
@pytest.mark.parametrize("how", ["deleted", "replaced"])
@pytest.mark.parametrize("part", ["binary", "library"])
def test_a_file_that_is_gone_without_privileges(part, how):
    with public_folder() as folder:
        copy, python = copy_interpreter(folder, part)
        with ready(*NOBODY, *python, folder / "busy.py", "app") as target:
            spoil(copy, how)
            assert_spins(attach(target.pid, "auto", pyprof=(*NOBODY, folder / "pyprof")))


@needs_root
@pytest.mark.releases("2.7", "3.5", "3.10", "3.14t")
def test_the_release_is_recognised_from_memory_alone(python):
    """Without privileges a deleted file is rebuilt from memory, and then has no sections."""
    prefix = Path(python.path).parent.parent
    with public_folder() as folder:
        (folder / "lib").mkdir()
        (folder / "home").mkdir()
        originals = {folder / "python": python.path} | {folder / "lib" / p.name: p for p in prefix.glob("lib/libpy*.0")}
        for copy, original in originals.items():
            shutil.copy(original, copy)
        # The interpreter may be installed where only root can reach it.
        variables = (f"PYTHONHOME={folder}/home", f"LD_LIBRARY_PATH={folder}/lib")
        command = (*after_mounting(f"mount --bind {prefix} {folder}/home"), *NOBODY, "env", *variables)
        with ready(*command, folder / "python", "-S", folder / "busy.py", "app") as target:
            for copy in originals:
                copy.unlink()
            profile = attach(target.pid, "auto", pyprof=(*NOBODY, folder / "pyprof"))
    assert profile.python_stacks("busy_app") == {SPINNING}
    assert "CPython {}.{}.{}".format(*python.version) in profile.stderr
