"""Records a target that advances one instruction at a time, and so shows every state in which it can be caught."""

import ctypes
import os
import select
import signal
import tempfile
import time

from harness import PATIENCE, recording, report

SEIZE, INTERRUPT, SINGLE_STEP = 0x4206, 0x4207, 9


def step_until_answer(target):
    ptrace = ctypes.CDLL(None).ptrace
    assert ptrace(SEIZE, target.pid, None, None) == ptrace(INTERRUPT, target.pid, None, None) == 0
    os.write(target.stdin.fileno(), b"\n")
    while os.WIFSTOPPED(os.waitpid(target.pid, 0)[1]) and not select.select([target.stdout], [], [], 0)[0]:
        time.sleep(0.00005)
        assert ptrace(SINGLE_STEP, target.pid, None, None) == 0


def record_in_steps(target, *options):
    """From a byte of input to the target's answer. The `read` engine walks frames with the same code as the others."""
    with tempfile.TemporaryDirectory() as folder:
        output = f"{folder}/out.pyprof"
        with recording("--engine", "read", "-r", 10000, "-p", target.pid, "-o", output, *options) as pyprof:
            step_until_answer(target)
            pyprof.send_signal(signal.SIGINT)
            assert pyprof.wait(PATIENCE) == 0
        return report(output, "--exclude", "[unsampled]")
