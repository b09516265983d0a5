"""Prints every stack that a round of work in the standard library has, as sys.setprofile sees it, and then repeats it.

Runs on 2.7 and 3.x.
"""
import ast
import contextlib
import copy
import difflib
import fractions
import gc
import heapq
import json
import os
import pprint
import re
import sys

try:
    from collections import UserDict
except ImportError:
    from UserDict import UserDict

DATA = {"a": [1, 2, {"b": [3.5, None, {"c": (1, 2)}]}] * 3, "z": "text" * 30}


@contextlib.contextmanager
def forgiving():
    try:
        yield
    except KeyError:
        pass


def go_round():
    json.dumps(DATA, indent=1)
    pprint.pformat(copy.deepcopy(DATA), width=20)
    list(difflib.ndiff(["abc d\n", "efg\n"], ["abd d\n", "efg h\n"]))
    re.purge()
    re.compile(r"(a|b[c-f]+)*?\d{2}")
    sum(fractions.Fraction(1, n) for n in range(1, 9))
    list(ast.walk(ast.parse("def f(a, b=2): return [x * 2 for x in range(a) if x % b]")))
    list(heapq.merge(iter([1, 3]), (x for x in [2, 4])))
    table = UserDict(a=1, b=2)
    with forgiving():
        [table[key] for key in "abc"]


def note(frame, event, argument):
    stack = []
    while frame:
        stack.insert(0, frame.f_code.co_name)
        frame = frame.f_back
    stacks.add(tuple(stack))


gc.disable()  # a finalizer could run anywhere
stacks = set()
go_round()
sys.setprofile(note)
go_round()
sys.setprofile(None)
greeting = (json.dumps(list(stacks)) + "\n").encode()
while True:
    greeting = greeting and greeting[os.write(1, greeting):]
    go_round()
