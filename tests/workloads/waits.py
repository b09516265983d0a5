"""One thread for each way of waiting, and two that fight for the GIL. Prints a line, and ends with its input."""
import os
import select
import sys
import threading
import time

lock = threading.Lock()
lock.acquire()
reader, writer = os.pipe()


def sleeps(): time.sleep(1000)
def locks(): lock.acquire()
def reads(): os.read(reader, 1)
def polls(): select.select([reader], [], [])


def spins():
    while True: pass


def wait():
    """A name that profilers take for idleness."""
    spins()


for target in sleeps, locks, reads, polls, spins, wait:
    thread = threading.Thread(target=target)
    thread.daemon = True
    thread.start()
time.sleep(0.1)
print("ready")
sys.stdout.flush()
sys.stdin.read()
os._exit(0)
