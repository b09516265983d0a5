"""The descendants of a launched command inherit the agent, unless it would harm them. Then a note says so."""

import shutil
import sys
from pathlib import Path

import pytest

from agents import COMMANDS
from compiling import compile_program
from confinement import NOBODY, needs_root
from harness import PYPROF, run, run_command

pytestmark = pytest.mark.unsanitized

SHOW = "#include <stdio.h>\nextern char **environ;\nint main(void) { while (*environ) puts(*environ++); }\n"
STARTS = """
import ctypes, os, subprocess, sys
path = sys.argv[1]
name, libc = os.path.basename(path), ctypes.CDLL(None)
os.environ["PATH"] += ":" + os.path.dirname(path)
def forked(start):
    if not os.fork():
        start()
        os._exit(1)
    assert os.wait()[1] == 0
subprocess.run([name], check=True)
subprocess.run([path], check=True, env=dict(os.environ))
subprocess.run(["env", name], check=True)
assert os.system(name) == 0
for spawn, program in (os.posix_spawn, path), (os.posix_spawnp, name):
    assert os.waitpid(spawn(program, [name], os.environ), 0)[1] == 0
forked(lambda: os.execve(os.open(path, os.O_RDONLY), [name], os.environ))
forked(lambda: libc.execl(path.encode(), b"name", None))
forked(lambda: libc.execlp(name.encode(), b"name", None))
forked(lambda: libc.execle(path.encode(), b"name", None, ctypes.c_void_p.in_dll(libc, "environ")))
"""
START_COUNT = 10


def shows_environment(folder, *flags):
    (folder / "show.c").write_text(SHOW)
    return compile_program(folder / "show.c", folder / "show", *flags)


def for_musl(folder):
    """glibc's loader under the name of musl's, so that the program runs."""
    loader = next(word for word in Path("/proc/self/maps").read_text().split() if "/ld-" in word)
    (folder / "ld-musl.so.1").symlink_to(loader)
    return shows_environment(folder, f"-Wl,-I{folder}/ld-musl.so.1")


def measure(tmp_path, *target, command="calls", status=0):
    result = run(command, "-o", tmp_path / "out.txt", "--", *target)
    assert result.returncode == status, result.stderr
    assert "cannot be preloaded" not in result.stderr
    return result


@pytest.mark.parametrize("command", COMMANDS)
def test_no_way_to_start_a_musl_program_gives_it_the_agent(tmp_path, command):
    result = measure(tmp_path, sys.executable, "-c", STARTS, for_musl(tmp_path), command=command)
    assert result.stdout.count("\nPATH=") + result.stdout.startswith("PATH=") == START_COUNT
    assert "LD_PRELOAD" not in result.stdout
    assert "PYPROF_AGENT" not in result.stdout
    assert f"The program show and {START_COUNT - 1} more ran without the agent" in result.stderr


def test_a_script_counts_as_its_interpreter_and_other_preloads_stay(tmp_path):
    script = tmp_path / "script"
    script.write_text(f"#! {for_musl(tmp_path)} argument\n")
    script.chmod(0o755)
    shell = f"{sys.executable} -c pass; LD_PRELOAD=libm.so.6:$LD_PRELOAD {script}"
    assert "LD_PRELOAD=libm.so.6" in measure(tmp_path, "sh", "-c", shell).stdout.splitlines()


def test_a_program_with_address_sanitizer_runs(tmp_path):
    program = shows_environment(tmp_path, "-fsanitize=address")
    source = f"import os; os.environ.pop('ASAN_OPTIONS', 0); os.execv('{program}', ['show'])"
    assert "The program show ran without the agent" in measure(tmp_path, sys.executable, "-c", source).stderr


def test_a_32_bit_program_does_not_get_the_agent(tmp_path):
    program = compile_program("pause32.S", tmp_path / "pause32", "-m32", "-nostdlib", "-static")
    source = f"""
import subprocess
child = subprocess.Popen(["{program}"])
while not (environment := open(f"/proc/{{child.pid}}/environ").read()): pass
child.kill()
print("LD_PRELOAD" in environment)
"""
    assert measure(tmp_path, sys.executable, "-c", source).stdout == "False\n"


def test_a_static_launcher_hands_the_agent_on(tmp_path):
    (tmp_path / "run.c").write_text("#include <unistd.h>\nint main(int n, char **v) { return execv(v[1], v + 1); }\n")
    launcher = compile_program(tmp_path / "run.c", tmp_path / "run", "-static")
    result = measure(tmp_path, "env", launcher, sys.executable, "-c", "def marked(): pass\nmarked()")
    assert "marked" in (tmp_path / "out.txt").read_text()
    assert "The program run ran without the agent" in result.stderr


@pytest.mark.parametrize("environment", ["None", "{}"])
def test_a_child_with_an_environment_of_its_own_gets_a_note(tmp_path, environment):
    source = f"import subprocess; subprocess.run(['/bin/true'], env={environment})"
    messages = measure(tmp_path, sys.executable, "-c", source).stderr
    assert ("The program true ran without the agent" in messages) == (environment == "{}")


@needs_root
def test_a_user_who_cannot_read_the_agent(tmp_path):
    private = tmp_path / "private"
    private.mkdir(mode=0o700)
    for name in "pyprof", "pyprof-calls.so":
        shutil.copy(Path(PYPROF).with_name(name), private)
    source = f"""
import os, subprocess
subprocess.run({[*NOBODY, "true"]}, check=True)
os.setuid(65534)
subprocess.run(["/bin/true"], check=True)
assert os.system("true") == 0
"""
    result = run_command(private / "pyprof", "calls", "-o", tmp_path / "out.txt", "--", sys.executable, "-c", source)
    assert result.returncode == 0, result.stderr
    assert "cannot be preloaded" not in result.stderr
    assert "The program true and 2 more ran without the agent" in result.stderr
