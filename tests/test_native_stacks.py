"""Python and native frames stand in one stack, in their true order."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from bounds import samples_to_see
from compiling import compile_library
from harness import WORKLOADS, line_of, names, record_at_least

SANDWICH = ("<module>", "py_outer", "c_outer", "c_middle", "py_inner", "py_gen", "c_leaf", "c_inlined")


def record_sandwich(interpreter, library, *options, samples=400, extra=()):
    rate = 8000
    command = interpreter, "-S", WORKLOADS / "sandwich.py", library, 1.1 * samples / rate, *extra
    return record_at_least(samples, "-r", rate, *options, "--", *command)


def commonest(recorded):
    return recorded.stacks.most_common(1)[0][0]


@pytest.mark.every_interpreter
def test_sandwich_is_exact_and_the_native_thread_is_there(python, engine, libsandwich):
    samples = samples_to_see(0.01)
    recorded = record_sandwich(python.path, libsandwich, "--engine", engine, samples=samples, extra=["background"])
    in_leaf = recorded.within("c_leaf")
    assert in_leaf.share(lambda stack: names(stack) in (SANDWICH, SANDWICH[:-1])) == 1, in_leaf
    assert in_leaf.share(lambda stack: names(stack) == SANDWICH) > 0.9
    assert {names(stack) for stack in recorded.within("c_background").stacks} == {("c_background",)}, recorded


def test_a_caller_has_the_line_of_its_call(engine, libsandwich):
    source = WORKLOADS / "sandwich.c"
    stack = commonest(record_sandwich(sys.executable, libsandwich, "--engine", engine))
    assert stack[2] == f"c_outer (sandwich.c:{line_of(source, 'c_middle(callback);')})"
    assert stack[3] == f"c_middle (sandwich.c:{line_of(source, '    callback();')})"
    assert stack[6] == f"c_leaf (sandwich.c:{line_of(source, 'return c_inlined(')})"
    assert stack[7] == f"c_inlined (sandwich.c:{line_of(source, '/* hot */')})"


@pytest.mark.since(3, 5)
def test_order_holds_through_coroutines_throw_and_warm_constructors(python, engine, libsandwich):
    command = [python.path, "-S", WORKLOADS / "callbacks.py", libsandwich, 0.04]
    recorded = record_at_least(300, "-r", 4000, "--engine", engine, "--", *command).within("c_inlined")
    through_c = ("through_c", "c_outer", "c_middle")
    thrown = ("thrown", "c_apply", "outer_relay", "relay", "catcher")
    if python.version < (3, 9):  # which do not link the frames that a throw() passes through
        thrown = ("thrown", "c_apply", "catcher")
    if python.release == "3.9":  # which links them to nothing
        thrown = ("[unreadable]", "catcher")
    assert {
        tuple(name.rpartition(".")[2] for name in names(stack)[:-3] if name != "<module>") for stack in recorded.stacks
    } == {
        ("coroutines", *through_c, "drive", "outer_coroutine", "inner_coroutine", *through_c),
        thrown,
        ("constructor", "__init__"),
    }


def stripped_copy(python, folder):
    """Returns a command for the same interpreter without symbols, under names that do not give it away."""
    linked = subprocess.check_output(["ldd", python.path], text=True)
    library = re.search(r"(libpython\S+) => (\S+)", linked)
    prefix = Path(python.path).resolve().parent.parent
    if not library:
        subprocess.run(["strip", "-o", folder / "program", python.path], check=True)
        return ["env", f"PYTHONHOME={prefix}", f"LD_LIBRARY_PATH={prefix}/lib", folder / "program"]
    subprocess.run(["strip", "-o", folder / "engine.so", library[2]], check=True)
    return ["env", f"LD_PRELOAD={folder}/engine.so", python.path]


def test_a_stripped_interpreter_under_another_name(python, engine, libsandwich, tmp_path):
    command = [*stripped_copy(python, tmp_path), "-S", WORKLOADS / "sandwich.py", libsandwich, 0.06]
    in_leaf = record_at_least(200, "-r", 5000, "--engine", engine, "--", *command).within("c_inlined")
    assert in_leaf.share(lambda stack: names(stack) == SANDWICH) == 1, in_leaf


def test_code_without_a_symbol_has_one_label_for_each_function(libsandwich, tmp_path):
    table = subprocess.check_output(["nm", libsandwich], text=True)
    start = int(re.search(r"(\w+) t c_background", table)[1], 16)
    subprocess.run(["strip", "-o", tmp_path / "libbare.so", libsandwich], check=True)
    recorded = record_sandwich(sys.executable, tmp_path / "libbare.so", extra=["background"])
    assert {stack for stack in recorded.stacks if stack[0].startswith("libbare")} == {(f"libbare.so+{start:#x}",)}
    assert commonest(recorded.within("c_leaf"))[-1] == "c_leaf (libbare.so)"


def test_a_separate_debug_file_gives_lines_and_inlined_calls(libsandwich, tmp_path):
    shutil.copy(libsandwich, tmp_path / "lib.so")
    subprocess.run(["objcopy", "--only-keep-debug", "lib.so", "lib.debug"], cwd=tmp_path, check=True)
    subprocess.run(["objcopy", "--strip-all", "--add-gnu-debuglink=lib.debug", "lib.so"], cwd=tmp_path, check=True)
    assert names(commonest(record_sandwich(sys.executable, tmp_path / "lib.so"))) == SANDWICH


@pytest.fixture(scope="module")
def liblost(tmp_path_factory):
    """Its function hides its return address."""
    folder = tmp_path_factory.mktemp("lost")
    (folder / "lost.s").write_text(
        """
        .globl c_lost
        .type c_lost, @function
        c_lost:
            .cfi_startproc
            pop %rsi
            push $0x1234
        1:  dec %edi
            jnz 1b
            pop %rax
            push %rsi
            ret
            .cfi_endproc
        .size c_lost, . - c_lost
        .section .note.GNU-stack, "", @progbits
        """
    )
    return compile_library(folder / "lost.s", folder / "lost.so")


def test_a_failed_unwind_keeps_the_python_stack_and_marks_the_gap(python, engine, liblost):
    script = f"import ctypes\ndef a(): ctypes.CDLL('{liblost}').c_lost(100000000)\ndef b(): a()\nb()"
    lost = record_at_least(80, "-r", 3000, "--engine", engine, "--", python.path, "-S", "-c", script).within("c_lost")
    assert names(commonest(lost)) == ("<module>", "b", "a", "[unwind failed]", "c_lost")


def test_no_native_and_native_all(engine, libsandwich):
    plain = record_sandwich(sys.executable, libsandwich, "--engine", engine, "--no-native", extra=["background"])
    assert names(commonest(plain)) == ("<module>", "py_outer", "py_inner", "py_gen")
    assert not any("sandwich.c" in label or "[native" in label for stack in plain.stacks for label in stack)

    everything = names(commonest(record_sandwich(sys.executable, libsandwich, "--engine", engine, "--native-all")))
    assert tuple(name for name in everything if name in SANDWICH) == SANDWICH
    assert everything[0] == "_start"
    assert "ffi_call" in everything
    assert everything[everything.index("py_inner") - 1] == "_PyEval_EvalFrameDefault"


def test_cplusplus_names_are_demangled(tmp_path):
    (tmp_path / "shapes.cc").write_text(
        """
        namespace geometry {
        template <typename T> struct Mesh {
            __attribute__((noinline)) static T refine(volatile T n) { while (n > 0) n = n - 1; return n; }
        };
        }
        extern "C" int entry(int n) { return geometry::Mesh<int>::refine(n); }
        """
    )
    library = compile_library(tmp_path / "shapes.cc", tmp_path / "shapes.so", compiler="c++")
    script = f"import ctypes; ctypes.CDLL('{library}').entry(40000000)"
    recorded = record_at_least(100, "-r", 3000, "--", sys.executable, "-S", "-c", script).within("entry")
    assert names(commonest(recorded)) == ("<module>", "entry", "geometry::Mesh<int>::refine")
