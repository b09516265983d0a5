"""Coroutines in each way that they can be suspended. Prints the times that each call took by its own clock."""

import asyncio
import collections
import json
import time

NAP = 0.02
took = collections.defaultdict(list)
kept = []


class Timed:
    def __init__(self, name):
        self.name = name

    def __enter__(self):
        self.start = time.monotonic()

    def __exit__(self, *_):
        took[self.name].append(time.monotonic() - self.start)


async def query(naps):
    with Timed("query"):
        await asyncio.sleep(naps * NAP)


async def handler(naps):
    with Timed("handler"):
        await query(naps)
        await query(1)


async def stubborn(started):
    with Timed("stubborn"):
        try:
            started.set_result(None)
            await asyncio.sleep(1000)
        except asyncio.CancelledError:
            await asyncio.sleep(NAP)


async def cancelled(started):
    with Timed("cancelled"):
        await stubborn(started)


async def rows():
    for _ in range(2):
        with Timed("rows"):
            await asyncio.sleep(NAP)
        yield


class Forever:
    def __await__(self):
        yield


async def closed():
    await Forever()


async def unfinished():
    await Forever()


async def serve_all():
    with Timed("serve_all"):
        coroutine = closed()
        coroutine.send(None)
        coroutine.close()
        await asyncio.gather(handler(1), handler(1), handler(3))

        started = asyncio.Future()
        task = asyncio.ensure_future(cancelled(started))
        await started
        task.cancel()
        await task

        async for _ in rows():
            await asyncio.sleep(NAP)


kept.append(unfinished())
kept[0].send(None)
with Timed("<module>"):
    asyncio.new_event_loop().run_until_complete(serve_all())
print(json.dumps(took), flush=True)
__import__("os")._exit(0)
