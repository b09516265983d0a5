"""`pyprof heap` sees every allocation, with its true stack and size."""

import os
import sys

import pytest

from compiling import compile_library
from harness import WORKLOADS, is_marked, label_at, names, run
from heaps import heap, script

ALLOCATING = WORKLOADS / "allocating.py"
PAGES = 65536
LEFT_BEHIND = {
    "in_constructor": 1000,
    "by_realloc": 1003,
    "by_reallocarray": 1004,
    "by_posix_memalign": 1005,
    "by_aligned_alloc": 1024,
    "by_memalign": 1007,
    "by_valloc": 1008,
    "by_pvalloc": 1009,
    "by_strndup": 1010,
    "by_failed_realloc": 1011,
    "by_mmap": PAGES,
    "by_partial_munmap": 5 * PAGES,
    "by_mremap": 7 * PAGES,
    "tidy": 0,
    "spike": 0,
    "native_thread": 4 * 100 * 777,
}


@pytest.mark.every_interpreter
def test_known_blocks_and_stacks(python, liballocators, tmp_path):
    found = heap(tmp_path, "--", python.path, "-S", ALLOCATING, liballocators)
    leaked = found.weighed("leaked")
    assert {name: found.of(name) for name in LEFT_BEHIND} == LEFT_BEHIND
    assert found.of("by_partial_munmap", "leaked-blocks") == 2
    assert found.of("tidy", "allocated") == 6000 + 2 * PAGES
    assert found.of("native_thread", "allocations") == 4 * 20100
    assert leaked.within("in_thread").within("by_calloc").total == 4 * 50 * 1002
    assert 1234 in leaked.within("by_dlsym").stacks.values()

    ((stack, size),) = leaked.within("in_aligned_frame").stacks.items()
    assert names(stack) == ("<module>", "py_outer", "call_back", "py_inner", "py_gen", "in_aligned_frame", "by_malloc")
    assert stack[-3] == label_at("py_gen", ALLOCATING, "yield lib.in_aligned_frame")
    assert (stack[-1], size) == (label_at("by_malloc", WORKLOADS / "allocators.c", "malloc(1001)"), 1001)

    calls = {stack[-2]: count for stack, count in found.weighed("allocations").within("scatter").stacks.items()}
    assert calls == {f"f{number} (made{number}.py:1)": number + 1 for number in range(100)}

    marked = {names(stack)[-1] for stack in found.weighed("allocated").stacks if is_marked(stack)}
    assert marked == {"in_handler"}

    assert 30_000_000 <= found.of("spike", "peak") < 31_100_000
    assert found.of("hold", "peak") == 0
    assert 3_000_000 <= found.of("hold") < 4_100_000
    assert found.of("hold", "unfreed") < 1_100_000
    assert found.of("by_memalign", "unfreed") == 1007


@pytest.mark.releases("3.5", "3.8", "3.12", "3.14t", "3.15")
def test_small_objects_on_request(python, tmp_path):
    source = (
        "held = [None] * 20000\n"
        "def keep():\n    for i in range(20000): held[i] = bytes(100)\n"
        "def large(): return bytes(100000)\n"
        "keep(); big = large()"
    )
    found = heap(tmp_path, "--small-objects", "--", python.path, "-S", "-c", source)
    assert found.of("keep", "leaked-blocks") == pytest.approx(20000, abs=10)
    assert found.of("keep") == pytest.approx(20000 * (149 if python.free_threaded else 133), abs=2000)
    assert found.of("large", "allocated") == pytest.approx(100000, abs=1000)
    assert found.of("[object arena]", "allocated") == 0
    assert heap(tmp_path, "--", python.path, "-S", "-c", source).of("keep", "allocations") < 100


@pytest.mark.releases("2.7")
def test_python_2_has_no_hooks_on_small_objects(python):
    result = run("heap", "--small-objects", "--", python.path, "-S", "-c", "print('ran')")
    assert (result.returncode, result.stdout) == (1, "ran\n")
    assert "leave out --small-objects" in result.stderr


