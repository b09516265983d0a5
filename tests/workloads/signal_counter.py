"""Checks its own work, sleeps in epoll_wait and counts queued signals, until its input ends.

For each line of input it prints what it has seen, once both of its threads have moved on. Its first line is the address
of the data that it works on. Usage: signal_counter.py LIBRARY
"""
import ctypes
import errno
import json
import os
import select
import signal
import sys
import threading
import zlib

libc = ctypes.CDLL(None, use_errno=True)
library = ctypes.CDLL(sys.argv[1])
library.count_signals(signal.SIGRTMIN)
data = ctypes.create_string_buffer(bytes(range(256)) * 16)
seen = {"wrong": 0, "interrupted": 0}
moved_on = threading.Event()


def checksum():
    """Keeps its state in Python objects, in integer registers and in floating-point ones."""
    return sum(data.raw[::8]), zlib.crc32(data), library.churn(data, len(data))


def check():
    if checksum() != expected:
        seen["wrong"] += 1


def work():
    poller, events = libc.epoll_create1(0), ctypes.create_string_buffer(64)
    while True:
        check()
        seen["interrupted"] += libc.epoll_wait(poller, events, 1, 1) < 0 and ctypes.get_errno() == errno.EINTR
        moved_on.set()


expected = checksum()
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGRTMIN])
threading.Thread(target=work, daemon=True).start()
signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGRTMIN])
print(ctypes.addressof(data), flush=True)
while True:
    while not select.select([0], [], [], 0.0003)[0]:
        check()
    if not os.read(0, 1):
        break
    moved_on.clear()
    moved_on.wait()
    print(json.dumps(dict(seen, signals=ctypes.c_int.in_dll(library, "signals_seen").value)), flush=True)
