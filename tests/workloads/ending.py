"""Usage: ending.py PLACE TURN. Ends when another thread is in the middle of changing sys.monitoring.

The main thread waits at PLACE. TURN is "entering" or "leaving". The last line tells whether that thread got on.
"""

import atexit
import os
import sys
import threading
import time

place, turn = sys.argv[1:]
may_end, tell_to_end = os.pipe()
begun = []


def audit(event, arguments):
    if event != "sys.monitoring.register_callback" or begun or (arguments[0] is None) != (turn == "leaving"):
        return
    begun.append(True)
    os.write(tell_to_end, b".")
    time.sleep(0.1)  # several times as long as a shutdown that does not wait
    os.write(1, b"got on\n")


def wait():
    os.write(1, b"waiting\n")
    os.read(may_end, 1)


def outlive_main():
    threading.main_thread().join()
    wait()


threading.Thread().start()  # or the agent may leave it all to the main thread
sys.addaudithook(audit)
if place == "script":
    wait()
elif place == "threads":
    threading.Thread(target=outlive_main).start()
elif place == "atexit":
    atexit.register(wait)
else:  # no Python code runs between this wait, which is for a line of input, and the end
    atexit.register(os.read, 0, 1)
    atexit.register(os.write, 1, b"waiting\n")
