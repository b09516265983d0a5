"""The hooks of `pyprof calls` leave those of other tools alone, and go when pyprof does."""

import collections
import subprocess
from types import SimpleNamespace

import pytest

from agents import reply
from counting import attached, launched, script
from harness import PYPROF, WORKLOADS, names, ready, run, started, wait_until

HOOKED = WORKLOADS / "hooked.py"
EACH_KIND = pytest.mark.releases("2.7", "3.10", "3.11", "3.12", "3.14t")


@EACH_KIND
def test_the_hooks_go_and_a_second_attach_counts_afresh(python, tmp_path):
    with ready(python.path, "-u", HOOKED) as target:
        for calls in 3, 5:
            with attached(tmp_path, target) as counted:
                assert reply(target, "sys.getprofile()") == "None"
                reply(target, f"[leaf() for _ in range({calls})]")
            assert counted.own()["leaf"] == calls
            assert "displaced" not in counted.stderr
            wait_until(lambda: reply(target, "is_hooked()") == "False")


@EACH_KIND
def test_a_launched_program_sheds_the_hooks_when_pyprof_is_killed(python):
    with ready(PYPROF, "calls", "--", python.path, "-u", HOOKED, stderr=subprocess.DEVNULL) as pyprof:
        assert reply(pyprof, "is_hooked()") == "True"
        pyprof.kill()
        pyprof.wait()
        assert reply(pyprof, "leaf(), is_hooked()") == "(None, False)"


@pytest.mark.releases("3.12")
def test_the_hooks_go_although_the_program_has_hidden_sys_monitoring(python, tmp_path):
    with ready(python.path, "-u", HOOKED) as target:
        with attached(tmp_path, target):
            reply(target, "setattr(sys, 'hidden', vars(sys).pop('monitoring'))")
        assert reply(target, "sys.hidden.get_tool(4)") == "None"


@pytest.mark.releases("3.13t", "3.14t")
def test_classes_of_a_program_without_threads_stay_mortal(python, tmp_path):
    doomed = "__import__('weakref').ref(type('Doomed', (), {}))"
    with ready(python.path, "-u", HOOKED) as target:
        with attached(tmp_path, target) as counted:
            reply(target, "leaf()")
        assert counted.own()["leaf"] == 1
        assert reply(target, f"(lambda ref: __import__('gc').collect() * 0 or ref())({doomed})") == "None"


@pytest.mark.releases("3.9")
def test_a_profiler_that_has_the_only_place_keeps_it(python):
    with ready(python.path, "-u", HOOKED) as target:
        reply(target, "sys.setprofile(hook)")
        result = run("calls", "-p", target.pid, "-d", 10)
        assert result.returncode == 1
        assert "a profiler is installed already" in result.stderr
        assert reply(target, "events.clear(), leaf(), 'call' in events, is_hooked()") == "(None, None, True, False)"


@pytest.mark.releases("3.8", "3.11", "3.13")
def test_a_debugger_is_reported_and_goes_on_working(python, tmp_path):
    called = "events.clear(), leaf(), events.count('call')"
    with ready(python.path, "-u", HOOKED) as target:
        reply(target, "sys.settrace(hook)")
        with attached(tmp_path, target) as counted:
            assert reply(target, called) == "(None, None, 1)"
        assert reply(target, called) == "(None, None, 1)"
    assert "A debugger, profiler or coverage tool was installed" in counted.stderr
    assert (counted.own()["leaf"], counted.own()["hook"]) == (1, 0)


@pytest.mark.releases("3.12")
def test_the_ids_of_other_tools_are_not_taken(python):
    with ready(python.path, "-u", HOOKED) as target:
        reply(target, "[sys.monitoring.use_tool_id(tool, 'other') for tool in (3, 4)]")
        result = run("calls", "-p", target.pid, "-d", 10)
        assert result.returncode == 1
        assert "other tools hold the ids" in result.stderr
        assert reply(target, "sys.monitoring.get_tool(4)") == "other"


