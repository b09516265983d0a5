"""A seeded random walk through the ways in which Python calls, and then real code from the standard library.

It prints as JSON the stacks that witness() saw itself on, or with `cprofile` that profiler's counts. With `wait` it
prints a line and waits for one before it starts.
"""
import argparse
import collections
import cProfile
import difflib
import gc
import json
import os
import pprint
import random
import re
import sys
import threading

seen = collections.Counter()
choices = random.Random(7)


def place(code):
    return "%s:%d" % (os.path.basename(code.co_filename), code.co_firstlineno)


def witness():
    frame, stack = sys._getframe(), []
    while frame:
        stack.append("%s:%d" % (frame.f_code.co_filename.rpartition("/")[2], frame.f_code.co_firstlineno))
        frame = frame.f_back
    seen[" ".join(reversed(stack))] += 1


def step(depth):
    witness()
    for _ in range(2 if depth else 0):
        choices.choice(CONSTRUCTS)(depth - 1)


def produce(depth):
    try:
        step(depth)
        yield
        witness()
        yield
    finally:
        place(produce.__code__)


def exhaust(depth):
    list(produce(depth))


def abandon(depth):
    generator = produce(depth)
    next(generator)
    generator.close()


def fail(depth):
    step(depth)
    raise KeyError


def catch(depth):
    try:
        sorted([depth], key=fail)
    except KeyError:
        witness()


class Thing(object):
    def __init__(self, depth):
        step(depth)

    def __getitem__(self, depth):
        step(depth)

    @property
    def value(self):
        witness()


def objects(depth):
    thing = Thing(depth)
    return thing[0], thing.value


def compiled(depth):
    """The code dies at once, and the next takes its address."""
    number = choices.randrange(50)
    scope = {"step": step}
    exec(compile("\n" * number + "def made(depth): step(depth)", "made%d.py" % (number % 7), "exec"), scope)
    scope.pop("made")(depth)


CONSTRUCTS = [step, exhaust, abandon, catch, objects, compiled]

NEWER = """
class Pause:
    def __await__(self):
        try:
            yield
        except KeyError:
            yield

async def inner(depth):
    await Pause()
    step(depth)

async def outer(depth):
    await inner(depth)

def drive(depth):
    coroutine = outer(depth)
    coroutine.send(None)
    coroutine.throw(KeyError)
    witness()
    try:
        coroutine.send(None)
    except StopIteration:
        pass

CONSTRUCTS.append(drive)
"""
if sys.version_info[0] > 2:
    exec(compile(NEWER, "newer.py", "exec"))


def library():
    parser = argparse.ArgumentParser(prog="real")
    for number in range(20):
        parser.add_argument("--option%d" % number, help="word " * number)
    lines = parser.format_help().splitlines()
    re.compile("|".join("(%s)+" % re.escape(line) for line in lines))
    pprint.pformat(list(difflib.ndiff(lines[:15], [line.replace("o", "0", 1) for line in lines[:15]])))


def work():
    for _ in range(10):
        step(4)
    library()


def in_thread():
    step(3)


def main(mode):
    gc.disable()
    if mode == "cprofile":
        profiler = cProfile.Profile()
        profiler.runcall(work)
        counts = collections.Counter()
        for entry in profiler.getstats():
            if not isinstance(entry.code, str):
                counts[place(entry.code)] += entry.callcount
        return counts
    go = threading.Event()
    old = threading.Thread(target=lambda: go.wait() and in_thread())
    old.start()
    if mode == "wait":
        os.write(1, b"ready\n")
        sys.stdin.readline()
    work()
    go.set()
    old.join()
    new = threading.Thread(target=in_thread)
    new.start()
    new.join()
    return seen


print(json.dumps(main(sys.argv[1])))
