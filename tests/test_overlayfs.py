"""A library that overlayfs copies to its upper layer keeps its own names, and never gets those of the copy."""

import shutil
import subprocess

import pytest

from compiling import compile_library
from confinement import NOBODY, after_mounting, needs_root, public_folder
from harness import PATIENCE, SYSTEM_PYTHON, Recording, parse_raw, ready, run_command, started

USES_LIBRARY = """
import ctypes, os, sys
library = ctypes.CDLL(sys.argv[1])
os.write(1, b"%d\\n" % os.getpid())
sys.stdin.readline()
library.first()
library.second()
"""
LIBRARY = """
#include <time.h>
static inline __attribute__((always_inline)) void burn(void) {
    for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;)
        for (volatile int i = 0; i < 100000; i++) continue;
}
static __attribute__((noinline)) void HIDDEN(void) { burn(); }
void FIRST(void) { HIDDEN(); }
void SECOND(void) { burn(); }
"""
COPY_UPS = {"touched": "touch merged/lib.so", "overwritten": "cat other.so >merged/lib.so"}


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    """Two libraries with the same code under different names."""
    folder = tmp_path_factory.mktemp("overlayfs")
    (folder / "lib.c").write_text(LIBRARY)
    compile_library(folder / "lib.c", folder / "lib.so", "-DFIRST=first", "-DSECOND=second", "-DHIDDEN=hidden")
    compile_library(folder / "lib.c", folder / "other.so", "-DFIRST=wrong1", "-DSECOND=wrong2", "-DHIDDEN=wrong3")
    return folder / "lib.so", folder / "other.so"


def build_layers(folder, libraries):
    """Returns a script that mounts the first library in an overlay."""
    for library in libraries:
        shutil.copy(library, folder)
    return (
        f"cd {folder}; mkdir lower top merged; mount -t tmpfs none lower; mount -t tmpfs none top; cp lib.so lower\n"
        "mkdir top/upper top/work; mount -t overlay -o lowerdir=lower,upperdir=top/upper,workdir=top/work none merged"
    )


@needs_root
@pytest.mark.parametrize(
    ("user", "how", "when"),
    [
        pytest.param(user, how, when, id=f"{'user' if user else 'root'}-{how}-{when}")
        for user, how, when in (
            (NOBODY, "touched", "unloaded"),
            (NOBODY, "touched", "loaded"),
            ((), "touched", "sampled"),
            ((), "overwritten", "loaded"),
            (NOBODY, "overwritten", "sampled"),
        )
    ],
)
def test_a_library_that_is_copied_up_on_overlayfs(libraries, user, when, how):
    with public_folder() as folder:
        script = build_layers(folder, libraries) + (f"\n{COPY_UPS[how]}" if when == "unloaded" else "")
        command = (*after_mounting(script), *user, SYSTEM_PYTHON, "-S", "-c", USES_LIBRARY, "merged/lib.so")
        with ready(*command) as target:
            inside = ("nsenter", "--mount", "--target", target.pid)
            copy_up = (*inside, "sh", "-ec", f"cd {folder}; {COPY_UPS[how]}")
            if when == "loaded":
                assert run_command(*copy_up).returncode == 0
            options = ("-r", 500, "--idle", "-f", "raw", "-o", "-", "-p", target.pid)
            with started(*user, folder / "pyprof", "record", *options, stderr=subprocess.PIPE) as pyprof:
                assert "sampling process" in pyprof.stderr.readline()
                if when == "sampled":
                    assert run_command(*copy_up).returncode == 0
                target.stdin.write("\n")
                target.stdin.flush()
                profile = Recording(parse_raw(pyprof.communicate(timeout=PATIENCE)[0]))
    assert "wrong" not in profile.raw(), profile
    for name in ("first", "second", "hidden") if how == "touched" else ("first", "second"):
        assert profile.within(name).share(lambda stack: "[unwind failed]" in stack) == 0, profile
