"""Tasks that never rest. A function awaits only those whose names start with its own. Other tasks wait for ever."""

import asyncio
import sys


async def a11():
    await asyncio.sleep(0)


async def a21():
    await asyncio.sleep(0)


async def a1():
    await a11()


async def a2():
    await a21()


async def a():
    while True:
        await a1()
        await a2()


async def idle(event):
    await event.wait()


async def main(restless, waiting):
    event = asyncio.Event()
    tasks = [asyncio.create_task(idle(event), name=f"idle {number}") for number in range(waiting)]
    tasks += [asyncio.create_task(a()) for _ in range(restless)]
    await asyncio.sleep(0)
    print("ready", flush=True)
    await event.wait()


asyncio.run(main(*map(int, sys.argv[1:])))
