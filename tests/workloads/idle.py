"""Usage: idle.py spin|sleep|epoll|lock. Prints a line and then stays so for ever, with built-in modules only."""
import sys

mode = sys.argv[1]
if mode == "sleep":
    import time
    stay, arguments = time.sleep, [1000]
elif mode == "epoll":
    import select
    stay, arguments = select.epoll().poll, []
elif mode == "lock":
    lock = __import__("thread" if sys.version_info[0] == 2 else "_thread").allocate_lock()
    lock.acquire()
    stay, arguments = lock.acquire, []
sys.stdout.write("ready\n")
sys.stdout.flush()
while mode == "spin":
    pass
stay(*arguments)
