# -*- coding: utf-8 -*-
"""Parks a thread in each kind of construct, prints each one's name and frames as JSON, and waits for input to end."""
import json
import sys
import threading
import time

gate = threading.Lock()
gate.acquire()
arrived = []


def park(*_):
    arrived.append(1); gate.acquire()  # noqa: E702 - one line, so that the line is settled on arrival


def spread_call():
    return max(
        1,
        park(),
        3,
    )


def loop_backwards():
    for turn in range(3):
        if turn == 2:
            park()
        else:
            continue


def in_finally():
    try:
        raise KeyError
    except KeyError:
        pass
    finally:
        park()


class Manager(object):
    def __enter__(self):
        return self

    def __exit__(self, *_):
        park()


def leaving_with():
    with Manager():
        pass


def comprehension():
    return [park()
            for _ in range(1)]


def generator():
    def produce():
        yield 1
        yield park()
    return sorted(produce(), key=lambda _: 0)


def class_body():
    class Inner(object):
        field = park()


exec(compile("def far():\n" + "    x = 1\n" * 300 + "\n" * 700 + "    park()\n", "far.py", "exec"))


class Slotted(threading.Thread):
    __slots__ = ("extra",)


threads = []
targets = spread_call, loop_backwards, in_finally, leaving_with, comprehension, generator, class_body, globals()["far"]
for number, target in enumerate(targets):
    thread = (Slotted if number == 1 else threading.Thread)(target=target, name="wörker-名-%d" % number)
    if number == 2:
        vars(thread)  # moves the attributes into a real dict
    thread.daemon = True
    thread.start()
    threads.append(thread)
while len(arrived) < len(threads):
    time.sleep(0.01)
time.sleep(0.05)


def frames_of(frame):
    code = frame.f_code
    own = [getattr(code, "co_qualname", code.co_name), code.co_filename, frame.f_lineno, code.co_firstlineno]
    return (frames_of(frame.f_back) if frame.f_back else []) + [own]


print(json.dumps({thread.name: frames_of(sys._current_frames()[thread.ident]) for thread in threads}))
sys.stdout.flush()
sys.stdin.read()
