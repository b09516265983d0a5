"""Makes many children, and prints the CPU seconds of itself and them all.

Usage: many_children.py brief|lingering COUNT. Brief ones live for a millisecond, four at a time. Lingering ones work
for longer, and stay zombies until the last has ended.
"""
import os
import resource
import sys
import time

is_brief, count = sys.argv[1] == "brief", int(sys.argv[2])


def child():
    sum(range(20000 if is_brief else 1000000))
    os._exit(0)


for number in range(count):
    os.fork() or child()
    if is_brief and number >= 3:
        os.wait()
time.sleep(0 if is_brief else 0.3)
for _ in range(3 if is_brief else count):
    os.wait()
children = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.process_time() + children.ru_utime + children.ru_stime, flush=True)
os._exit(0)
