"""`pyprof heap` sees into the allocators that libraries bring with them, or says that it cannot."""

import sys

import pytest

import interpreters
from agents import reply
from compiling import compile_library
from harness import WORKLOADS, names, ready
from heaps import attached, heap, script

PYTHON = interpreters.ENVIRONMENTS / "dataframes" / "bin" / "python"
DATAFRAMES = WORKLOADS / "dataframes.py"
needs_dataframes = pytest.mark.skipif(
    not PYTHON.exists(), reason="install the environment `dataframes` as .ci/run does"
)


def check_dataframes(found):
    peak, leaked = found.weighed("peak"), found.weighed("leaked")
    for library in "numpy", "arrow", "pandas", "polars", "polars_threads":
        assert peak.within("spike").within(f"with_{library}").total == pytest.approx(20e6, rel=0.1), library
        assert leaked.within("leak").within(f"with_{library}").total == pytest.approx(12e6, rel=0.1), library
    assert leaked.within("spike").total + leaked.within("warm").total < 3e6
    assert leaked.within("untouched").total == pytest.approx(5 << 20, rel=0.01)
    callers = {names(stack) for stack in leaked.within("leak").within("[on other threads]").stacks}
    assert any("with_polars_threads" in stack for stack in callers)
    assert "[on other threads]" in str(found.leaks())
    assert "allocator of its own" not in found.text()


@needs_dataframes
@pytest.mark.unsanitized
def test_arrow_pandas_and_polars_in_a_launched_program(tmp_path):
    check_dataframes(heap(tmp_path, "--", PYTHON, DATAFRAMES))


@needs_dataframes
@pytest.mark.unsanitized
def test_the_same_by_attaching(tmp_path):
    with ready(PYTHON, DATAFRAMES, "wait") as target:
        with attached(tmp_path, target) as found:
            reply(target)
        check_dataframes(found)
        assert reply(target) == "done"


@pytest.fixture(scope="module")
def libpool(tmp_path_factory):
    return compile_library(WORKLOADS / "own_pool.c", tmp_path_factory.mktemp("pool") / "libpool.so")


def test_a_pool_without_hooks_weighs_its_pages_and_is_no_leak(libpool, tmp_path):
    found = heap(tmp_path, *script(sys.executable, libpool, "lib.take(8 << 20)"))
    assert (found.of("take", "peak"), found.of("take")) == (pytest.approx(8 << 20, abs=2 << 20), 0)
    assert "libpool.so has an allocator of its own (jemalloc), and pyprof cannot see its blocks" in found.text()


def test_a_pool_that_mapped_its_memory_before_the_attach_is_named(libpool, tmp_path):
    source = "lib.take(1); print(flush=True); input(); lib.take(50_000_000); print(flush=True); input()"
    with ready(*script(sys.executable, libpool, source)[1:]) as target, attached(tmp_path, target) as found:
        reply(target)
    assert "libpool.so has an allocator of its own" in found.text()
    assert "more than the blocks in use explain" in found.text()
