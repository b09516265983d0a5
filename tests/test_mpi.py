"""Ranks under a real MPI, and under each launcher's variable."""

import os
import re

import pytest

from harness import PYPROF, SYSTEM_PYTHON, WORKLOADS, report, run, run_command

# A rank that yields while it waits would get no CPU on a busy machine, and so no sample.
SETTINGS = "--mca", "btl", "self,vader", "--mca", "mpi_yield_when_idle", 0
MPIRUN = "mpirun", "--allow-run-as-root", "--oversubscribe", *SETTINGS, "-n", 4


def test_four_ranks_merge_and_show_their_imbalance(tmp_path):
    profiler = PYPROF, "record", "-r", 500, "-o", "run-%r.pyprof", "--"
    result = run_command(*MPIRUN, *profiler, SYSTEM_PYTHON, WORKLOADS / "ranks.py", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    parts = [tmp_path / f"run-{rank}.pyprof" for rank in range(4)]
    job = tmp_path / "job.pyprof"
    assert run("merge", *parts, "-o", job).returncode == 0
    assert [report(job, "--rank", rank).stacks for rank in range(4)] == [report(part).stacks for part in parts]

    text = run("report", job).stdout
    across = text.partition("across 4 ranks")[2]
    least, mean, most, rank = re.search(r"([\d.]+) ms +([\d.]+) ms +([\d.]+) ms +(\d) .* compute ", across).groups()
    computed = [report(part, "--weight", "cpu").within("compute").total / 1e6 for part in parts]
    assert [float(least), float(mean), float(most)] == pytest.approx(
        [min(computed), sum(computed) / 4, max(computed)], abs=0.01
    )
    assert rank == "3"
    waited = sum(report(part, "--weight", "cpu").within("PMPI_Barrier").total for part in parts)
    in_mpi = float(re.search(r"^ +all .* ([\d.]+)%$", across, re.MULTILINE)[1]) / 100
    total = report(job, "--weight", "cpu").total
    assert 0 < waited / total < in_mpi + 0.001 < 1 - sum(computed) * 1e6 / total + 0.002


@pytest.mark.parametrize("variable", ["OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"])
def test_each_launchers_variable_gives_the_rank(variable, tmp_path):
    environment = os.environ | {"SLURM_PROCID": "0"} | {variable: "12"}
    work = SYSTEM_PYTHON, "-S", "-c", "sum(range(10 ** 7))"
    run("record", "-r", 1000, "-o", "%r.pyprof", "--", *work, cwd=tmp_path, env=environment)
    assert report(tmp_path / "12.pyprof", "--rank", 12).total > 0
