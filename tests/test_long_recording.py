"""However long pyprof watches a service whose threads come and go, it holds no more memory and no more descriptors."""

import contextlib
import itertools
import re
import statistics
import subprocess
import sys
import time
from dataclasses import astuple

from campaign import SANITIZED, footprint, size
from harness import PATIENCE, PYPROF, WORKLOADS, names, ready, recording, report, started

SECONDS = size(1.6, 1800)
READINGS = 10
# KiB between two readings. A short run is still meeting new stacks, and AddressSanitizer holds freed memory back.
MOST_GROWTH = size(65536 if SANITIZED else 8192, 300)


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
        target = "-p", service.pid, "--subprocesses", "-r", size(1000, 100)
        rotating = "--engine", "ptrace", "--rotate", size(0.3, 60), "-o", tmp_path / "part.pyprof"
        top = "top", *target, "--nonblocking", "--delay", size(0.1, 1)
        watchers = {
            "record": stack.enter_context(recording(*target, "--nonblocking", "-o", tmp_path / "whole.pyprof")),
            "record --rotate": stack.enter_context(recording(*target, *rotating)),
            "top": stack.enter_context(started(PYPROF, *top, stdout=subprocess.DEVNULL)),
        }
        readings = {name: [] for name in watchers}
        for _ in range(READINGS):
            time.sleep(SECONDS / READINGS)
            for name, pyprof in watchers.items():
                readings[name].append(footprint(pyprof.pid))
        for pyprof in watchers.values():
            pyprof.terminate()
            pyprof.communicate(timeout=PATIENCE)
            assert pyprof.returncode == 0

    for name, held in readings.items():
        # The first sample in a library is a step, for its symbols. A leak shows in most periods.
        steps = list(itertools.pairwise(held))
        growth = statistics.median_low(after.kilobytes - before.kilobytes for before, after in steps)
        opened = statistics.median_low(after.descriptors - before.descriptors for before, after in steps)
        record_property(name, f"every {SECONDS / READINGS:g} s, KiB and descriptors: {list(map(astuple, held))}")
        assert growth <= MOST_GROWTH and opened <= size(10, 0), held
    for pattern in "whole*", "part*":
        files = list(tmp_path.glob(pattern))
        requests = check_thread_names(report("--threads", *files))
        assert requests
        record_property(
            pattern, f"{requests} threads, {len(files)} files, {sum(f.stat().st_size for f in files)} bytes"
        )
