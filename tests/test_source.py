"""Outputs hold the source of sampled functions only, as their process could read it, and say that they do."""

import base64
import os
import re
import signal
import struct
import subprocess
import sys
import time
import zlib

import pytest

from agents import measuring, reply
from compiling import compile_library
from confinement import NOBODY, after_mounting, needs_root, public_folder
from harness import PATIENCE, PYPROF, SYSTEM_PYTHON, WAIT, WORKLOADS, ready, recording, run, wait_until

NEIGHBOURS = WORKLOADS / "neighbours.py"
BY_LINE = ("-f", "csv", "--by", "line", "-o", "-")
STEPS = """import sys
def work():
    kept = bytearray(1 << 22); print(flush=True); sys.stdin.readline()  # {0} first
    print(flush=True); sys.stdin.readline()  # {0} second
work()
"""
LIBRARY = r"""
#include <unistd.h>
static __attribute__((noinline)) long only_in_debug_file(char *c) { return write(1, "\n", 1) + read(0, c, 1); }
long wait_here(void) { char c; return only_in_debug_file(&c); }
"""


def data_of(page):
    return zlib.decompress(base64.b64decode(re.search(r'id="data"[^>]*>([^<]*)', page)[1])).decode()


def unpacked(path):
    """The text of an output. A recording's page has all the source that the recording holds."""
    if path.suffix == ".pyprof":
        return data_of(run("report", path, "-f", "html", "-o", "-").stdout)
    return data_of(path.read_text()) if path.suffix == ".html" else path.read_text()


def waiting_source(pid):
    return run("record", "-p", pid, "--idle", "-d", 0.1, *BY_LINE).stdout


def test_no_line_of_a_function_that_was_not_sampled(tmp_path):
    paths = [tmp_path / name for name in ("a.pyprof", "a.html", "a.csv", "a.svg", "a.json")]
    with ready(sys.executable, NEIGHBOURS, PATIENCE) as target:
        result = run("record", "-p", target.pid, "-d", 0.3, "--idle", "--by", "line", *(f"-o{path}" for path in paths))
    for path in paths:
        text = unpacked(path)
        holds_source = path.suffix in (".pyprof", ".html", ".csv")
        assert "UNSAMPLED" not in text
        assert ("sum(range(" in text or "while time" in text) == holds_source
    assert "def connect(" in unpacked(paths[0])
    assert "the pyprof, html and csv outputs hold source code; --no-source" in result.stderr


@pytest.mark.parametrize("options", [("-f", "html", "--no-source"), ("-f", "csv"), ("-f", "flamegraph")])
def test_nothing_is_said_of_an_output_without_source(tmp_path, options):
    result = run("record", "-o", tmp_path / "out", *options, "--", sys.executable, NEIGHBOURS, 0.05)
    assert (result.returncode, "source code" in result.stderr) == (0, False)


@pytest.mark.parametrize("command", ["calls", "heap"])
def test_an_agents_profile_has_the_source_of_a_process_that_has_ended(tmp_path, command):
    result = run(command, "-o", tmp_path / "a.html", "--", sys.executable, NEIGHBOURS, 0)
    page = unpacked(tmp_path / "a.html")
    assert ("@staticmethod" in page, "UNSAMPLED" in page) == (True, False)
    assert "the html output holds source code" in result.stderr


def test_source_is_as_it_was_when_first_sampled(tmp_path):
    script, stored = tmp_path / "steps.py", tmp_path / "a.pyprof"
    script.write_text(STEPS.format("old").replace("    print", "\n" * 9 + "    print"))
    with (
        ready(sys.executable, script) as target,
        recording("-p", target.pid, "--idle", "-o", stored) as pyprof,
    ):
        wait_until(lambda: "old first" in run("report", stored, *BY_LINE).stdout)
        script.write_text(script.read_text().replace("old", "new"))
        reply(target)
        wait_until(lambda: " second" in run("report", stored, *BY_LINE).stdout)
        pyprof.terminate()
        pyprof.wait(PATIENCE)
    assert "old second" in unpacked(stored)


def test_a_file_that_was_edited_since_it_was_compiled_lends_no_other_function(tmp_path):
    script = tmp_path / "steps.py"
    script.write_text(STEPS.format("old"))
    with ready(sys.executable, script) as target:
        script.write_text("import sys\ndef other():\n    return 'stranger'\n")
        table = waiting_source(target.pid)
    assert ("work" in table, "stranger" in table) == (True, False)


def test_calls_leaves_out_a_file_that_changed_during_the_run(tmp_path):
    script = tmp_path / "steps.py"
    script.write_text(STEPS.format("old"))
    with ready(sys.executable, script) as target, measuring("calls", "-f", "html", "-p", target.pid) as pyprof:
        began = time.time()  # the dates of files lag behind the clock
        wait_until(lambda: script.write_text(STEPS.format("new")) and script.stat().st_ctime > began)
        pyprof.send_signal(signal.SIGINT)
        page = data_of(pyprof.communicate(timeout=PATIENCE)[0])
    assert ("work" in page, "new first" in page) == (True, False)
    assert "steps.py changed during the run, so its source is left out" in page


