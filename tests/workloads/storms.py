"""Does one troublesome thing over and over, checks the results, and exits with 7 if all were right.

Usage: storms.py threads|forks|execs|code|corruption ROUNDS LIBRARY
"""
import ctypes
import os
import random
import sys
import threading

storm, rounds, library = sys.argv[1], int(sys.argv[2]), sys.argv[3]
chance = random.Random(rounds)
TOTAL = 49995000


def work():
    return sum(list(range(10000)))


def threads():
    results = []
    for _ in range(rounds):
        group = [threading.Thread(target=lambda: results.append(work())) for _ in range(8)]
        for thread in group: thread.start()
        for thread in group: thread.join()
    assert results == [TOTAL] * 8 * rounds


def fork(generations):
    """A child may end at once, be killed, have a thread, or fork in turn."""
    fate = chance.randrange(4)
    child = os.fork()
    if not child:
        if fate == 1: threading.Thread(target=work).start()
        right = fate == 0 or work() == TOTAL
        if fate == 2 and generations: fork(generations - 1)
        if fate == 3: os.kill(os.getpid(), 9)
        os._exit(0 if right else 1)
    assert work() == TOTAL
    assert os.waitpid(child, 0)[1] == (9 if fate == 3 else 0)


def forks():
    for _ in range(rounds): fork(2)


def replace():
    assert work() == TOTAL
    os.execv(sys.executable, [sys.executable, "-S", __file__, storm, str(rounds - 1), library])


def execs():
    """From the main thread and from another by turns, while a third one runs."""
    if not rounds: return
    threading.Thread(target=lambda: [work() for _ in iter(int, 1)]).start()
    if rounds % 2: replace()
    else: threading.Thread(target=replace).start()
    threading.Event().wait()


def fresh_function(number, body):
    names = dict(globals())
    name = "made_%d" % (number % 50)
    source = "\n" * (number % 7) + "def %s(*arguments):\n    return %s" % (name, body)
    exec(compile(source, "<made %d>" % (number % 50), "exec"), names)
    return names.pop(name)


def code():
    for number in range(rounds):
        assert fresh_function(number, "work() + %d" % number)() == TOTAL + number


def word_at(address):
    return ctypes.c_uint64.from_address(address).value


def extent(thing):
    return id(thing), min(type(thing).__sizeof__(thing), 256)


def victims(frame):
    """The address and size of all that a profiler reads: the thread's state, frames, code, names, lines, variables."""
    ctypes.pythonapi.PyThreadState_Get.restype = ctypes.c_void_p
    found = [(ctypes.pythonapi.PyThreadState_Get(), 128)]
    for _ in range(3):
        code = frame.f_code
        lines = code.co_linetable if sys.version_info >= (3, 10) else code.co_lnotab
        if sys.version_info >= (3, 11): found += [(word_at(id(frame) + object.__basicsize__ + 8), 80)] * 3
        else: found += [(id(frame), 128)] * 3
        found += map(extent, [code, code, getattr(code, "co_qualname", code.co_name), code.co_filename, lines])
        found += [extent(value) for value in frame.f_locals.values() if type(value) in (tuple, list, dict, set, str)]
        frame = frame.f_back
    return found


def damage(corrupt):
    places = victims(sys._getframe(1))
    words = [start + 8 * chance.randrange(size // 8) for start, size in chance.sample(places, 6)]
    lengths = [0, 1, 2**64 - 1, 2**63 - 1, 2**63, 2**31 - 1, 2**32 - 1, chance.randrange(2**22)]
    values = [
        chance.choice([
            chance.choice(lengths),
            chance.choice(places)[0],  # a cycle, or an object of the wrong type
            chance.choice([0xdead0000, chance.getrandbits(47), chance.getrandbits(64)]),
            word_at(word) ^ 1 << chance.randrange(64),
        ])
        for word in words
    ]
    array = ctypes.c_uint64 * len(words)
    corrupt(array(*words), array(*values), len(words), 300000, 300)
    return TOTAL


def with_variables(function, corrupt):
    text, items, table, members = "t" * 40, [1, [2.5, "x"], 10**30], {"a": (1, 2), 2: None}, {1, 2}
    return function(corrupt, text, items, table, members)


def corruption():
    corrupt = ctypes.PyDLL(library).corrupt
    for number in range(rounds):
        assert with_variables(fresh_function(number, "damage(arguments[0])"), corrupt) == TOTAL


globals()[storm]()
sys.exit(7)
