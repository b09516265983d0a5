"""Spins in c_leaf below generators, coroutines and callbacks. Usage: callbacks.py LIB CPU_SECONDS. Needs 3.5 or later.

Each scenario's stack is in tests/test_native_stacks.py.
"""
import ctypes
import sys
import time
import types

lib = ctypes.CDLL(sys.argv[1])
seconds = float(sys.argv[2])


def spin():
    end = time.process_time() + seconds
    while time.process_time() < end:
        lib.c_leaf(2000000)


def through_c(function):
    lib.c_outer(ctypes.CFUNCTYPE(None)(function))


async def inner_coroutine():
    through_c(spin)


async def outer_coroutine():
    await inner_coroutine()


def drive():
    for _ in outer_coroutine().__await__():
        pass


def coroutines():
    through_c(drive)


@types.coroutine
def catcher():
    try:
        yield
    except KeyError:
        spin()
        yield


async def relay():
    await catcher()


async def outer_relay():
    await relay()


def thrown():
    """C code calls throw() directly, as asyncio's tasks do."""
    chain = outer_relay()
    chain.send(None)
    call = ctypes.cast(ctypes.pythonapi.PyObject_CallObject, ctypes.c_void_p)
    ctypes.PyDLL(sys.argv[1]).c_apply(call, ctypes.py_object(chain.throw), ctypes.py_object((KeyError,)))


class Warm:
    def __init__(self, last):
        if last:
            spin()


def constructor():
    for turn in range(200):
        Warm(turn == 199)


coroutines()
thrown()
constructor()
