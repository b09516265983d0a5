"""Waits with variables of every kind in its frames. Runs on Python 2.7 too."""

import collections
import os


def wait():
    os.write(1, b"ready\n")
    os.read(0, 1)


def text(utf8):
    return utf8.decode("utf-8")


def hold(**values):
    """Calls wait() from a function named `holder`, whose arguments are the values."""
    scope = {"wait": wait}
    exec("def holder(" + ", ".join(values) + "): wait()", scope)
    scope["holder"](**values)


def closures(plain, captured, *rest, **named):
    shared = [plain]
    unbound = None

    def inner():
        hold(**values())
        return captured, shared

    captured = "changed"
    del unbound
    inner()


def values():
    cycle, ring, deep = [1], {}, []
    cycle.append(cycle)
    ring["self"] = ring
    for _ in range(1000):
        deep = [deep]
    pruned = set(range(5))
    for member in range(4):
        pruned.remove(member)
    impostor = type("float", (object,), {})()
    return {
        "integers": [0, 1, -1, 2**30, -(2**63), 10**30],
        "enormous": (10**1000, -(10**1000)),
        "constants": (True, False, None),
        "reals": [0.1, -2.0, 1e100, 0.1 + 0.2, float("-inf"), float("nan")],
        "strings": [text(each) for each in (b"", b'a"\\\n\x1b', b"\xc3\xa9", b"\xe9\x96\xa2", b"\xf0\xa0\x9c\x8e")],
        "octets": b"a\x00\xff",
        "containers": [(), (1,), [], {}, {"key": {1: (2, 3)}}],
        "collections_": [set(), pruned, frozenset([7]), collections.namedtuple("Point", "x y")(1, 2)],
        "cycle": cycle,
        "ring": ring,
        "deep": deep,
        "long_list": list(range(100000)),
        "long_text": text(b"\xc3\xa9") * 100000,
        "impostor": impostor,
    }


if __name__ == "__main__":
    closures(1, "original", 2, three=3)
