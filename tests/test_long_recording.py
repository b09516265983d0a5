"""However long pyprof watches a service whose threads come and go, it holds no more memory and no more descriptors."""

import contextlib
import re
import statistics
import subprocess
import sys
import time

from campaign import SANITIZED, footprint, size
from harness import PATIENCE, PYPROF, WORKLOADS, names, ready, recording, report, started

SECONDS = size(1.6, 1800)
READINGS = size(8, 360)
# A short run is still meeting new stacks and libraries, and AddressSanitizer holds freed memory back.
MOST_GROWTH = size(512 if SANITIZED else 32, 1) << 10


def check_thread_names(stored):
    """Returns how many requests it has. A new thread gets the id of one that has ended, but not its samples."""
    requests = set()
    for stack in stored.stacks:
        if named := re.search(r"request (\d+)", ";".join(stack)):
            assert ("even" if int(named[1]) % 2 else "odd") not in names(stack), stack
            requests.add(named[1])
    assert requests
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
        halves = held[: READINGS // 2], held[READINGS // 2 :]
        memory = [max(reading.kilobytes for reading in half) for half in halves]
        descriptors = [statistics.median_low(reading.descriptors for reading in half) for half in halves]
        record_property(name, f"in each half of {SECONDS} s, at most {memory} KiB, and mostly {descriptors} descriptors")
        assert memory[1] - memory[0] < MOST_GROWTH
        assert descriptors[1] - descriptors[0] <= size(50, 0)
    for pattern in "whole*", "part*":
        files = list(tmp_path.glob(pattern))
        requests = check_thread_names(report("--threads", *files))
        record_property(
            pattern, f"{requests} threads, {len(files)} files, {sum(f.stat().st_size for f in files)} bytes"
        )
