"""Spends its time under names that mean something to some file format. Needs 3.11 or later.

The right answer: the main thread runs each of NAMES inside the one before, then `recurse` three deep, then `spin`.
It does so twice, with a sleep between. Two lambdas on different lines and a thread with a hostile name spin too.
"""

import threading
import time

NAMES = ["(1)", "(2) x", "=cmd|' /C calc'!A0", "@sum", 'a,"b"', "a;b", "<script>", "x\nfn=y", "bad\udcff", "计算 %s\\"]
FILE = '(3) =a,"b";<i>\n.py'


def spin():
    end = time.thread_time() + 0.1
    while time.thread_time() < end:
        sum(range(1000))  # the hot line


def recurse(depth=3):
    return recurse(depth - 1) if depth else spin()


def under(name, callee):
    def call():
        callee()

    call.__code__ = call.__code__.replace(co_name=name, co_qualname=name, co_filename=FILE)
    return call


def drive():
    chain = recurse
    for name in reversed(NAMES):
        chain = under(name, chain)
    chain()
    time.sleep(0.3)
    chain()
    for call in (
        lambda: recurse(0),
        lambda: recurse(1),
    ):
        call()
    thread = threading.Thread(target=spin, name='"=worker"')
    thread.start()
    thread.join()


if __name__ == "__main__":
    drive()
