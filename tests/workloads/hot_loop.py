"""A loop for CPython's JIT, whose code stores no instruction between one call and the next."""

import math
import time


def callee(x):
    return x * 0.5 + x * 0.25 + x * 0.125 + 1.0


def arithmetic(turns):
    x = 1.0
    for _ in range(turns):
        x = callee(x)  # the call
        x = x * 0.5 + x * 0.25 + x * 0.125 + x * 0.06 + x * 0.03 + x * 0.01 + x * 0.005 + x * 0.002  # the sum
    return x


def calls_out(turns):
    for turn in range(turns):
        callee(1.0 * turn)
        math.factorial(200)  # the native call


def run_for(seconds, function, turns):
    end = time.process_time() + seconds
    while time.process_time() < end:
        function(turns)


def warm_up():
    run_for(0.02, arithmetic, 50000)
    run_for(0.02, calls_out, 10000)


def measured():
    run_for(0.1, arithmetic, 50000)
    run_for(0.05, calls_out, 10000)


warm_up()
measured()
