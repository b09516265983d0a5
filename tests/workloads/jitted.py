"""Runs code from the JIT compiler in loops.c, which calls back, and is then replaced. Usage: jitted.py LIBRARY

The right answer: first() runs `old name`, second() runs `new name` at the same address, and third() nameless code.
"""

import os
import sys
import time
from ctypes import CDLL, CFUNCTYPE, c_char_p, c_long, c_void_p

jit = CDLL(sys.argv[1])
jit.jit_compile.argtypes = [c_void_p, c_char_p]
jit.jit_compile.restype = c_void_p


@CFUNCTYPE(None)
def called_back():
    sum(range(100000))


def run(code):
    end = time.process_time() + 0.3
    while time.process_time() < end:
        CFUNCTYPE(None, c_long, c_void_p)(code)(1000000, called_back)


def first():
    code = jit.jit_compile(None, b"old name")
    run(code)
    return code


def second(code):
    run(jit.jit_compile(code, b"new name"))


def third():
    run(jit.jit_compile(None, None))


try:
    second(first())
    third()
finally:
    os.unlink("/tmp/perf-%d.map" % os.getpid())
