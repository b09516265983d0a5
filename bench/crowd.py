"""Processes of threads that work in short bursts at the end of a chain of calls.

Usage: crowd.py PROCESSES THREADS DEPTH PAUSE
"""

import os
import random
import sys
import threading
import time

processes, threads, depth = map(int, sys.argv[1:4])
pause = float(sys.argv[4])


def descend(levels):
    if levels:
        return descend(levels - 1)
    return sum(range(5000)), time.sleep(random.uniform(0, 2 * pause))


def work():
    time.sleep(random.uniform(0, 2 * pause))
    while True:
        descend(depth)


sys.setrecursionlimit(depth + 100)
is_first = all(os.fork() for _ in range(processes - 1))
for _ in range(threads - 1):
    threading.Thread(target=work).start()
if is_first:
    print("ready", flush=True)
work()
