"""Runs threads or forks of 3 ms each, and prints the CPU seconds that they spent in `burn`.

Usage: brief.py threads|forks COUNT
"""
import os
import struct
import sys
import threading
import time

count = int(sys.argv[2])
reader, writer = os.pipe()


def burn():
    start = time.thread_time()
    while time.thread_time() < start + 0.003:
        sum(range(500))
    os.write(writer, struct.pack("f", time.thread_time() - start))


def in_thread():
    thread = threading.Thread(target=burn)
    thread.start()
    thread.join()


def in_fork():
    if os.fork() == 0:
        burn()
        os._exit(0)
    os.wait()


for _ in range(count):
    {"threads": in_thread, "forks": in_fork}[sys.argv[1]]()
print(sum(struct.unpack("%df" % count, os.read(reader, 4 * count))))
