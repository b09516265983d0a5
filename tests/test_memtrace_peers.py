"""memtrace against Valgrind's own lackey and Cachegrind."""

import re

import pytest

from compiling import compile_program
from harness import SYSTEM_PYTHON, number_before
from traces import parse_summary, trace
from valgrind import lackeys_totals, valgrind

pytestmark = pytest.mark.unsanitized

EMPTY = (SYSTEM_PYTHON, "-S", "-c", "pass")


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    program = tmp_path_factory.mktemp("bare") / "accesses"
    compile_program("accesses.c", program, "-nostdlib", "-static", "-fno-stack-protector", "-Wl,-e,begin")
    return program, trace(program.with_name("trace"), "--whole-process", "--fetches", "--", program)


def without_stack_addresses(text):
    """The stack lies where the environment ends."""
    return re.findall(r"^[ I][ LSM] .*", re.sub(r"\b[0-9a-f]{10},", "stack,", text), re.MULTILINE)


def test_prints_what_lackey_prints(bare):
    program, traced = bare
    ours = traced.printed("lackey")
    assert {line[:2] for line in ours.splitlines()} == {"I ", " L", " S", " M"}
    assert without_stack_addresses(ours) == without_stack_addresses(valgrind("lackey", "--trace-mem=yes", program))


@pytest.mark.parametrize(("first", "last"), [("1024,1,32", "8192,4,32"), ("12288,3,64", "16384,16,128")])
def test_misses_are_cachegrinds(bare, first, last):
    program, traced = bare
    caches = f"--I1={first}", f"--D1={first}", f"--LL={last}"
    report = valgrind("cachegrind", "--cache-sim=yes", "--cachegrind-out-file=/dev/null", *caches, program)
    theirs = {name: int(n.replace(",", "")) for name, n in re.findall(r"(\w+) +misses: +([\d,]+)", report)}
    text = traced.printed("summary", "--l1", first, "--ll", last)
    total = parse_summary(text)["[total]"]
    assert theirs["D1"] > 1000
    assert (total["l1"], total["ll"]) == pytest.approx((theirs["D1"], theirs["LLd"]), abs=3)  # the stack, again
    assert number_before("L1 misses and", text) == theirs["I1"]


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return trace(tmp_path_factory.mktemp("whole") / "trace", "--whole-process", "--", *EMPTY)


def test_reads_and_writes_are_lackeys(whole):
    *_, total = parse_summary(whole.stderr).values()
    assert {kind: total[kind] for kind in ("reads", "writes")} == pytest.approx(lackeys_totals(*EMPTY), rel=0.001)
    assert whole.path.stat().st_size < 3 * whole.accesses


def test_an_empty_script_leaves_out_nearly_all(whole, tmp_path):
    script = trace(tmp_path / "trace", "--", *EMPTY)
    assert 0 < script.accesses < whole.accesses / 100
    assert script.path.stat().st_size < whole.path.stat().st_size / 100
    left_out = number_before("loads and stores of start-up", script.stderr) + number_before(
        "of shutdown", script.stderr
    )
    assert script.accesses + left_out == pytest.approx(whole.accesses, rel=0.001)
