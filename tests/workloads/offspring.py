"""Starts a busy process in the way that the argument names, while this one is busy too."""

import multiprocessing
import os
import subprocess
import sys

import busy

SECONDS = 0.08
CHILD = [sys.executable, "-S", busy.__file__, "child", str(SECONDS)]


def fork(then):
    if not os.fork():
        then()
        os._exit(0)
    return os.wait


def start(way):
    """Returns a function that waits for the child."""
    if way == "os.fork":
        return fork(lambda: busy.spin("child", SECONDS))
    if way == "exec":
        return fork(lambda: os.execv(CHILD[0], CHILD))
    if way == "shells":
        return subprocess.Popen(["sh", "-c", 'timeout 100 "$@"; true', "sh"] + CHILD).wait
    process = multiprocessing.get_context(way).Process(target=busy.spin, args=("child", SECONDS))
    process.start()
    return process.join


if __name__ == "__main__":
    wait = start(sys.argv[1])
    busy.spin("parent", SECONDS)
    wait()
