"""Hides a thread that works for 1 ms in every 10 among idle threads, beside a busy one.

Usage: waker.py SECONDS IDLE_THREADS. Like pauses.py, it sleeps for a second before it starts. The right answer is the
CPU shares that it measures and prints: about 10% in waker and 90% in busy.
"""

import sys
import threading
import time

PERIOD = 10_000_000  # nanoseconds
WORK = 1_000_000
clock = time.monotonic_ns
used = {}


def burn(until: int) -> None:
    while clock() < until:
        pass


def waker(start: int, end: int) -> None:
    for wake in range(start, end, PERIOD):
        time.sleep(max(wake - clock(), 0) / 1e9)
        burn(clock() + WORK)


def busy(start: int, end: int) -> None:
    time.sleep(max(start - clock(), 0) / 1e9)
    burn(end)


def measure(work, start: int, end: int) -> None:
    before = time.thread_time()
    work(start, end)
    used[work.__name__] = time.thread_time() - before


def main(seconds: float, idle_threads: int) -> None:
    never = threading.Event()
    for _ in range(idle_threads):
        threading.Thread(target=never.wait, daemon=True).start()
    start = clock() + 1_000_000_000
    end = start + int(seconds * 1e9)
    thread = threading.Thread(target=measure, args=(waker, start, end))
    thread.start()
    measure(busy, start, end)
    thread.join()
    for name, cpu in used.items():
        print(f"{name} {100 * cpu / sum(used.values()):.2f}%")


main(float(sys.argv[1]), int(sys.argv[2]))