@EACH_KIND
def test_a_program_that_runs_cprofile_itself(python, tmp_path):
    source = """
        import cProfile
        def leaf(): pass
        profiler = cProfile.Profile()
        leaf()
        profiler.runcall(leaf)
        print([entry.callcount for entry in profiler.getstats() if entry.code is leaf.__code__])
    """
    counted = launched(tmp_path, "--", python.path, "-S", script(tmp_path, source))
    assert counted.stdout == "[1]\n"
    shares = python.version >= (3, 12)
    assert counted.own()["leaf"] == (2 if shares else 1)
    assert ("displaced" in counted.stderr) == (not shares)


@pytest.mark.unsanitized
@pytest.mark.releases("2.7", "3.9", "3.11")
def test_counting_resumes_as_soon_as_another_profiler_leaves(python, tmp_path):
    source = """
        import cProfile, sys, threading
        def leaf(): pass
        def work():
            sys.setprofile(lambda *_: None)
            leaf()
            sys.setprofile(None)
            leaf()
            cProfile.Profile().runcall(leaf)
            leaf()
        work()
        thread = threading.Thread(target=work)
        thread.start()
        thread.join()

        events = []
        def trace(frame, event, argument):
            events.append(event)
            return trace
        print(sys.gettrace())
        sys.settrace(trace)
        leaf()
        sys.settrace(None)
        print(" ".join(events))
    """
    counted = launched(tmp_path, "--", python.path, "-S", script(tmp_path, source))
    assert counted.stdout == "None\ncall line return\n"
    callers = collections.Counter()
    for stack, calls in counted.stacks().items():
        callers[names(stack[-2:])] += calls
    assert (callers["work", "leaf"], counted.own()["leaf"]) == (4, 5)
    assert "displaced" in counted.stderr


@pytest.mark.unsanitized
@pytest.mark.releases("2.7", "3.11")
def test_counting_starts_when_a_profiler_that_came_first_leaves(python, tmp_path):
    with ready(python.path, "-u", HOOKED) as target:
        reply(target, "__import__('threading').Timer(1000, leaf).start()")
        reply(target, "sys.setprofile(hook)")
        with attached(tmp_path, target) as counted:
            reply(target, "leaf(), sys.setprofile(None), leaf()")
    assert counted.own()["leaf"] == 1


@pytest.mark.releases("3.11")
def test_a_profiler_that_comes_later_is_reported_and_stays(python, tmp_path):
    with ready(python.path, "-u", HOOKED) as target:
        with attached(tmp_path, target) as counted:
            reply(target, "sys.setprofile(hook)")
        assert reply(target, "events.clear(), leaf(), 'call' in events") == "(None, None, True)"
    assert "displaced pyprof's hook" in counted.stderr


@pytest.mark.releases("3.6", "3.14")
def test_code_objects_die_when_they_would_have(python, tmp_path):
    source = """
        import weakref
        code = compile("1", "passing", "eval")
        eval(code)
        reference = weakref.ref(code)
        del code
        print(reference())
    """
    assert launched(tmp_path, "--", python.path, "-S", script(tmp_path, source)).stdout == "None\n"


@pytest.mark.releases("2.7")
@pytest.mark.parametrize("stacks", ["kept", "reserved"])
def test_threads_that_a_fork_left_behind_are_not_taken_for_live_ones(python, tmp_path, stacks):
    """Their states stay on the list. The C library keeps some of their stacks for new threads, and unmaps the rest."""
    source = """
        import mmap, os, Queue, sys, threading
        arrived = Queue.Queue()
        def left_behind():
            arrived.put(None)
            threading.Event().wait()
        threading.stack_size(8 << 20)
        for _ in range(12):
            thread = threading.Thread(target=left_behind)
            thread.daemon = True
            thread.start()
            arrived.get()
        if os.fork():
            os.wait()
            os._exit(0)
        if sys.argv[1] == "reserved":
            thread = threading.Thread()
            thread.start()
            thread.join()
            while len(os.listdir("/proc/self/task")) > 1: pass
            reserved = [mmap.mmap(-1, 1 << 20, prot=0) for _ in range(200)]
        print(os.getpid())
        for line in iter(sys.stdin.readline, ""): print("alive")
    """
    with started(python.path, "-u", script(tmp_path, source), stacks) as parent:
        with attached(tmp_path, SimpleNamespace(pid=int(parent.stdout.readline()))) as counted:
            assert reply(parent) == "alive"
        parent.stdin.close()
    assert {names(stack) for stack in counted.stacks("wall")} - {("[interpreter]",)} == {("<module>",)}
