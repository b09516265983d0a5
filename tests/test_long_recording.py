"""However long pyprof watches a service whose threads come and go, it holds no more memory and no more descriptors."""

import contextlib
import itertools
import os
import re
import subprocess
import sys
from dataclasses import astuple

from campaign import SANITIZED, footprint, size
from harness import PATIENCE, PYPROF, WORKLOADS, names, ready, recording, report, started

READINGS = 10
WARM_UP_READINGS = size(3, 0)
HUNDREDS_PER_READING = size(3, 90)  # of requests
MOST_GROWTH = size(64 if SANITIZED else 24, 300)  # KiB between two readings; the sanitizer pads every block
# AddressSanitizer would hold freed memory back.
REUSING_MEMORY = os.environ | {
    "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":quarantine_size_mb=0:thread_local_quarantine_size_kb=0"
}
GROWS = "record to speedscope, which keeps every thread"


def check_thread_names(stored):
    """Returns how many requests it has. A new thread gets the id of one that has ended, but not its samples."""
    requests = set()
    for stack in stored.stacks:
        if named := re.search(r"request (\d+)", ";".join(stack)):
            assert ("even" if int(named[1]) % 2 else "odd") not in names(stack), stack
            requests.add(named[1])
    return len(requests)


def test_memory_and_descriptors_stay_flat(tmp_path, record_property):
    with ready(sys.executable, WORKLOADS / "service.py", size(0, 0.02)) as service, contextlib.ExitStack() as stack:
        # A short run would still be meeting new native stacks.
        target = "-p", service.pid, "--subprocesses", "-r", size(1000, 100), size("--no-native", "--native")

        def start_recording(*options):
            return stack.enter_context(recording(*target, *options, env=REUSING_MEMORY))

        top = PYPROF, "top", *target, "--nonblocking", "--delay", size(0.1, 1)
        watchers = {
            "record": start_recording("--nonblocking", "-o", tmp_path / "whole.pyprof"),
            "record --rotate": start_recording(
                "--engine=ptrace", "--rotate", size(0.3, 60), "-o", tmp_path / "part.pyprof"
            ),
            "top": stack.enter_context(started(*top, stdout=subprocess.DEVNULL, env=REUSING_MEMORY)),
            GROWS: start_recording("--nonblocking", "--native", "-r", size(3000, 100), "-o", tmp_path / "all.json"),
        }
        readings = {name: [] for name in watchers}
        for _ in range(WARM_UP_READINGS + READINGS):
            for _ in range(HUNDREDS_PER_READING):
                service.stdout.readline()
            for name, pyprof in watchers.items():
                readings[name].append(footprint(pyprof.pid))
        for pyprof in watchers.values():
            pyprof.terminate()
            pyprof.communicate(timeout=PATIENCE)
            assert pyprof.returncode == 0

    for name, all_held in readings.items():
        held = all_held[WARM_UP_READINGS:]
        # A new library or a table that doubles is a step, and a short run has many. A leak shows in most periods.
        steps = list(itertools.pairwise(held))
        growth = sorted(after.kilobytes - before.kilobytes for before, after in steps)[size(2, 4)]
        leaked = min(late.descriptors for late in held[-3:]) - max(early.descriptors for early in held[:3])
        record_property(name, f"{growth} KiB a period; KiB and descriptors: {list(map(astuple, held))}")
        assert (growth > MOST_GROWTH) == (name == GROWS), (name, held)
        assert leaked <= 8, (name, held)  # a thread and a child that live just then hold some
    for pattern in "whole*", "part*":
        files = list(tmp_path.glob(pattern))
        requests = check_thread_names(report("--threads", *files))
        assert requests
        record_property(
            pattern, f"{requests} threads, {len(files)} files, {sum(f.stat().st_size for f in files)} bytes"
        )
