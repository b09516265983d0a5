"""The pyprof and pysamprof modules, inside real programs."""

import os
import re
import textwrap

import pytest

from confinement import NOBODY, needs_root, public_folder
from harness import PYPROF, ROOT, SYSTEM_PYTHON, names, report, run_command

MODULES = ROOT / "src" / "bindings"
PRELUDE = """
import os, sys
def burn():
    end = sum(os.times()[:2]) + 0.08
    while sum(os.times()[:2]) < end:
        pass
def before(): burn()
def first(): burn()
def paused(): burn()
def second(): burn()
def after(): burn()
def fails(kind, text, function, *arguments, **options):
    try:
        function(*arguments, **options)
    except kind as error:
        assert text in str(error), error
    else:
        raise AssertionError("no " + text)
"""
PHASES = {"before", "first", "paused", "second", "after"}


def run_program(python, folder, code, prefix=(), **environment):
    (folder / "program.py").write_text(PRELUDE + textwrap.dedent(code))
    environment = os.environ | {"PYTHONPATH": str(MODULES), "PYPROF": PYPROF} | environment
    result = run_command(*prefix, python, "-B", "program.py", cwd=folder, env=environment)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def phases(*arguments):
    return {name for stack in report(*arguments).stacks for name in names(stack)} & PHASES


@pytest.mark.releases("3.5", "3.11", "3.14t")
def test_a_block_is_recorded_but_for_its_pause(python, tmp_path):
    code = """
        import pyprof
        before()
        with pyprof.record("out.pyprof", "out.svg", rate=1000) as recording:
            first()
            pyprof.pause()
            paused()
            pyprof.resume()
            second()
            fails(OSError, "No child", os.wait)
        after()
        assert open("out.svg", encoding="utf-8").read().rstrip().endswith("</svg>")
        print(recording.summary)
    """
    assert re.search(r"engine \w+: \d+ samples", run_program(python.path, tmp_path, code))
    assert phases(tmp_path / "out.pyprof") == {"first", "second"}


def test_decorated_functions_generators_and_coroutines(tmp_path):
    code = """
        import asyncio, pyprof
        @pyprof.record("plain.txt", rate=1000, native=False)
        def plain(depth):
            return plain(depth - 1) if depth else first() or 7
        @pyprof.record("generator.txt", rate=1000)
        def generator():
            yield second()
        @pyprof.record("coroutine.txt", rate=1000)
        async def coroutine():
            await asyncio.sleep(0)
            after()
            raise KeyError("mine")
        assert plain(3) == 7 and list(generator()) == [None]
        fails(KeyError, "mine", asyncio.run, coroutine())
    """
    run_program(SYSTEM_PYTHON, tmp_path, code)
    found = [phases(tmp_path / f"{name}.txt") for name in ("plain", "generator", "coroutine")]
    assert found == [{"first"}, {"second"}, {"after"}]


def test_a_child_that_is_forked_while_another_thread_starts_a_recording(tmp_path):
    code = """
        import pyprof, signal, threading
        starting, forked = threading.Event(), threading.Event()
        class SlowName:
            def __str__(self):
                starting.set()
                forked.wait()
                return "parent.txt"
        threading.Thread(target=pyprof.start, args=[SlowName()]).start()
        starting.wait()
        child = os.fork()
        if not child:
            signal.alarm(20)
            fails(pyprof.Error, "no recording", pyprof.stop)
            os._exit(0)
        forked.set()
        assert os.waitpid(child, 0) == (child, 0)
    """
    run_program(SYSTEM_PYTHON, tmp_path, code)


def test_failures_raise_and_exit_ends_the_recording(tmp_path):
    code = """
        import pyprof, shutil
        fails(pyprof.Error, "no recording", pyprof.stop)
        fails(ValueError, "--rate takes", pyprof.start, "a.svg", rate=0)
        fails(ValueError, "--colour", pyprof.start, "a.svg", colour="red")
        fails(pyprof.Error, "create its folder", pyprof.start, "missing/a.svg")
        real, os.environ["PYPROF"] = os.environ["PYPROF"], "/missing"
        fails(pyprof.Error, "cannot run /missing", pyprof.start, "a.svg")
        os.environ["PYPROF"] = real
        os.mkdir("gone")
        pyprof.start("gone/a.svg")
        fails(pyprof.Error, "already", pyprof.start, "b.svg")
        fails(pyprof.Error, "not paused", pyprof.resume)
        shutil.rmtree("gone")
        fails(pyprof.Error, "cannot write", pyprof.stop)
        pyprof.start("last.txt", rate=1000)
        first()
    """
    run_program(SYSTEM_PYTHON, tmp_path, code, TMPDIR=str(tmp_path))
    assert phases(tmp_path / "last.txt") == {"first"}


