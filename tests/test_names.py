"""Whatever the target calls things, the names come out right, as text."""

import os
import re
import sys

import pytest

from harness import WORKLOADS, names, python_labels, record, record_at_least

CPU_TIME = 'import time\ncpu_time = getattr(time, "process_time", None) or time.clock\n'
SPIN = "    end = cpu_time() + 0.04\n    while cpu_time() < end: pass\n"
PYTHON_NAMES = "-r", 1000, "--nolineno", "--no-native"


@pytest.mark.since(3, 5)
def test_names_in_any_script(python, tmp_path):
    functions = ["café", "функция", "関数", "𠜎𠜱"]  # one, two, two and four bytes a character
    source = CPU_TIME + "".join(f"def {name}():\n{SPIN}{name}()\n" for name in functions)
    script = tmp_path / "données_数据.py"
    script.write_text(source, encoding="utf-8")
    recorded = record(*PYTHON_NAMES, "--", python.path, "-S", script, env=os.environ | {"LC_ALL": "C"})
    assert {f"{name} ({script.name})" for name in functions} <= {label for stack in recorded.stacks for label in stack}


def test_an_undecodable_path_with_control_characters(python, tmp_path):
    script = tmp_path / os.fsdecode(b"caf\xe9\n\x1b[31m.py")
    script.write_text(f"{CPU_TIME}def work():\n{SPIN}work()\n")
    runner = "import sys; exec(compile(open(sys.argv[1]).read(), sys.argv[1], 'exec'))"
    recorded = record(*PYTHON_NAMES, "--", python.path, "-S", "-c", runner, script)
    assert any("work (caf\ufffd\ufffd\ufffd[31m.py)" in stack for stack in recorded.stacks), recorded
    assert "\x1b" not in recorded.stderr


def test_a_file_is_shown_with_its_packages(tmp_path):
    (tmp_path / "outer" / "inner").mkdir(parents=True)
    (tmp_path / "outer" / "__init__.py").touch()
    (tmp_path / "outer" / "inner" / "__init__.py").touch()
    (tmp_path / "outer" / "inner" / "job.py").write_text(f"{CPU_TIME}if True:\n{SPIN}")
    recorded = record(*PYTHON_NAMES, "--", sys.executable, "-c", "import outer.inner.job", cwd=tmp_path)
    assert any("<module> (outer/inner/job.py)" in stack for stack in recorded.stacks), recorded


CODE_CHURN = """
def odd(): sum(range(3000))
def even(): sum(range(3000))
end, turn = cpu_time() + 0.22, 0
while cpu_time() < end:
    turn += 1
    parity = "odd" if turn % 2 else "even"
    scope = {"odd": odd, "even": even}
    exec(compile("def %.3s_%06d(): %s()\\n%.3s_%06d()" % (parity, turn, parity, parity, turn), "<made>", "exec"), scope)
    scope.clear()
"""


def test_code_at_a_reused_address_never_gets_an_old_name(python, engine):
    command = python.path, "-S", "-c", CPU_TIME + CODE_CHURN
    recorded = record_at_least(2000, "-r", 10000, "--engine", engine, "--", *command)
    calls = [names(python_labels(stack))[-2:] for stack in recorded.stacks if {"odd", "even"} & set(names(stack))]
    assert len(calls) > 100
    assert [call for call in calls if not re.fullmatch(call[1][:3] + r"_\d{6}", call[0])] == []


@pytest.mark.bpf
@pytest.mark.unsanitized
@pytest.mark.releases("3.11")
@pytest.mark.parametrize("part", ["name", "path", "lines"])
def test_code_at_a_reused_address_is_told_apart_by_any_byte(python, part):
    label = {"name": r"f{0}x+ .*", "path": r"f0x+ \(p{0}x+\.py.*", "lines": r"f0x+ .*:{1}\)"}[part]
    recorded = record("-r", 4000, "--engine", "bpf", "--", python.path, "-S", WORKLOADS / "replaced_code.py", part)
    for mark, caller in enumerate(["first", "second"], 1):
        callees = {python_labels(stack)[2] for stack in recorded.within(caller).within("work").stacks}
        assert callees
        assert [callee for callee in callees if not re.fullmatch(label.format(mark, mark + 1), callee)] == []


LONG_TABLES = """
import time
def work():
    end = time.process_time() + 0.05
    while time.process_time() < end: pass
def long(): work()
def too_long(): work()
for function, size in (long, 900_000), (too_long, 1_100_000):
    function.__code__ = function.__code__.replace(co_linetable=function.__code__.co_linetable + bytes(size))
    function()
"""


@pytest.mark.bpf
@pytest.mark.unsanitized
@pytest.mark.releases("3.10")
def test_a_line_table_too_long_for_bpf_to_compare_gives_no_line(python):
    recorded = record("-r", 1000, "--engine", "bpf", "--", python.path, "-c", LONG_TABLES)
    assert {stack[1] for stack in recorded.within("work").stacks} == {"long (<string>:6)", "too_long (<string>)"}
