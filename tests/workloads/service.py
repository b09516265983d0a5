"""A light service: a thread for each request, named after it, and a child process for every hundredth.

It prints a line after every hundredth too. Usage: service.py PAUSE
"""
import itertools
import os
import sys
import threading
import time


def even(number):
    return sorted(str(number * item) for item in range(4000))


def odd(number):
    return sorted(str(number + item) for item in range(4000))


print("ready", flush=True)
for number in itertools.count():
    thread = threading.Thread(target=odd if number % 2 else even, args=(number,), name="request %d" % number)
    thread.start()
    thread.join()
    if number % 100 == 0:
        if not os.fork():
            even(number)
            os._exit(0)
        os.wait()
        print(number, flush=True)
    time.sleep(float(sys.argv[1]))
