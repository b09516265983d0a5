"""Profile part of a program from within it.

    with pyprof.record("out.svg", rate=1000):
        work()

The sampling is done from outside, by the pyprof program. One recording runs at a time.
"""

import atexit
import functools
import inspect
import os
import threading
from typing import Any, Callable, List, Optional, TypeVar, cast

from _pyprof_driver import Error, Server, send_request

__all__ = ["Error", "Recording", "pause", "record", "resume", "start", "stop"]

_Function = TypeVar("_Function", bound=Callable[..., Any])
_lock = threading.RLock()
_servers = []  # type: List[Server]  # at most one


def _renew_lock() -> None:
    """A forked child lacks the thread that may have held the lock."""
    global _lock  # noqa: PLW0603
    _lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)


def _arguments(outputs: Any, options: Any) -> List[str]:
    if not outputs:
        raise ValueError("name a file to write, such as 'profile.svg'")
    paths = [os.fsdecode(output if isinstance(output, bytes) else str(output)) for output in outputs]
    if {"-", "/dev/stdout"} & set(paths):
        raise ValueError("the output must be a file")
    arguments = ["--output=" + path for path in paths]
    for name, value in options.items():
        flag = "--" + name.rstrip("_").replace("_", "-")
        if value is True:
            arguments.append(flag)
        elif value is False and name in ("native", "source"):
            arguments.append("--no-" + name)
        elif value is not False and value is not None:
            arguments.append(flag + "=" + str(value))
    return [argument for argument in arguments if argument != "--source"]


def _running() -> Server:
    if not _servers:
        raise Error("no recording is running; call pyprof.start() first")
    return _servers[0]


def _owns_recording() -> bool:
    """False in a forked child, which sees its parent's recording."""
    return bool(_servers) and _servers[0].owner == os.getpid()


def start(*outputs: Any, **options: Any) -> None:
    """Starts to record this process into these files, and returns once it is being sampled.

    The options are those of `pyprof record`: rate=1000, idle=True, native=False, full_filenames=True, async_=True.
    A wrong one raises ValueError, and any other failure Error. The recording ends with stop(), or at exit.
    """
    with _lock:
        if _owns_recording():
            raise Error("a recording is running already; call pyprof.stop() first")
        _servers[:] = [Server(_arguments(outputs, options))]


def pause() -> None:
    """Leaves this process out of the recording until resume()."""
    if not send_request(_running().pid, "pause"):
        raise Error("the recording is paused already")


def resume() -> None:
    if not send_request(_running().pid, "resume"):
        raise Error("the recording is not paused")


def stop() -> str:
    """Ends the recording. Returns its summary, once the files are written."""
    with _lock:
        if _running().owner != os.getpid():
            raise Error("only the process that started the recording can stop it")
        return _servers.pop().stop()


@atexit.register
def _stop_at_exit() -> None:
    if _owns_recording():
        stop()


class Recording:
    """Records while a `with` block or a decorated function runs. Calls that nest or overlap share one recording."""

    def __init__(self, outputs: Any, options: Any) -> None:
        self._start = functools.partial(start, *outputs, **options)
        self._users = 0
        self.summary = None  # type: Optional[str]  # of the latest recording that has ended

    def __enter__(self) -> "Recording":
        with _lock:
            if not self._users:
                self._start()
            self._users += 1
        return self

    def __exit__(self, *_: object) -> None:
        with _lock:
            self._users -= 1
            if not self._users and _owns_recording():
                self.summary = stop()

    def __call__(self, function: _Function) -> _Function:
        def recorded(*arguments: Any, **keywords: Any) -> Any:
            with self:
                return function(*arguments, **keywords)

        def recorded_generator(*arguments: Any, **keywords: Any) -> Any:
            with self:
                return (yield from function(*arguments, **keywords))

        async def recorded_coroutine(*arguments: Any, **keywords: Any) -> Any:
            with self:
                return await function(*arguments, **keywords)

        if inspect.iscoroutinefunction(function):
            return cast(_Function, functools.wraps(function)(recorded_coroutine))
        wrapper = recorded_generator if inspect.isgeneratorfunction(function) else recorded
        return cast(_Function, functools.wraps(function)(wrapper))


def record(*outputs: Any, **options: Any) -> Recording:
    """A context manager and a decorator, with the arguments of start()."""
    return Recording(outputs, options)
