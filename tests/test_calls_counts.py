"""`pyprof calls` counts exactly, and on the stacks that the calls really had."""

import collections
import json
import os
import subprocess
import sys

import pytest

from agents import reply
from counting import attached, launched, script
from harness import WORKLOADS, name_of, names, ready, run

CONSTRUCTS = WORKLOADS / "constructs.py"
REPEATABLE = os.environ | {"PYTHONHASHSEED": "0"}
# calls.py takes a second or two, so every release runs it only on request.
SOME_RELEASES = (lambda test: test) if os.environ.get("PYPROF_CALLS_ALL") else pytest.mark.releases("3.9", "3.14")


def place(label):
    """`file:line`, as the workload has it."""
    return os.path.basename(label.rpartition(" (")[2].rstrip(")"))


def witnessed(stacks):
    found = collections.Counter()
    for stack, calls in stacks.items():
        if name_of(stack[-1]) == "witness":
            found[" ".join(place(label) for label in stack if " (" in label)] += calls
    return found


def check_known_counts(counted):
    calls = counted.own()
    assert (calls["fib"], calls["leaf"]) == (2_692_537, 1_000_000)


@SOME_RELEASES
def test_the_known_counts_of_a_launched_program(python, tmp_path):
    check_known_counts(launched(tmp_path, "--", python.path, "-S", WORKLOADS / "calls.py"))


@SOME_RELEASES
def test_the_known_counts_of_a_running_program(python, tmp_path):
    source = "import sys; print(1); sys.stdin.readline(); exec(open(sys.argv[1]).read()); sys.stdin.readline()"
    with ready(python.path, "-uc", source, WORKLOADS / "calls.py") as target, attached(tmp_path, target) as counted:
        assert "took" in reply(target)
    check_known_counts(counted)


@pytest.mark.every_interpreter
def test_calls_and_resumptions_are_cprofiles_calls_and_stacks_are_the_interpreters(python, tmp_path):
    counted = launched(tmp_path, "--", python.path, "-S", CONSTRUCTS, "run", env=REPEATABLE)
    stacks = counted.stacks()
    assert witnessed(stacks) == json.loads(counted.stdout)

    counts = collections.Counter()
    for stack, calls in [*stacks.items(), *counted.stacks("resumptions").items()]:
        if "work" in names(stack):
            counts[place(stack[-1])] += calls
    assert counts == json.loads(subprocess.check_output([python.path, "-S", CONSTRUCTS, "cprofile"], env=REPEATABLE))


@pytest.mark.every_interpreter
def test_attaching_finds_old_threads_and_running_functions(python, tmp_path):
    options = ["--builtins"] * (python.version[1] % 2)
    with ready(python.path, "-S", CONSTRUCTS, "wait") as target, attached(tmp_path, target, *options) as counted:
        seen = json.loads(reply(target))
    stacks = counted.stacks()
    assert witnessed(stacks) == seen
    assert not [stack for stack in stacks if name_of(stack[-1]) == "main"]


@pytest.mark.releases("2.7", "3.10", "3.12", "3.15")
def test_builtins_are_counted_on_request(python, tmp_path):
    source = """
        import math
        class Mine(list): pass
        def key(number): return math.sqrt(number)
        def work():
            items = Mine()
            for number in range(100):
                items.append(number)
            items.sort(key=key)
            try:
                items.index(-1)
            except ValueError:
                key(0)
        work()
    """

    def under_work(*options):
        stacks = launched(tmp_path, *options, "--", python.path, "-S", script(tmp_path, source)).stacks()
        return {names(s)[2:]: calls for s, calls in stacks.items() if "work" in names(s) and "range" not in s[-1]}

    assert under_work() == {(): 1, ("key",): 101}
    assert under_work("--builtins") == {
        (): 1,
        ("list.append",): 100,
        ("list.sort",): 1,
        ("list.sort", "key"): 100,
        ("list.sort", "key", "math.sqrt"): 100,
        ("list.index",): 1,
        ("key",): 1,
        ("key", "math.sqrt"): 1,
    }


@pytest.mark.releases("3.6", "3.10", "3.11", "3.13t")
def test_threads_that_c_code_starts(python, tmp_path):
    source = """
        import ctypes
        def leaf(): pass
        @ctypes.CFUNCTYPE(None, ctypes.c_void_p)
        def callback(_): leaf()
        libc, thread = ctypes.CDLL(None), ctypes.c_ulong()
        for _ in range(10):
            libc.pthread_create(ctypes.byref(thread), None, callback, None)
            libc.pthread_join(thread, None)
    """
    stacks = launched(tmp_path, "--", python.path, "-S", script(tmp_path, source)).stacks()
    assert {names(stack): calls for stack, calls in stacks.items() if "callback" in names(stack)} == {
        ("callback",): 10,
        ("callback", "leaf"): 10,
    }


@pytest.mark.releases("3.13t", "3.14t")
def test_threads_that_run_at_once_lose_no_call(python, tmp_path):
    source = """
        import threading
        def leaf(): pass
        def work():
            for _ in range(100000): leaf()
        for _ in range(4): threading.Thread(target=work).start()
    """
    assert launched(tmp_path, "--", python.path, "-S", script(tmp_path, source)).own()["leaf"] == 400_000


def test_each_greenlet_has_its_own_stack(tmp_path):
    pytest.importorskip("greenlet")
    source = """
        from greenlet import getcurrent, greenlet
        def leaf(): pass
        def pause(): main.switch()
        def child():
            while True:
                pause()
                leaf()
        def resume(other): other.switch()
        main, children = getcurrent(), [greenlet(child), greenlet(child)]
        for other in children * 11:
            resume(other)
            leaf()
    """
    stacks = launched(tmp_path, "--", sys.executable, script(tmp_path, source)).stacks()
    assert {names(s): calls for s, calls in stacks.items() if "script.py" in s[-1]} == {
        ("<module>",): 1,
        ("<module>", "resume"): 22,
        ("<module>", "leaf"): 22,
        ("child",): 2,
        ("child", "pause"): 22,
        ("child", "leaf"): 20,
    }


@pytest.mark.releases("2.7", "3.14t")
def test_a_forked_child_counts_for_itself_or_not_at_all(python, tmp_path):
    source = """
        import os
        def before(): pass
        def in_child(): pass
        before()
        if not os.fork():
            in_child(), in_child()
            os._exit(0)
        assert os.wait()[1] == 0
    """
    for options, expected in (("--no-subprocesses",), 0), ((), 2):
        calls = launched(tmp_path, *options, "--", python.path, "-S", script(tmp_path, source)).own()
        assert (calls["before"], calls["in_child"]) == (1, expected)


@pytest.mark.releases("3.12")
def test_the_table_goes_to_the_terminal_with_names_as_text(python, tmp_path):
    source = """
        def größe_函数(): pass
        def other(): pass
        other.__code__ = other.__code__.replace(co_qualname="\\x1b[2J\\U0001f40d")
        for _ in range(1234): größe_函数(), other()
    """
    result = run("calls", "--weight", "calls", "--", python.path, "-S", script(tmp_path, source))
    assert result.returncode == 0, result.stderr
    assert "1,234  größe_函数 (script.py:2)" in result.stdout
    assert "1,234  \ufffd[2J🐍 (script.py:3)" in result.stdout


def test_the_help_says_that_code_goes_into_the_target():
    assert "puts code into the target" in run("calls", "--help").stdout
