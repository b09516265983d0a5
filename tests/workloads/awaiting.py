"""Parks asyncio tasks in every way there is, and prints the chain of each as the interpreter itself sees it."""

import asyncio
import contextlib
import gc
import json
import sys
import threading
import types


def forever():
    return asyncio.get_event_loop().create_future()


async def leaf():
    await forever()


async def nested(depth):
    await (nested(depth - 1) if depth else leaf())


@types.coroutine
def delegating():
    yield from leaf()


async def through_generator():
    await delegating()


class Awaitable:
    def __await__(self):
        return leaf().__await__()


async def through_wrapper():
    await Awaitable()


async def producer():
    yield 1
    await leaf()


async def through_async_generator():
    async for _ in producer():
        pass


@contextlib.asynccontextmanager
async def manager():
    await leaf()
    yield


async def through_manager():
    async with manager():
        pass


@types.coroutine
def looping():
    for future in (each for each in [forever()]):  # on top of the stack is a generator that is not awaited
        future._asyncio_future_blocking = True
        yield future


async def at_plain_yield():
    await looping()


async def gathering():
    await asyncio.gather(leaf(), nested(1))


async def grouping():
    async with asyncio.TaskGroup() as group:
        group.create_task(leaf(), name="member")


class Subclass(asyncio.Task):
    pass


def chain_of(awaited):
    chain = []
    while awaited is not None:
        prefix = next((each for each in ("cr", "gi", "ag") if hasattr(awaited, each + "_frame")), None)
        if prefix:
            frame = getattr(awaited, prefix + "_frame")
            chain.append([frame.f_code.co_name, frame.f_lineno])
            awaited = getattr(awaited, "gi_yieldfrom" if prefix == "gi" else prefix + "_await")
        elif type(awaited).__name__ in ("coroutine_wrapper", "async_generator_asend"):
            awaited = gc.get_referents(awaited)[0]
        else:
            break
    return chain


async def park(coroutines):
    tasks = [asyncio.create_task(each, name=each.__name__) for each in coroutines]
    for _ in range(5):
        await asyncio.sleep(0)
    return tasks


def describe(tasks, thread):
    return [
        {"name": task.get_name(), "tid": thread.native_id, "chain": chain_of(task.get_coro())}
        for task in tasks
        if task is not asyncio.current_task()
    ]


async def running():
    other = asyncio.new_event_loop()
    thread = threading.Thread(target=other.run_forever, name="other", daemon=True)
    thread.start()
    kept = asyncio.run_coroutine_threadsafe(park([asyncio.sleep(1e6)]), other).result()
    kept.append(asyncio.create_task(asyncio.sleep(0), name="finished"))
    in_python = asyncio.tasks._PyTask(nested(1), name="in Python")  # which all_tasks() may not list
    kept.append(Subclass(nested(1), name="подкласс"))
    functions = [through_generator, through_wrapper, through_async_generator, through_manager, at_plain_yield]
    functions += [gathering, grouping] if hasattr(asyncio, "TaskGroup") else [gathering]
    kept += await park([nested(30), *(function() for function in functions)])
    here = describe(asyncio.all_tasks() | {in_python}, threading.main_thread())
    print(json.dumps(here + describe(asyncio.all_tasks(other), thread)), flush=True)
    sys.stdin.read()


asyncio.run(running())
