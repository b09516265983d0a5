"""A stripped program that holds CPython and exports nothing is read, or refused with a cure that works."""

import json
import os
import subprocess
from pathlib import Path

import pytest

import interpreters
from compiling import compile_program
from dumps import dump_json, python_frames
from harness import SYSTEM_PYTHON, WAIT, WORKLOADS, ready, record, run

BUSY = WORKLOADS / "busy.py"
SPINNING = ("<module>", "spin", "busy_app")
LAUNCHER = "int Py_BytesMain(int, char **); int main(int count, char **words) { return Py_BytesMain(count, words); }"


def link_statically(python, folder, source, *flags):
    """A stripped program that holds this interpreter and exports nothing, and the environment that it needs."""
    ask = "import json, sysconfig; print(json.dumps(sysconfig.get_config_vars()))"
    build = json.loads(subprocess.check_output([python, "-c", ask]))
    libraries = [word for word in f"{build['LIBS']} {build['MODLIBS']} -lm".split() if word.startswith("-l")]
    archive = Path(build["LIBPL"]) / build["LIBRARY"]
    (folder / "main.c").write_text(source)
    program = compile_program(folder / "main.c", folder / "host", "-s", "-fno-lto", *flags, archive, *libraries)
    return program, os.environ | {"PYTHONHOME": build["prefix"]}


def pyenv_python(release):
    found = [python for python in interpreters.find() if python.id == f"{release}-pyenv"]
    if not found:
        pytest.skip(f"needs the static library of a CPython {release} from pyenv")
    return found[0]


@pytest.fixture(scope="module")
def nameless(tmp_path_factory):
    return link_statically(SYSTEM_PYTHON, tmp_path_factory.mktemp("nameless"), LAUNCHER, "-no-pie")


def test_a_program_that_exports_nothing(nameless, engine):
    program, environment = nameless
    profile = record("--engine", engine, "-r", 500, "--", program, BUSY, "app", 0.15, env=environment)
    assert profile.python_stacks("busy_app") == {SPINNING}
    assert not profile.within("busy_app").within("[unwind failed]").total
    version = subprocess.check_output([SYSTEM_PYTHON, "-V"], text=True).split()[1]
    assert f"CPython {version})" in profile.stderr


def assert_dumps(program, environment):
    with ready(program, "-Sc", f"def wait(): {WAIT}\nwait()", env=environment) as target:
        (thread,) = dump_json("-p", target.pid)
        examined = run("doctor", "-p", target.pid)
    assert [frame["name"] for frame in python_frames(thread)] == ["wait", "<module>"]
    assert examined.returncode == 0, examined.stdout
    return examined.stdout


def test_dump_of_a_program_that_exports_nothing(nameless):
    assert_dumps(*nameless)


@pytest.mark.unsanitized
@pytest.mark.parametrize("release", ["3.7", "3.9", "3.10"])
def test_each_release_is_recognised_without_symbols(tmp_path, release):
    python = pyenv_python(release)
    source = LAUNCHER.replace("Py_BytesMain", "_Py_UnixMain") if release == "3.7" else LAUNCHER
    assert "CPython {}.{}.{} in".format(*python.version) in assert_dumps(
        *link_statically(python.path, tmp_path, source)
    )


@pytest.mark.unsanitized
def test_an_old_release_without_symbols_is_refused_with_a_cure_that_works(tmp_path):
    python, source = pyenv_python("2.7").path, LAUNCHER.replace("Py_BytesMain", "Py_Main")
    program, environment = link_statically(python, tmp_path, source)
    with ready(program, "-Sc", WAIT, env=environment) as target:
        assert "link the program with -rdynamic" in run("dump", "-p", target.pid).stderr
        assert "link the program with -rdynamic" in run("doctor", "-p", target.pid).stdout
    assert_dumps(*link_statically(python, tmp_path, source, "-rdynamic"))
