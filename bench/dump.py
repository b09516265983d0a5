"""How long one dump of a blocked process takes, from the tool's start to its end."""

import statistics
import time

from processes import Child, RunError
from tools import Tool, python
from trials import Figures

RUNS = 9
TARGET = """
import sys, threading
for _ in range(int(sys.argv[1]) - 1):
    threading.Thread(target=threading.Event().wait).start()
threading.Event().wait()
"""


def time_once(tool: Tool, pid: int, threads: int) -> float:
    began = time.perf_counter()
    with Child([tool.program.path, "dump", "-p", str(pid), *tool.options.split()]) as dump:
        printed = dump.finish()
        took = time.perf_counter() - began
    if (shown := printed.count("\nThread ")) != threads:
        raise RunError(f"{tool.name} showed {shown} threads of {threads}")
    return 1000 * took


def median_time(tool: Tool, threads: int) -> float:
    with Child([python(tool.program.release), "-c", TARGET, str(threads)]) as target:
        target.wait_until_asleep()
        return statistics.median(time_once(tool, target.pid, threads) for _ in range(RUNS))


def dump_times(tool: Tool) -> Figures:
    """Milliseconds. The tool's options must be ones that its `dump` takes."""
    return {"one": median_time(tool, 1), "many": median_time(tool, 200)}
