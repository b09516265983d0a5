"""A named asyncio task that waits two awaits deep. Prints a line once it does."""
import asyncio


async def inner(reason):
    await asyncio.Event().wait()


async def outer():
    await inner("never")


async def main():
    task = asyncio.create_task(outer(), name="patient")
    await asyncio.sleep(0)
    print("ready", flush=True)
    await task


asyncio.run(main())
