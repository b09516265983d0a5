"""What is left of a stack whose frames are damaged."""

from harness import names, record_at_least

CORRUPT = """
import ctypes, sys
lib = ctypes.PyDLL(sys.argv[1])
def word(address): return ctypes.c_uint64.from_address(address)
def middle(offset, value):
    frame = id(sys._getframe())
    if sys.version_info >= (3, 11): frame = word(frame + object.__basicsize__ + 8).value
    field, value = word(frame + offset), frame if value == "self" else value
    saved, field.value = field.value, value
    innermost()
    field.value = saved
def innermost(): lib.spin(15000000)
previous = 24 if sys.version_info < (3, 11) else 48 if sys.version_info < (3, 12) else 8
def cycle(): middle(previous, "self")
def wild(): middle(previous, 0xdead0000)
cycle(); wild()
"""


def record_spin(python, engine, script, library):
    command = python.path, "-S", "-c", script, library
    return record_at_least(150, "-r", 5000, "--engine", engine, "--", *command).within("spin")


def test_corrupt_links_keep_the_frames_above_them(python, engine, libhazards):
    recorded = record_spin(python, engine, CORRUPT, libhazards)
    assert recorded.total > 20
    for stack in recorded.stacks:
        assert stack[0] == "[unreadable]"
        assert names(stack)[-3:] == ("middle", "innermost", "spin")
        assert len(stack) < 10


BAD_NAME = """
import ctypes, sys
def victim(): innermost()
def innermost(): ctypes.PyDLL(sys.argv[1]).spin(15000000)
code = victim.__code__
words = (ctypes.c_uint64 * 24).from_address(id(code))
fields = [index for index in range(24) if words[index] == id(code.co_filename)]
for index in fields: words[index] = 0xdead0000
victim()
for index in fields: words[index] = id("<string>")
import os; os._exit(0)
"""


def test_a_frame_that_cannot_be_read_degrades_alone(python, engine, libhazards):
    recorded = record_spin(python, engine, BAD_NAME, libhazards)
    assert {names(stack) for stack in recorded.stacks} == {("<module>", "[unreadable]", "innermost", "spin")}
