"""A program that Nuitka compiled has the stacks that it has under CPython, with symbols and without."""

import shutil
import subprocess

import pytest

from harness import EXACT_ENGINES, WORKLOADS, is_marked, label_at, name_of, names, record

SOURCE = WORKLOADS / "ahead.py"
# Before 3.11 a name has no class, so the comments on the lines tell the functions apart.
CHAINS = [
    [("main", "# calls Circle.area"), ("area", "# in Circle.area")],
    [("main", "# calls Square.area"), ("area", "# in Square.area"), ("side", "# in side")],
    [("main", "# calls delegate"), ("delegate", None), ("numbers", "# in numbers")],
    [("main", "# calls interpreted"), ("<lambda>", None)],
    [("main", "# calls qsort"), ("compare", "# in compare")],
]


def callers_of_work(recorded):
    def plain(label):
        name = name_of(label).rpartition(".")[2]
        return name if name in ("delegate", "<lambda>") else name + label[len(name_of(label)) :]

    chains = (stack[: names(stack).index("work")] for stack in recorded.within("work").stacks)
    return {tuple(map(plain, chain)) for chain in chains}


def expected(*library):
    root = label_at("<module>", SOURCE, "# calls main")
    chains = [[root] + [label_at(name, SOURCE, text) if text else name for name, text in chain] for chain in CHAINS]
    chains[-1][2:2] = library
    return set(map(tuple, chains))


def check_build(program, stripped):
    subprocess.run(["strip", "-o", stripped, program], check=True)
    for engine in EXACT_ENGINES:
        recorded = record("-r", 1000, "--engine", engine, "--", stripped, 40)
        assert callers_of_work(recorded) == expected()
        assert recorded.within("main").share(is_marked) < 0.02
    assert callers_of_work(record("-r", 1000, "--no-native", "--", program, 40)) == expected()

    # Only symbols tell where among the compiled functions a library's frames lie.
    chains = callers_of_work(record("-r", 1000, "--", program, 40))
    (through_qsort,) = (chain for chain in chains if chain[-1].startswith("compare"))
    assert "qsort" in through_qsort[2]
    assert chains == expected(*through_qsort[2:-1])


@pytest.mark.skipif(not shutil.which("nuitka"), reason="Nuitka is not installed")
def test_a_compiled_program_has_the_stacks_of_its_source(tmp_path):
    shutil.copy(SOURCE, tmp_path)
    subprocess.run(["nuitka", "--unstripped", "--lto=no", SOURCE.name], cwd=tmp_path, check=True, capture_output=True)
    check_build(tmp_path / "ahead.bin", tmp_path / "stripped.bin")
