"""`pyprof heap` tells memory from addresses, and shows the kernel's figures beside its own."""

import re
import sys

import pytest

from agents import reply
from harness import ready, run
from heaps import attached, heap

RESERVING = """
import ctypes, mmap
def reserve(): return mmap.mmap(-1, 1 << 30, mmap.MAP_PRIVATE)
def fill_and_drop(): mmap.mmap(-1, 1 << 30).write(bytes(16 << 20))
def zeros(): return ctypes.CDLL(None).calloc(1, 100 << 20)
fill_and_drop()
"""


def megabytes(pattern, text):
    return float(re.search(pattern.replace("#", r"([\d.]+) MB"), text)[1])


def check_reservations(found):
    """A huge page may be touched at each end of what was written."""
    assert found.of("reserve") == pytest.approx(8 << 20, abs=4 << 20)
    assert found.of("zeros") <= 2 << 20
    assert megabytes("# in very large blocks were never touched", found.text()) > 100


def test_memory_that_was_never_touched_is_no_leak(tmp_path):
    source = RESERVING + "kept = reserve(); kept.write(bytes(8 << 20)); zeros()"
    found = heap(tmp_path, "--", sys.executable, "-c", source)
    check_reservations(found)
    assert found.of("fill_and_drop", "allocated") == pytest.approx(2 * (16 << 20), abs=3 << 20)
    assert found.weighed("peak").total < 140e6


def test_the_same_by_attaching_which_says_what_was_there(tmp_path):
    source = RESERVING + (
        "old = b'x' * 60_000_000; print(flush=True); input()\n"
        "kept = reserve(); kept.write(bytes(8 << 20)); zeros(); print(flush=True); input()"
    )
    with ready(sys.executable, "-c", source) as target, attached(tmp_path, target) as found:
        reply(target)
    check_reservations(found)
    before = megabytes("# were there before the attach", found.text())
    assert 60 < before < 90
    assert megabytes("and # at the end", found.text()) > before + 8


def test_a_format_without_notes_has_resident_memory_on_stderr(tmp_path):
    result = run("heap", "-o", tmp_path / "x.txt", "--", sys.executable, "-c", "len(b'x' * 50_000_000)")
    assert 50 < megabytes("Resident memory: at most #", result.stderr) < 80


def test_leaks_that_are_not_resident_are_pointed_out(tmp_path):
    source = "import ctypes\nfor _ in range(10): ctypes.CDLL(None).malloc(10 << 20)"
    text = heap(tmp_path, "--", sys.executable, "-c", source).text()
    assert "The leaks exceed the growth of resident memory" in text


LIMITED = """
import mmap, resource
used = int(open('/proc/self/statm').read().split()[0]) * mmap.PAGESIZE
resource.setrlimit(resource.RLIMIT_AS, (LIMIT, LIMIT))
print(flush=True); input()
def take(): return bytearray(20 << 20)
kept = take(); print('ok', flush=True); input()
"""


def test_the_agent_fits_under_a_limit_on_addresses(tmp_path):
    found = heap(tmp_path, "--", sys.executable, "-c", LIMITED.replace("LIMIT, LIMIT", "64 << 20, -1"), input="\n\n")
    assert (found.stdout, found.of("take") >> 20) == ("\nok\n", 20)


def test_the_same_by_attaching(tmp_path):
    source = LIMITED.replace("LIMIT, LIMIT", "used + (48 << 20), -1")
    with ready(sys.executable, "-c", source) as target, attached(tmp_path, target) as found:
        assert reply(target) == "ok"
    assert found.of("take") >> 20 == 20
    assert "The target has a limit on its address space" in found.text()
