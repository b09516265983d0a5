"""A light service: a thread for each request, and a child process for every hundredth. Usage: service.py PAUSE"""
import itertools
import os
import sys
import threading
import time


def handle(number):
    return sorted(str(number * item) for item in range(5000))


print("ready", flush=True)
for number in itertools.count():
    thread = threading.Thread(target=handle, args=(number,))
    thread.start()
    thread.join()
    if number % 100 == 0:
        if not os.fork():
            handle(number)
            os._exit(0)
        os.wait()
    time.sleep(float(sys.argv[1]))
