"""Runs each line of its input, and prints the value."""
import ctypes
import sys

events = []


def hook(frame, event, argument):
    events.append(event)


def leaf():
    pass


def thread_state():
    """The words in which the interpreter keeps this thread's hooks, among others."""
    ctypes.pythonapi.PyThreadState_Get.restype = ctypes.POINTER(ctypes.c_size_t)
    return ctypes.pythonapi.PyThreadState_Get()[:16]


def is_hooked():
    if hasattr(sys, "monitoring"):
        leaf()
        tools = any(sys.monitoring.get_tool(tool) for tool in range(6))
        return tools or "INSTRUMENTED" in __import__("dis").Bytecode(leaf, adaptive=True).dis()
    with open("/proc/self/maps") as maps:
        agent = [line.split()[0].split("-") for line in maps if "pyprof-calls" in line]
    return any(int(start, 16) <= word < int(end, 16) for word in thread_state() for start, end in agent)


print("ready")
for line in iter(sys.stdin.readline, ""):
    print(eval(line))
