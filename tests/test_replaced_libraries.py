"""A library never bears the names of another that had its address, its path or its inode, before or after it."""

import os

import pytest

from compiling import compile_library
from confinement import NOBODY, public_folder
from harness import SYSTEM_PYTHON, Recording, names, parse_raw, run_command

BUILDS = "first", "other"
TAKES_TURNS = """
import _ctypes, ctypes, os, shutil, sys, time
how, turns, seconds = sys.argv[1], int(sys.argv[2]), float(sys.argv[3])
def use(path):
    if how in ("overwritten", "deleted"):
        path = shutil.copyfile(path, "./loaded.so")
    library = ctypes.CDLL(path)
    if how == "deleted":
        os.unlink(path)
    addresses.add(library.entry(0))
    if how == "asleep":
        library.entry(-1)
    end = time.process_time() + seconds
    while time.process_time() < end: library.entry(50000)
    _ctypes.dlclose(library._handle)
def with_first(): use("./first.so")
def with_other(): use("./other.so")
addresses = set()
for _ in range(turns): with_first(); with_other()
assert len(addresses) == 1
"""
# The builds differ only in a name. The sample's newest frame is often in another library.
SOURCE = """
#include <sched.h>
#include <unistd.h>
__attribute__((noinline)) void NAME(volatile int n) {
    if (n < 0) usleep(150000);
    while (n-- > 0) if (n % 2000 == 0) sched_getcpu();
}
int entry(int n) { NAME(n); return (int)(long)NAME; }
"""


@pytest.fixture(scope="module")
def folder():
    with public_folder() as path:
        for name in BUILDS:
            (path / f"{name}.c").write_text(SOURCE.replace("NAME", name))
            compile_library(path / f"{name}.c", path / f"{name}.so", "-D_GNU_SOURCE")
        yield path


def record_turns(folder, engine, *arguments, idle=False):
    """Without root where the engine allows, since root can open even a deleted library."""
    (folder / "loaded.so").unlink(missing_ok=True)
    user = NOBODY if engine != "bpf" and os.geteuid() == 0 else []
    options = "-r", 1000, "--engine", engine, "-f", "raw", "-o", "-", *(["--idle"] if idle else [])
    command = SYSTEM_PYTHON, "-S", "-c", TAKES_TURNS, *arguments
    result = run_command(*user, "./pyprof", "record", *options, "--", *command, cwd=folder)
    assert result.returncode == 0, result.stderr
    return Recording(parse_raw(result.stdout), stderr=result.stderr)


def builds_named_under(recorded, build):
    return {name for stack in recorded.within(f"with_{build}").stacks for name in names(stack) if name in BUILDS}


@pytest.mark.parametrize(
    ("how", "still_on_disk"), [("by_its_own_path", BUILDS), ("overwritten", ["other"]), ("deleted", [])]
)
def test_each_library_has_its_own_names_from_the_start(folder, engine, how, still_on_disk):
    """One whose file is gone has no names, if pyprof comes to it only after it was unloaded."""
    recorded = record_turns(folder, engine, how, 1, 0.25)
    for build in BUILDS:
        assert builds_named_under(recorded, build) <= {build}, recorded
    for build in still_on_disk:
        assert builds_named_under(recorded, build), recorded


@pytest.mark.parametrize("how", ["by_its_own_path", "overwritten"])
def test_libraries_that_take_turns_faster_than_pyprof_follows(folder, engine, how):
    recorded = record_turns(folder, engine, how, 100, 0.001)
    for build in BUILDS:
        assert recorded.within(f"with_{build}").total
        assert builds_named_under(recorded, build) <= {build}, recorded


def test_the_read_engine_names_the_library_in_which_a_thread_waits(folder):
    recorded = record_turns(folder, "read", "asleep", 2, 0, idle=True)
    assert [builds_named_under(recorded, build) for build in BUILDS] == [{"first"}, {"other"}], recorded
