"""Which interpreters and engines the tests run on."""

import itertools
import os
import sys
from types import SimpleNamespace

import pytest

import interpreters
from harness import EXACT_ENGINES, run_command
from matrix import thin_out

pytestmark = pytest.mark.unsanitized
PYTHONS = range(15)
WHOLE_MATRIX = set(itertools.product(PYTHONS, EXACT_ENGINES))


def chosen(seed, sanitized=False):
    cases = [
        SimpleNamespace(
            originalname="test_something",
            callspec=SimpleNamespace(params={"python": python, "engine": engine}),
            get_closest_marker=lambda _: None,
        )
        for python, engine in sorted(WHOLE_MATRIX)
    ]
    return {tuple(case.callspec.params.values()) for case in thin_out(cases, seed, sanitized)}


def test_a_seed_chooses_half_of_the_interpreters_with_one_engine_each():
    cases = chosen("1a2b3c4d")
    assert cases == chosen("1a2b3c4d")
    assert len(cases) == len({python for python, _ in cases}) in (7, 8)
    assert {engine for _, engine in cases} == set(EXACT_ENGINES)


@pytest.mark.parametrize(("sanitized", "commits"), [(False, 20), (True, 200)])
def test_successive_commits_cover_the_whole_matrix(sanitized, commits):
    assert set().union(*(chosen(f"{commit:08x}", sanitized) for commit in range(commits))) == WHOLE_MATRIX


def make_conda_environment(prefix):
    """Its program is a script, so that no link leads to an interpreter that is found anyway."""
    (prefix / "conda-meta").mkdir(parents=True)
    (program := prefix / "bin" / "python").parent.mkdir()
    program.write_text(f'#!/bin/sh\nexec {sys.executable} "$@"\n')
    program.chmod(0o755)
    return program


def test_a_stray_conda_environment_is_not_tested(tmp_path):
    def listed(**variables):
        environment = {"HOME": str(tmp_path), "PATH": os.defpath} | variables
        return run_command(sys.executable, interpreters.__file__, env=environment).stdout

    before = listed()
    stray = tmp_path / "miniconda" / "envs" / "stray"
    make_conda_environment(stray)
    (tmp_path / ".conda").mkdir()
    (tmp_path / ".conda" / "environments.txt").write_text(f"{stray}\n")
    make_conda_environment(tmp_path / ".pyenv" / "versions" / "miniconda3-latest")
    (tmp_path / ".pyenv" / "versions" / "linked").symlink_to(stray)
    assert listed(CONDA_PREFIX=str(stray), PATH=f"{stray}/bin:{os.defpath}") == before != ""

    ours = make_conda_environment(tmp_path / ".cache" / "pyprof" / "envs" / f"3.{sys.version_info.minor}")
    assert str(ours) in listed()
