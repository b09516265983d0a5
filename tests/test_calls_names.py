"""`pyprof calls` keeps functions apart that share a place, and names the callable objects of extensions."""

import subprocess
import sys

import pytest

from agents import reply
from counting import attached, launched, script
from harness import names, ready, wait_until


def called_by(counted, caller):
    return {names(stack)[-1]: calls for stack, calls in counted.stacks().items() if names(stack)[-2:-1] == (caller,)}


@pytest.mark.since(3, 7)
@pytest.mark.usually_on("3.7", "3.12", "3.15")
def test_generated_methods_are_named_after_their_classes(python, tmp_path):
    source = """
        from dataclasses import dataclass
        @dataclass
        class Point: x: int
        @dataclass
        class Order: x: int
        class Rush(Order): pass
        def work():
            for _ in range(7): Point(1)
            for _ in range(15): Rush(1), Order(1)
        work()
    """
    counted = launched(tmp_path, "--", python.path, "-S", script(tmp_path, source))
    assert called_by(counted, "work") == {"Point.__init__": 7, "Order.__init__": 30}


@pytest.mark.usually_on("2.7", "3.13")
def test_lambdas_on_one_line_are_numbered_alike_in_every_process(python, tmp_path):
    source = """
        import os
        first, second = lambda: -alone(), lambda: +alone()
        alone = lambda: 3
        def work():
            if not os.fork():
                second()
                os._exit(0)
            os.wait()
            for _ in range(10): first(), second(), alone()
        work()
    """
    calls = called_by(launched(tmp_path, "--", python.path, "-S", script(tmp_path, source)), "work")
    calls = {name: count for name, count in calls.items() if "lambda" in name}
    assert calls.pop("<lambda>") == 10
    assert sorted(calls) == ["<lambda>#1", "<lambda>#2"]
    assert sorted(calls.values()) == [10, 11]
    assert calls["<lambda>#1"] == 10 or python.version < (3, 11)  # which have no columns


@pytest.mark.unsanitized
@pytest.mark.usually_on("3.9", "3.12")
def test_code_that_takes_the_address_of_a_dead_namesake(python, tmp_path):
    source = """
        def work():
            for number in range(300): eval("lambda: %d" % (number % 3 > 0))()
        work()
    """
    calls = called_by(launched(tmp_path, "--", python.path, "-S", script(tmp_path, source)), "work")
    assert sorted(count for name, count in calls.items() if "lambda" in name) == [100, 200]


def test_ufuncs_are_counted_with_builtins(tmp_path):
    pytest.importorskip("numpy")
    source = """
        import math, numpy
        ones = numpy.ones(1000)
        def work():
            for _ in range(21): numpy.exp(ones), numpy.add(ones, ones), ones.cumsum(), math.gamma.__call__(2)
        work()
    """
    counted = launched(tmp_path, "--builtins", "--", sys.executable, script(tmp_path, source))
    assert called_by(counted, "work") == dict.fromkeys(
        ["numpy.exp", "numpy.add", "numpy.ndarray.cumsum", "math.gamma"], 21
    )


@pytest.mark.unsanitized
@pytest.mark.usually_on("2.7", "3.8", "3.12", "3.14t")
def test_callable_objects_are_counted_with_builtins(python, tmp_path):
    source = """
        import ctypes, functools, math, operator, weakref
        class Callable(object):
            def __call__(self): pass
            def __getattr__(self, name): print(name)
        class Reference(weakref.ref):
            __name__ = property(lambda self: __import__("os").abort())
        def leaf(): pass
        getpid, instance, reference = ctypes.CDLL(None).getpid, Callable(), Reference(leaf)
        item, bound = operator.itemgetter(0), math.sqrt.__call__
        def work():
            getpid(), instance(), reference(), item("a"), bound(4), math.sqrt.__call__(4), leaf.__call__()
            (1).__add__(1), int()
        work()
        print(functools.partial(functools.partial(leaf)).func is leaf)
    """
    counted = launched(tmp_path, "--builtins", "--", python.path, "-S", script(tmp_path, source))
    assert counted.stdout == subprocess.check_output([python.path, "-S", tmp_path / "script.py"], text=True)
    assert ("functools.partial objects are not counted" in counted.stderr) == (python.version < (3, 12))
    assert ("a thread that C code starts is missed" in counted.stderr) == (python.version < (3, 6))
    assert "greenlets" not in counted.stderr
    assert called_by(counted, "work") == {
        "ctypes.getpid": 1,
        "Callable.__call__" if python.version >= (3, 11) else "__call__": 1,
        "Reference.__call__": 1,
        "operator.itemgetter.__call__": 1,
        "math.sqrt": 2,
        "leaf": 1,
        "int.__add__": 1,
    }


@pytest.mark.releases("3.11")
def test_hooked_types_keep_the_recursion_limit_and_are_restored(python, tmp_path):
    source = """
        import operator, sys
        first = operator.itemgetter(0)
        class Endless:
            def __getitem__(self, _):
                try:
                    return first(self) + 1
                except RecursionError:
                    return 0
        while True:
            print(first(Endless()), type(first).__flags__ & 1 << 11, flush=True)
            if not sys.stdin.readline(): break
    """
    with ready(python.path, "-S", script(tmp_path, source)) as target:
        depth, vectorcall = target.greeting.split()
        with attached(tmp_path, target, "--builtins") as counted:
            assert reply(target).split() == [depth, "0"]
        wait_until(lambda: reply(target).split() == [depth, vectorcall])
    assert counted.own()["operator.itemgetter.__call__"] >= int(depth)
