"""Spins in a function named `busy_NAME`. As a script: busy.py NAME [CPU_SECONDS]; without a time, until killed."""

import os
import sys

SOURCE = """
def busy_%s(seconds):
    end = sum(os.times()[:2]) + seconds
    while sum(os.times()[:2]) < end:
        sum(range(2000))
"""


def spin(name, seconds="inf"):
    scope = {"os": os}
    exec(compile(SOURCE % name, "<busy>", "exec"), scope)
    os.write(1, ("%s %d\n" % (name, os.getpid())).encode())
    scope["busy_" + name](float(seconds))


if __name__ == "__main__":
    spin(*sys.argv[1:])
