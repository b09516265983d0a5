"""Each way of installing gives a pyprof that works once the checkout and its build folder are gone."""

import contextlib
import os
import re
import sys
import zipfile
from pathlib import Path

import pytest

from confinement import after_mounting, needs_root
from harness import PYPROF, ROOT, names, parse_raw, ready, run_command
from terminal import in_terminal

pytestmark = [needs_root, pytest.mark.unsanitized]

BUILD = Path(PYPROF).parent
PIP = (sys.executable, "-m", "pip", "--disable-pip-version-check", "--no-cache-dir")
# Packages are made in a private view of the build folder that the other tests use, so nothing is compiled again.
FROM_BUILD = (f"--config-settings=builddir={BUILD}", "--config-settings=setup-args=--reconfigure")
WORK = """
import os
def burn():
    end = sum(os.times()[:2]) + 0.1
    while sum(os.times()[:2]) < end:
        sorted(range(1000), key=str)
def keep():
    return bytearray(1 << 20)
if __name__ == "__main__":
    kept = [keep() for _ in range(3)]
    burn()
"""
# It imports nothing, because Valgrind takes long over all code that it has not seen yet.
COUNTED = "def burn():\n    for _ in range(1000): pass\nburn()\n"
USE_MODULES = """
import sys, pysamprof, work
if sys.version_info >= (3,):
    import pyprof
    with pyprof.record("module.pyprof", rate=1000):
        work.burn()
pysamprof.start("results", 1)
work.burn()
"""


class Machine:
    """A view of this machine in which changes to the system and to the checkout stay private."""

    def __init__(self, pid, folder):
        self.folder = folder
        self.enter = ["nsenter", f"--target={pid}", "--mount", f"--wdns={folder}", "env", "--ignore-environment"]
        self.enter += [f"HOME={folder}", "PATH=/usr/local/bin:/usr/bin:/usr/sbin", "LC_ALL=C.UTF-8", "TERM=linux"]
        (folder / "work.py").write_text(WORK)
        (folder / "counted.py").write_text(COUNTED)

    def run(self, *command, **options):
        result = run_command(*self.enter, *command, **options)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def hide(self, *paths):
        for path in paths:
            self.run("mount", *(["-t", "tmpfs", "none"] if os.path.isdir(path) else ["--bind", "/dev/null"]), path)


@contextlib.contextmanager
def private_machine(folder):
    (layers := folder / "layers").mkdir()
    script = f"mount -t tmpfs none {layers}\n"
    for number, path in enumerate([ROOT, "/usr", "/var/lib/dpkg", "/var/log"]):
        upper, work = f"{layers}/upper{number}", f"{layers}/work{number}"
        script += f"mkdir {upper} {work}\n"
        script += f"mount -t overlay -o 'lowerdir={path},upperdir={upper},workdir={work}' none '{path}'\n"
    with ready(*after_mounting(script), "sh", "-c", "echo; read line") as holder:
        yield Machine(holder.pid, folder)


@pytest.fixture
def machine(tmp_path):
    with private_machine(tmp_path) as machine:
        yield machine


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    with private_machine(tmp_path_factory.mktemp("wheel")) as machine:
        machine.run(ROOT / "scripts/build-wheel", "-o", "dist", *FROM_BUILD)
    (path,) = machine.folder.glob("dist/*")
    return path


def weight_of(function, raw):
    return sum(weight for stack, weight in parse_raw(raw).items() if function in names(stack))


def check_commands(machine, pyprof, python):
    machine.run(pyprof, "record", "-r", 1000, "--native-all", "-o", "out.svg", "--", python, "work.py")
    picture = (machine.folder / "out.svg").read_text()
    assert "burn (work.py:" in picture
    assert "PyEval_EvalFrame" in picture
    as_raw = ("-f", "raw", "-o", "-", "--")
    assert weight_of("keep", machine.run(pyprof, "calls", *as_raw, python, "work.py")) >= 3
    assert weight_of("keep", machine.run(pyprof, "heap", *as_raw, python, "work.py")) >= 3 << 20
    # By way of a shell, because Valgrind starts itself anew at each exec.
    counted = run_command(*machine.enter, pyprof, "count", *as_raw, "sh", "-c", f"exec {python} -S counted.py")
    assert (counted.returncode, "ld.so" in counted.stderr) == (0, False), counted.stderr
    assert weight_of("burn", counted.stdout) > 1000


def check_modules(machine, pyprof, *python):
    machine.run(*python, "-c", USE_MODULES)
    (collected,) = machine.folder.glob("results/*.pyprof")
    for result in collected, *machine.folder.glob("module.pyprof"):
        assert weight_of("burn", machine.run(pyprof, "report", "-f", "raw", result))


def check_system_installation(machine, prefix):
    machine.hide(ROOT)
    check_commands(machine, "pyprof", sys.executable)
    check_modules(machine, "pyprof", sys.executable)
    machine.run(sys.executable, "-c", "import pyprof.memtrace")
    for page in (ROOT / "man").glob("*.1"):
        assert machine.run("man", "--where", page.stem).startswith(prefix)
    bash = "source /usr/share/bash-completion/bash_completion; _completion_loader pyprof; complete -p pyprof"
    assert "_pyprof" in machine.run("bash", "-c", bash)
    assert machine.run("zsh", "-fc", "autoload compinit; compinit -Du; echo $_comps[pyprof]") == "_pyprof\n"
    fish = ("XDG_DATA_DIRS=/usr/local/share:/usr/share", "fish", "-c", "complete -C 'pyprof rec'")
    assert machine.run(*fish).startswith("record\t")


