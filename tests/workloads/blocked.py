"""Threads that wait in known places with known variables. Prints a line, and ends with its input."""
import os
import sys
import threading

lock = threading.Lock()
lock.acquire()
reader, writer = os.pipe()
arrived = threading.Semaphore(0)


def locks(count, label):
    ratio, nothing, flag = 0.5, None, True
    items, pair, table = [1, 2, 3], (1, "two"), {"key": 7}
    long_text = "x" * 200
    arrived.release()
    lock.acquire()
    return ratio, nothing, flag, items, pair, table, long_text


def reads(size):
    arrived.release()
    os.read(reader, size)


def descend(depth):
    return descend(depth - 1) if depth else reads(1)


def start(name, target, *arguments):
    thread = threading.Thread(name=name, target=target, args=arguments)
    thread.daemon = True
    thread.start()
    arrived.acquire()


start("locker", locks, 42, "label")
start("reader", descend, 3)
print("ready")
sys.stdout.flush()
os.read(0, 1)
os._exit(0)
