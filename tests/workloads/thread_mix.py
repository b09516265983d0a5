"""A main thread that computes, beside threads that do little. Prints its CPU seconds, and the share of `compute`.

Usage: thread_mix.py pool|brief CPU_SECONDS TURNS. A pool's 32 threads mostly sleep; a brief thread lives for 0.3 ms.
The threads have so many turns in a row, and then `compute` has as many, of 2 ms each.
"""
import concurrent.futures
import sys
import threading
import time


def request():
    for _ in range(8000):
        pass


def compute():
    for _ in range(150000 * turns):
        pass


def use_pool():
    list(pool.map(time.sleep, [0.002] * 64))


def use_brief_threads():
    threads = [threading.Thread(target=request) for _ in range(8)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


turns, computed = int(sys.argv[3]), 0
with concurrent.futures.ThreadPoolExecutor(32) as pool:
    while time.process_time() < float(sys.argv[2]):
        for _ in range(turns):
            use_pool() if sys.argv[1] == "pool" else use_brief_threads()
        start = time.thread_time()
        compute()
        computed += time.thread_time() - start
print(time.process_time(), computed / time.process_time())
