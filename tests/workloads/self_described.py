"""Prints its frames and, from 3.8, its four waiting tasks as JSON, innermost first. Then waits for input to end."""
import json
import os
import sys
import threading  # noqa: F401 - this gives the thread its name

# A string, since 2.7 runs this file too.
JOBS = """
import asyncio
async def leaf():
    await asyncio.get_running_loop().create_future()
async def job():
    await leaf()
async def main():
    jobs = [asyncio.create_task(job(), name="job%d" % number) for number in range(3)]
    asyncio.get_running_loop().call_soon(lambda: hold(asyncio.all_tasks()))
    await asyncio.gather(*jobs)
asyncio.run(main())
"""


def callers(frame):
    return [[frame.f_code.co_name, frame.f_lineno]] + callers(frame.f_back) if frame else []


def chain(awaited):
    frame = getattr(awaited, "cr_frame", None)
    return chain(awaited.cr_await) + [[frame.f_code.co_name, frame.f_lineno]] if frame else []


def describe(tasks):
    chains = {task.get_name(): chain(task.get_coro()) for task in tasks}
    return (json.dumps({"frames": callers(sys._getframe(1)), "tasks": chains}) + "\n").encode()


def wait(tasks):
    os.write(1, describe(tasks)); os.read(0, 1); os._exit(0)  # noqa: E702 - one line, which it has then described


def hold(tasks):
    held = [1, {"two": (3.5,)}]  # noqa: F841 - for pyprof to find
    wait(tasks)


if sys.version_info >= (3, 8):
    exec(JOBS)
hold([])
