"""An agent gets into a launched command, whatever stands between pyprof and the interpreter."""

import ast
import os
import shutil
import signal
import sys

import pytest

from agents import COMMANDS, OBEDIENT, RAW, ask, has_agent, measuring
from compiling import compile_program, library_of
from confinement import needs_root
from harness import PATIENCE, Recording, parse_raw, run, wait_until

MARKED = "def marked(): bytearray(1 << 20)\nmarked()"
SHOW_ENVIRONMENT = """
import os
os.system("echo own %s %s" % (os.environ.get("LD_PRELOAD"), os.environ.get("PYPROF_AGENT")))
os.system("echo inherited ${LD_PRELOAD-None} ${PYPROF_AGENT-None}")
"""


@pytest.fixture
def measure(tmp_path):
    def measure(command, *arguments, status=0, **options):
        output = tmp_path / "out.txt"
        result = run(command, "-o", output, *arguments, **options)
        assert result.returncode == status, result.stderr
        return Recording(parse_raw(output.read_text()), result.stdout, result.stderr)

    return measure


def test_the_agent_is_there_for_the_first_line(python, measure):
    assert measure("calls", "--", python.path, "-ES", "-c", MARKED).within("marked").total == 1


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("launcher", [["env", "A=1"], ["bash", "-c", '"$@"; true', "bash"]], ids=["exec", "fork"])
def test_launchers(measure, command, launcher):
    assert measure(command, "--", *launcher, sys.executable, "-c", MARKED).within("marked").total


@pytest.mark.parametrize("start", ["os.execv(sys.argv[1], sys.argv[1:])", "subprocess.run(sys.argv[1:])"])
def test_a_launcher_that_is_written_in_python(measure, start):
    launcher = [sys.executable, "-c", f"import os, subprocess, sys; {start}"]
    assert measure("calls", "--", *launcher, sys.executable, "-c", MARKED).within("marked").total == 1


def test_idle_connections_to_the_socket_are_bounded(measure):
    source = f"""
import os, socket, subprocess, sys
address = ("\\0pyprof-" + os.environ["PYPROF_AGENT"].split(":")[0]).ljust(108, "\\0")
idle = [socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) for _ in range(300)]
for each in idle: each.connect(address)
subprocess.run([sys.executable, "-c", {MARKED!r}])
print(len(os.listdir(f"/proc/{{os.getppid()}}/fd")))
"""
    profile = measure("calls", "--", sys.executable, "-c", source)
    assert int(profile.stdout) < 100
    assert profile.within("marked").total == 1


@pytest.mark.releases("2.7", "3.12")
def test_an_interpreter_that_is_loaded_late(python, measure, tmp_path):
    embedder = compile_program("embedder.c", tmp_path / "embedder", "-pthread", "-ldl")
    code = MARKED + SHOW_ENVIRONMENT
    environment = {"PYTHONHOME": str(library_of(python).parent.parent)}
    profile = measure("calls", "--no-subprocesses", "--", embedder, library_of(python), code, env=environment)
    assert profile.within("marked").total == 1
    assert "inherited None None" in profile.stdout
    assert "own None None" in profile.stdout or python.version < (3,)


@pytest.mark.releases("2.7", "3.13")
@pytest.mark.parametrize("preload", [None, "libm.so.6"])
def test_the_program_and_its_children_see_their_own_environment(python, measure, preload):
    launcher = [] if preload is None else ["sh", "-c", f'LD_PRELOAD="{preload} $LD_PRELOAD" exec "$@"', "sh"]
    profile = measure("calls", "--no-subprocesses", "--", *launcher, python.path, "-c", SHOW_ENVIRONMENT)
    assert profile.stdout == f"own {preload} None\ninherited {preload} None\n"


def test_the_users_preload_is_kept(measure):
    environment = os.environ | {"LD_PRELOAD": "libm.so.6", "ASAN_OPTIONS": "verify_asan_link_order=0"}
    profile = measure("calls", "--no-subprocesses", "--", sys.executable, "-c", SHOW_ENVIRONMENT, env=environment)
    assert profile.stdout == "own libm.so.6 None\ninherited libm.so.6 None\n"


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("follows", [False, True])
def test_children_are_followed_unless_refused(measure, command, follows):
    spawn = f"os.spawnl(os.P_WAIT, sys.executable, 'python', '-c', {MARKED!r})"
    script = f"fork(in_child)\n{spawn}\n"
    profile = measure(command, *["--no-subprocesses"] * (not follows), "--", sys.executable, OBEDIENT, input=script)
    assert profile.stdout.split()[1:] == ["0", "0"]
    assert bool(profile.within("in_child").total) == bool(profile.within("marked").total) == follows