def test_libraries_that_follow_each_other_at_one_address(tmp_path):
    for name in "first", "other":
        source = tmp_path / f"{name}.cpp"
        source.write_text(f'extern "C" char *{name}(int size) {{ return new char[size]; }}')
        compile_library(source, tmp_path / f"{name}.so", compiler="c++")
    source = (
        "import ctypes, _ctypes\n"
        "ctypes.CDLL('libstdc++.so.6')\n"
        "for name, size in [('first', 1000), ('other', 7)] * 5:\n"
        "    lib = ctypes.CDLL(f'./{name}.so'); lib[name](size); _ctypes.dlclose(lib._handle)"
    )
    found = heap(tmp_path, "--", sys.executable, "-c", source, cwd=tmp_path)
    assert (found.of("first"), found.of("other")) == (5000, 35)


def test_a_stack_that_is_too_deep_is_marked(liballocators, tmp_path):
    found = heap(tmp_path, *script(sys.executable, liballocators, "lib.descend(3000); lib.descend(20000)"))
    whole, cut = sorted(map(names, found.weighed("leaked").within("descend").stacks), key=len)
    assert whole == ("<module>", *["descend"] * 3001, "by_malloc")
    assert cut[:3] == ("<module>", "[truncated]", "descend")


def test_a_full_table_keeps_the_totals_and_says_so(liballocators, tmp_path):
    found = heap(tmp_path, "--stack-memory", "4K", *script(sys.executable, liballocators, "lib.scatter(4000)"))
    assert found.of("[truncated]") >= sum(range(1, 4001, 2))
    assert "raise --stack-memory" in found.text()


def test_threads_are_told_apart_on_request(liballocators, tmp_path):
    found = heap(tmp_path, "-t", *script(sys.executable, liballocators, "lib.run_native_threads()"))
    assert list(found.weighed("leaked", "-t").within("native_thread").stacks.values()) == [77700] * 4


@pytest.mark.parametrize("follows", [True, False])
def test_forks(follows, liballocators, tmp_path):
    source = (
        "lib.by_malloc()\n"
        "for _ in range(3):\n"
        "    if not os.fork(): lib.by_calloc(); lib.tidy(); os._exit(0)\n"
        "    assert os.wait()[1] == 0"
    )
    found = heap(tmp_path, *["--no-subprocesses"] * (not follows), *script(sys.executable, liballocators, source))
    assert (found.of("by_malloc"), found.of("by_calloc"), found.of("tidy")) == (1001, 3 * 1002 * follows, 0)


def test_samples_are_unbiased(liballocators, tmp_path):
    """With 10,000 samples of the leak, 6% is six standard deviations. Its blocks vary more, as some are tiny."""
    source = "lib.scatter(100000); lib.churn(1000000); lib.by_mmap(); big = bytearray(10 ** 6)"
    found = heap(tmp_path, "--sample", 10000, *script(sys.executable, liballocators, source))
    assert found.of("scatter") == pytest.approx(25 * sum(range(1, 4001, 2)), rel=0.06)
    assert found.of("scatter", "allocated") == pytest.approx(25 * sum(range(1, 4001)), rel=0.06)
    assert found.of("churn", "allocations") == pytest.approx(1_000_000, rel=0.06)
    assert (found.of("churn"), found.of("by_mmap")) == (0, PAGES)
    assert "estimates" in found.text()


def test_memory_follows_live_blocks_and_not_events(liballocators, tmp_path):
    source = (
        "def resident(): return int(open('/proc/self/statm').read().split()[1])\n"
        "lib.churn(1000); before = resident(); lib.churn(500000); print(resident() - before)"
    )
    found = heap(tmp_path, *script(sys.executable, liballocators, source))
    assert found.of("churn", "allocations") == 501_000
    assert int(found.stdout) * os.sysconf("SC_PAGE_SIZE") < 1_000_000
    assert found.path.stat().st_size < 200_000


@pytest.mark.parametrize("value", ["0", "-1", "0.5", "nan", "K", "2G", "1KK", ""])
def test_a_wrong_size_is_refused(value):
    result = run("heap", "--sample", value, "--", "true")
    assert result.returncode == 2
    assert "--sample needs a number of bytes" in result.stderr


@pytest.mark.releases("3.13")
def test_subinterpreters_are_pointed_out(python, tmp_path):
    source = "import _interpreters as i; i.run_string(i.create(), 'bytearray(10 ** 6)')"
    assert "several interpreters" in heap(tmp_path, "--", python.path, "-S", "-c", source).text()
    assert "several interpreters" not in heap(tmp_path, "--", python.path, "-S", "-c", "bytearray(10 ** 6)").text()