def in_container(folder, name):
    """A prefix for a command that sees its own NAME.py in the folder, where the host has another."""
    (folder / f"{name}.py").write_text(STEPS.format("host"))
    (folder / "inside.txt").write_text(STEPS.format("container"))
    return after_mounting(f"mount --bind {folder}/inside.txt {folder}/{name}.py")


@needs_root
def test_each_process_has_its_own_root(tmp_path):
    inner = [*in_container(tmp_path, "steps"), sys.executable, str(tmp_path / "steps.py")]
    with ready(sys.executable, "-c", f"import subprocess; subprocess.run({inner})") as parent:
        table = run("record", "-s", "-p", parent.pid, "--idle", "-d", 0.2, *BY_LINE).stdout
    assert ("container first" in table, "host first" in table) == (True, False)


@needs_root
@pytest.mark.parametrize("command", ["calls", "heap"])
def test_the_host_does_not_stand_in_for_a_container_that_has_ended(tmp_path, command):
    target = (*in_container(tmp_path, "steps"), sys.executable, tmp_path / "steps.py")
    page = data_of(run(command, "-f", "html", "--", *target).stdout)
    assert ("container first" in page, "host first" in page) == (True, False)


@needs_root
def test_different_files_at_one_path_get_a_note(tmp_path):
    target = (*in_container(tmp_path, "steps"), sys.executable, tmp_path / "steps.py")
    both = ("sh", "-c", f'{sys.executable} {tmp_path}/steps.py </dev/null; "$@"; true', "sh", *target)
    assert "steps.py was not the same file for all processes" in run("calls", "-f", "html", "--", *both).stderr


def compile_with_debug_file(source, folder):
    compile_library(source, folder / "lib.so")
    (folder / ".debug").mkdir()
    split = "objcopy --only-keep-debug lib.so .debug/lib.dbg; objcopy -S --add-gnu-debuglink=.debug/lib.dbg lib.so"
    subprocess.run(["sh", "-ec", split], cwd=folder, check=True)


def test_a_process_that_ends_before_its_samples_are_read_keeps_its_source_and_debug_files(engine, tmp_path):
    tmp_path.chmod(0o700)  # so that root, too, must know the process's user
    compile_with_debug_file(WORKLOADS / "sandwich.c", tmp_path)
    (tmp_path / "brief.py").write_text((WORKLOADS / "sandwich.py").read_text())
    script = f"echo; read line; {sys.executable} -S brief.py lib.so 0.2; echo"
    options = ("--engine", engine, "-r", 1000, *BY_LINE)
    with ready(PYPROF, "record", *options, "--", "sh", "-c", script, cwd=tmp_path) as pyprof:
        pyprof.send_signal(signal.SIGSTOP)  # its sampler is another process, which goes on
        print(file=pyprof.stdin, flush=True)
        pyprof.stdout.readline()
        pyprof.send_signal(signal.SIGCONT)
        table = pyprof.communicate(timeout=PATIENCE)[0]
    assert "yield lib.c_leaf" in table
    assert "c_inlined" in table


@needs_root
def test_debug_files_come_from_the_container_alone(tmp_path):
    (tmp_path / "lib.c").write_text(LIBRARY)
    compile_with_debug_file(tmp_path / "lib.c", tmp_path)
    command = (sys.executable, "-c", f"import ctypes; ctypes.CDLL('{tmp_path}/lib.so').wait_here()")
    for script, is_named in ("true", True), (f"mount -t tmpfs none {tmp_path}/.debug", False):
        with ready(*after_mounting(script), *command) as target:
            assert ("only_in_debug_file" in run("dump", "-p", target.pid).stdout) == is_named


def set_list(path, permissions):
    """Gives nobody these permissions by name, and the others none but what the mode says."""
    owner, user, group, mask, others = 1, 2, 4, 16, 32
    entries = [
        (owner, 6, -1),
        (user, permissions, 65534),
        (group, 0, -1),
        (mask, 4, -1),
        (others, path.stat().st_mode & 7, -1),
    ]
    os.setxattr(
        path, "system.posix_acl_access", struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *e) for e in entries)
    )


@needs_root
def test_root_copies_only_what_the_targets_user_could_read():
    modes = {"public": 0o644, "group": 0o640, "granted": 0o600, "private": 0o600, "denied": 0o644, "closed/in": 0o644}
    with public_folder() as folder:
        (folder / "closed").mkdir(0o700)
        for name, mode in modes.items():
            (folder / name).write_text(f"words of {name}\n")
            (folder / name).chmod(mode)
        os.chown(folder / "group", 0, 4242)
        set_list(folder / "granted", 4)
        set_list(folder / "denied", 0)
        (folder / "link").symlink_to("closed/in")
        code, steps = WAIT, {}  # each step claims to be one of the files, and runs the one before
        for name in [*modes, "link"]:
            steps[name], code = code, f"exec(compile(steps[{name!r}], '{folder}/{name}', 'exec'))"
        user = [*NOBODY[:-1], "--groups=4242"]
        with ready(*user, SYSTEM_PYTHON, "-c", f"steps = {steps}; {code}") as target:
            table = waiting_source(target.pid)
    assert {name for name in modes if f"words of {name}" in table} == {"public", "group", "granted"}
