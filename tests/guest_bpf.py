"""The bpf engine under settings that only a guest of scripts/test-guests may change."""

import sys
from pathlib import Path

import pytest

from confinement import NOBODY
from harness import PYPROF, record, run, run_command

pytestmark = pytest.mark.bpf

PARANOID = Path("/proc/sys/kernel/perf_event_paranoid")
SECOND_CPU = Path("/sys/devices/system/cpu/cpu1/online")
WITH_CAPABILITIES = [*NOBODY, "--inh-caps=+bpf,+perfmon", "--ambient-caps=+bpf,+perfmon"]
RECORD_NOTHING = PYPROF, "record", "-f", "raw", "-o", "-", "--", "true"


@pytest.fixture(autouse=True)
def only_in_a_guest(request):
    assert request.config.getoption("--guest", None), "run this with scripts/test-guests: it changes kernel settings"


@pytest.fixture
def restored(only_in_a_guest):
    before = {path: path.read_text() for path in (PARANOID, SECOND_CPU)}
    yield
    for path, text in before.items():
        path.write_text(text)


def test_debians_paranoid_level_is_named_and_lowering_it_is_a_cure(restored):
    PARANOID.write_text("3")
    told = run_command(*WITH_CAPABILITIES, *RECORD_NOTHING).stderr
    assert "because bpf needs CAP_SYS_ADMIN while kernel.perf_event_paranoid is 3" in told
    assert "sysctl kernel.perf_event_paranoid=2" in run_command(*WITH_CAPABILITIES, PYPROF, "doctor").stdout
    PARANOID.write_text("2")
    assert "engine bpf:" in run_command(*WITH_CAPABILITIES, *RECORD_NOTHING).stderr


MOVES_TO_A_NEW_CPU = f"""
import os, time
def switch(state):
    with open("{SECOND_CPU}", "w") as online: online.write(state)
def burn():
    os.sched_setaffinity(0, [1])
    end = time.process_time() + 0.8
    while time.process_time() < end: pass
    os.sched_setaffinity(0, [0])
def on_its_arrival(): burn()
def on_its_return(): burn()
switch("1"); on_its_arrival()
switch("0"); switch("1"); on_its_return()
"""


def test_a_cpu_that_comes_online_or_comes_back_is_sampled(restored):
    SECOND_CPU.write_text("0")
    recorded = record("--engine", "bpf", "--no-native", "--", sys.executable, "-S", "-c", MOVES_TO_A_NEW_CPU)
    for name in "on_its_arrival", "on_its_return":
        assert recorded.within(name).total > 5, recorded


def test_lockdown_is_named():
    """It lasts until the guest is switched off, so no test of bpf can follow this one."""
    lockdown = Path("/sys/kernel/security/lockdown")
    lockdown.write_text("integrity")
    assert "engine bpf (exact)" in run("doctor").stdout
    lockdown.write_text("confidentiality")
    told = run_command(*RECORD_NOTHING)
    assert (told.returncode, "which lockdown=confidentiality forbids" in told.stderr) == (0, True)
    assert "boot with lockdown=integrity" in run("doctor").stdout
