"""Computes while a thread of the kernel's, iou-sqp-PID, polls an io_uring."""
import ctypes
import os
import struct
import time

IO_URING_SETUP, IO_URING_ENTER = 425, 426
SETUP_SQPOLL, ENTER_SQ_WAKEUP = 2, 2
POLL_FOR_MS = 60000

libc = ctypes.CDLL(None, use_errno=True)
parameters = ctypes.create_string_buffer(struct.pack("5I", 0, 0, SETUP_SQPOLL, 0, POLL_FOR_MS), 120)
ring = libc.syscall(IO_URING_SETUP, 8, parameters)
assert ring >= 0, os.strerror(ctypes.get_errno())
while time.process_time() - time.thread_time() < 0.2:
    libc.syscall(IO_URING_ENTER, ring, 0, 0, ENTER_SQ_WAKEUP, None, ctypes.c_long(0))
    sum(range(10000))