@pytest.mark.parametrize("command", COMMANDS)
def test_a_fork_that_is_not_followed_keeps_its_room_for_data(measure, command):
    script = "fork(lambda: os._exit(fork(lambda: bytearray(32 << 20)) >> 8))\n"
    limited = ("prlimit", f"--data={64 << 20}", sys.executable, OBEDIENT)
    profile = measure(command, "--no-subprocesses", "--", *limited, input=script)
    assert profile.stdout.split()[1:] == ["0"]


def test_a_launched_program_gets_no_thread_or_descriptor(measure):
    script = "len(os.listdir('/proc/self/task')), sorted(os.listdir('/proc/self/fd'))\n"
    profile = measure("calls", "--", sys.executable, OBEDIENT, input=script)
    assert ast.literal_eval(profile.stdout.splitlines()[1]) == (1, ["0", "1", "2", "3"])


@pytest.mark.parametrize(
    ("ending", "status"), [("sys.exit(7)", 7), ("os._exit(0)", 0), ("os.kill(os.getpid(), 9)", 137)]
)
def test_the_commands_status_is_pyprofs(measure, ending, status):
    profile = measure("calls", "--", sys.executable, OBEDIENT, input=f"marked(), {ending}\n", status=status)
    assert profile.within("marked").total == 1


def test_a_signal_to_pyprof_reaches_the_command(tmp_path):
    with measuring("calls", "-o", tmp_path / "out.txt", "--", sys.executable, OBEDIENT) as pyprof:
        pyprof.stdout.readline()
        ask(pyprof, "len(marked())")
        pyprof.terminate()
        assert pyprof.wait(PATIENCE) == 128 + signal.SIGTERM
    assert "marked" in (tmp_path / "out.txt").read_text()


@pytest.mark.parametrize("keeps", [False, True])
def test_when_the_duration_ends(tmp_path, keeps):
    output = tmp_path / "out.txt"
    with measuring(
        "calls", "-o", output, "-d", 1, *["--keep-running"] * keeps, "--", sys.executable, OBEDIENT
    ) as pyprof:
        pid = int(pyprof.stdout.readline())
        if keeps:
            wait_until(output.exists)
            assert ask(pyprof, "len(marked()) and sys.getprofile()") is None
            assert not has_agent(pid)
            pyprof.stdin.write("sys.exit(5)\n")
            pyprof.stdin.flush()
        assert pyprof.wait(PATIENCE) == (5 if keeps else 0)


@pytest.mark.parametrize("command", COMMANDS)
def test_the_command_outlives_pyprof(command):
    with measuring(command, *RAW, "-s", "--", sys.executable, OBEDIENT) as pyprof:
        pyprof.stdout.readline()
        pyprof.kill()
        pyprof.wait()
        assert ask(pyprof, "fork(in_child), len(marked()), sys.getprofile()") == (0, 1 << 20, None)


def assert_fails(*command, status=1, saying):
    result = run("calls", *RAW, "--", *command)
    assert result.returncode == status
    assert saying in result.stderr


def test_commands_without_an_interpreter():
    assert_fails("true", saying="started no CPython")
    assert_fails("no-such-command", status=127, saying="command not found")


@pytest.mark.parametrize(
    ("flag", "complaint"), [("-static", "linked statically"), ("-Wl,-I/lib/ld-musl.so.1", "built for musl")]
)
def test_programs_that_cannot_load_the_agent(tmp_path, flag, complaint, monkeypatch):
    source = tmp_path / "python.c"
    source.write_text('#include <stdio.h>\nint main(void) { return puts("Fatal Python error"); }\n')
    assert_fails(compile_program(source, tmp_path / "python", flag), saying=complaint)
    (tmp_path / "earlier" / "python").mkdir(parents=True)  # which an exec passes over
    monkeypatch.setenv("PATH", f"{tmp_path}/earlier:{tmp_path}")
    assert_fails("python", saying=complaint)


@needs_root
def test_a_setuid_program(tmp_path):
    program = shutil.copy("/bin/true", tmp_path)
    os.chown(program, 65534, -1)
    os.chmod(program, 0o4700)
    assert_fails(program, saying="gains privileges")
