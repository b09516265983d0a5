"""Prints every chain in which its one task can wait. Then, for each byte of input, takes the task through them all."""

import asyncio
import json
import os
import sys
import types

chains = []


def note_chain():
    chain, frame = [], sys._getframe(1)
    while frame.f_code is not go_round.__code__:
        chain.insert(0, (frame.f_code.co_name, frame.f_lineno))
        frame = frame.f_back
    chains.append(chain)


def note_nothing():
    pass


@types.coroutine
def pause():
    yield note()


async def plain():
    await pause()


async def producer():
    await pause()
    yield


def endless():
    """Never awaited, but stands on the value stack under what is."""
    while True:
        yield


async def root():
    for _ in endless():
        await plain()
        async for _ in producer():
            pass
        try:
            await plain()
        except KeyError:
            continue


def go_round():
    """Does what the loop would, in a fraction of the instructions."""
    coroutine.send(None)
    coroutine.send(None)
    current_tasks[loop] = task
    coroutine.throw(KeyError)
    del current_tasks[loop]


loop, coroutine, current_tasks = asyncio.new_event_loop(), root(), asyncio.tasks._current_tasks
task = loop.create_task(coroutine)
note = note_nothing
coroutine.send(None)
note = note_chain
go_round()
note = note_nothing
print(json.dumps(chains), flush=True)
while os.read(0, 1):
    go_round()
    os.write(1, b"\n")
