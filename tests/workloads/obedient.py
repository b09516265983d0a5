"""Evaluates each line of its input and prints the result. It has one thread, and imports nothing that makes a GIL."""
import os
import sys


def marked():
    return bytearray(1 << 20)


def fork(action):
    child = os.fork()
    if not child:
        action()
        os._exit(0)
    return os.waitpid(child, 0)[1]


def in_child():
    return bytearray(1 << 20)


sys.stdout.write("%d\n" % os.getpid())
sys.stdout.flush()
for line in iter(sys.stdin.readline, ""):
    sys.stdout.write("%r\n" % (eval(line),))
    sys.stdout.flush()