@needs_root
def test_a_plain_user_names_its_tracer_before_that_attaches():
    """This is what Yama's default policy asks for. Few kernels that tests run on enforce it, so watch the calls."""
    code = """
        import pyprof
        with pyprof.record("out.txt", rate=1000):
            first()
    """
    with public_folder() as folder:
        run_command("cp", "-r", MODULES, folder / "modules")
        watch = ["strace", "-f", "-qq", "-o", "calls", "-e", "trace=prctl,process_vm_readv", "-e", "signal=none"]
        environment = {"PYTHONPATH": "modules", "PYPROF": str(folder / "pyprof")}
        run_program(SYSTEM_PYTHON, folder, code, NOBODY, **environment)
        assert phases(folder / "out.txt") == {"first"}
        traced = code.replace("rate=1000", "engine='read'")
        run_program(SYSTEM_PYTHON, folder, traced, watch + NOBODY, ASAN_OPTIONS="detect_leaks=0", **environment)
        calls = (folder / "calls").read_text()
    allowed = re.search(r"^(\d+) +prctl\(PR_SET_PTRACER, (\d+)", calls, re.MULTILINE)
    assert re.search(rf'^{allowed[2]} +prctl\(PR_SET_NAME, "pyprof"', calls, re.MULTILINE)
    assert allowed.start() < calls.index(f"process_vm_readv({allowed[1]},")


@pytest.mark.releases("2.7", "3.6", "3.13")
def test_pysamprof_follows_forks_and_finishes_at_exit(python, tmp_path):
    code = """
        import pysamprof
        assert pysamprof.request_server_pid(os.getpid()) == 0
        assert pysamprof.request_server_pid(os.getppid()) is None
        fails(ValueError, "positive", pysamprof.request_server_pid, 0)
        fails(RuntimeError, "Cannot pause non-running collection", pysamprof.pause_current)
        fails(RuntimeError, "period", pysamprof.start, "results", 0)
        fails(RuntimeError, "signal", pysamprof.start, "results", 1, 99)
        before()
        assert pysamprof.start("results/100%p", 1) is None
        fails(RuntimeError, "running", pysamprof.start, "results")
        fails(RuntimeError, "Cannot resume non-paused collection", pysamprof.resume_current)
        server = pysamprof.request_server_pid(os.getpid())
        assert server > 0 and pysamprof.request_server_pid(server) == -1
        child = os.fork()
        if not child:
            assert pysamprof.request_server_pid(os.getpid()) == server
            pysamprof.pause_current()
            paused()
            pysamprof.resume_current()
            second()
            sys.exit()
        first()
        assert os.wait() == (child, 0)
        print("%d %d" % (os.getpid(), child))
    """
    parent, child = run_program(python.path, tmp_path, code).split()
    folder = tmp_path / "results" / "100%p"
    assert {path.name for path in folder.iterdir()} == {f"{parent}.0.pyprof", f"{parent}.0.pb.gz"}
    recording = folder / f"{parent}.0.pyprof"
    assert report(recording).stderr.count("warning") == 0
    assert (phases(recording, "--process", parent), phases(recording, "--process", child)) == ({"first"}, {"second"})


@pytest.mark.releases("2.7", "3.13")
def test_descriptors_that_the_program_closes_and_reuses_are_left_alone(python, tmp_path):
    code = """
        import pysamprof
        from _pyprof_driver import Error, Server
        server = Server(["-o", "/dev/null", "-f", "raw"])
        os.closerange(3, 64)
        files = [os.open("program.py", os.O_RDONLY) for _ in range(16)]
        def untouched(): return not any(os.lseek(file, 0, os.SEEK_CUR) for file in files)
        if not os.fork():
            os._exit(not untouched())
        assert os.wait()[1] == 0
        fails(Error, "closed the recording's descriptors", server.stop)
        del server
        assert untouched()
    """
    run_program(python.path, tmp_path, code)