def check_pip_install(machine, *source):
    machine.run(sys.executable, "-m", "venv", "--without-pip", "--system-site-packages", "venv")
    pyprof, python = machine.folder / "venv/bin/pyprof", machine.folder / "venv/bin/python"
    machine.run(python, *PIP[1:], "install", "--no-build-isolation", "--no-index", *source, timeout=1200)
    machine.hide(ROOT)
    check_commands(machine, pyprof, python)
    check_modules(machine, pyprof, python)
    machine.run(python, *PIP[1:], "uninstall", "--yes", "pyprof-profiler")
    assert not [path for path in machine.folder.glob("venv/**/*pyprof*") if path.is_file()]


def test_pip_installs_the_checkout(machine):
    check_pip_install(machine, *FROM_BUILD, ROOT)


if os.environ.get("PYPROF_TEST_GIT_URL"):  # it compiles everything, which takes minutes

    def test_pip_installs_a_git_url(machine):
        check_pip_install(machine, f"git+{ROOT.as_uri()}")


def test_meson_installs(machine):
    machine.run("meson", "install", "-C", BUILD)
    check_system_installation(machine, "/usr/local/")


def test_the_debian_package_installs_and_leaves_nothing_behind(machine):
    variables = "DEBEMAIL=packages@example.com", "DPKG_DEB_COMPRESSOR_TYPE=none"
    machine.run(*variables, ROOT / "scripts/build-deb", "dist", BUILD)
    (package,) = machine.folder.glob("dist/*.deb")
    assert "<packages@example.com>" in machine.run("dpkg-deb", "--field", package, "Maintainer")
    assert re.search(r"libc6 \(>= .*libdw1", machine.run("dpkg-deb", "--field", package, "Depends"))
    machine.run("dpkg", "--no-triggers", "--install", package)
    check_system_installation(machine, "/usr/share/")
    machine.run("dpkg", "--no-triggers", "--purge", "pyprof")
    assert machine.run("find", "layers/upper1", "-name", "*pyprof*", "-o", "-name", "*pysamprof*") == ""


def test_a_build_without_bpf_falls_back(machine):
    machine.run("meson", "configure", BUILD, "-Dbpf=disabled", "-Dtests=disabled")
    machine.run("ninja", "-C", BUILD, "pyprof")
    result = run_command(*machine.enter, PYPROF, "record", "-o", os.devnull, "--", "true")
    assert (result.returncode, "built without bpf" in result.stderr) == (0, True), result.stderr
    assert "libbpf" not in machine.run("ldd", PYPROF)


def install_wheel(machine, wheel, python, *place):
    machine.run(python.path, "-m", "pip", "install", "--no-index", "--ignore-installed", *place, wheel)
    machine.hide(ROOT)


def hide_what_the_wheel_carries(machine):
    needed = re.findall(r"(lib\S+) => (\S+)", run_command("ldd", PYPROF).stdout)
    libraries = [path for name, path in needed if not re.match(r"lib(c|m)\.so", name)]
    machine.hide("/usr/libexec/valgrind", "/usr/bin/valgrind", "/usr/bin/valgrind.bin", *libraries)


@pytest.mark.releases(*os.environ.get("PYPROF_TEST_WHEEL_ON", "2.7 3.14").split())
def test_the_wheel_needs_only_glibc(wheel, python, machine):
    install_wheel(machine, wheel, python, "--prefix", "prefix")
    pyprof = machine.folder / "prefix/bin/pyprof"
    (modules,) = machine.folder.glob("prefix/lib/*/site-packages")
    check_modules(machine, pyprof, f"PYTHONPATH={modules}", python.path)  # which may need the system's zlib
    hide_what_the_wheel_carries(machine)
    check_commands(machine, pyprof, python.path)
    forever = "import work\nwhile True: work.burn()"
    with in_terminal(*machine.enter, pyprof, "top", "--delay", 0.1, "--", python.path, "-c", forever) as terminal:
        terminal.until(lambda: "burn" in terminal.text and terminal.screen.cursor.hidden)  # so terminfo was found
        terminal.press("q")
        terminal.status()


@pytest.mark.releases("3.14")
def test_the_wheel_works_from_a_folder_of_its_own(wheel, python, machine):
    install_wheel(machine, wheel, python, "--target", "vendor")
    check_modules(machine, "vendor/bin/pyprof", "PYTHONPATH=vendor", python.path)


def test_the_wheel_tells_its_glibc_and_its_licences(wheel, tmp_path):
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path)
    binaries = [*tmp_path.glob("*.data/scripts/*"), *tmp_path.rglob("*.so*")]
    needed = max(map(int, re.findall(r"GLIBC_2\.(\d+)", run_command("objdump", "-T", *binaries).stdout)))
    assert re.fullmatch(rf"pyprof_profiler-[\d.]+-py2\.py3-none-.*manylinux_2_{needed}_\w+\.whl", wheel.name)
    (licences,) = tmp_path.glob("*.dist-info/licenses")
    packages = re.findall(r"^(\S+): apt-get source \S+=\S+$", (licences / "SOURCES").read_text(), re.MULTILINE)
    assert len(packages) > len(list(tmp_path.glob("*.data/data/libexec/pyprof/lib/*"))) > 5
    for package in packages:
        assert "copyright" in (licences / f"{package}.copyright").read_text().lower()
    assert "valgrind" in packages
    assert (licences / "GPL-2").exists()
