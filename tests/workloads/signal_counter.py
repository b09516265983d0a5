"""Works, sleeps in epoll_wait and counts queued signals, until its input ends. Then prints what it saw."""
import ctypes
import errno
import json
import os
import select
import signal
import sys
import threading

libc = ctypes.CDLL(None, use_errno=True)
library = ctypes.CDLL(sys.argv[1])
library.count_signals(signal.SIGRTMIN)
seen = {"wrong": 0, "interrupted": 0, "rounds": 0}
done = False


def work():
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGRTMIN])
    poller, events = libc.epoll_create1(0), ctypes.create_string_buffer(64)
    while not done:
        seen["wrong"] += sum(range(5000)) != 12497500
        seen["interrupted"] += libc.epoll_wait(poller, events, 1, 1) < 0 and ctypes.get_errno() == errno.EINTR
        seen["rounds"] += 1


worker = threading.Thread(target=work)
worker.start()
print(os.getpid(), flush=True)
while not select.select([sys.stdin], [], [], 0)[0]:
    library.spin(20000)
done = True
worker.join()
print(json.dumps(dict(seen, signals=ctypes.c_int.in_dll(library, "signals_seen").value)))
