"""Builds the native programs and libraries that the tests profile."""

import subprocess
from pathlib import Path

from harness import WORKLOADS


def compile_library(source, output, *flags, compiler="cc"):
    usual = ["-O2", "-g", "-fomit-frame-pointer", "-fno-optimize-sibling-calls", "-shared", "-fPIC"]
    subprocess.run([compiler, *usual, *flags, "-o", output, source], check=True)
    return output


def compile_program(source, output, *flags):
    subprocess.run(["cc", "-O2", "-o", output, WORKLOADS / source, *flags], check=True)
    return output


def fake_python(folder, version, *flags):
    """A command that looks like the CPython with this PY_VERSION_HEX, prints a line, and waits."""
    return compile_program("fake_python.c", folder / "fake", "-rdynamic", f"-DVERSION={version:#x}", *flags)


def python_from_library(library, folder):
    """A `python` in the folder that is no more than a call of this libpython."""
    source = "int Py_BytesMain(int, char **); int main(int count, char **words) { return Py_BytesMain(count, words); }"
    (folder / "main.c").write_text(source)
    return compile_program(folder / "main.c", folder / "python", library, f"-Wl,-rpath,{library.parent}")


def library_of(python):
    (library,) = Path(python.path).parent.parent.glob(f"lib/libpython{python.release}*.so.1.0")
    return library
