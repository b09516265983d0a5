"""The interface of pysamprof, over pyprof: for programs that were written for it. Runs on 2.7 too.

A collection covers this process and its descendants until it exits, and writes PATH/PID.N.pyprof and PID.N.pb.gz.
"""

import atexit
import itertools
import operator
import os
import re
import signal
import socket

from _pyprof_driver import Descriptor, Error, Server, allow_tracer, send_request

__all__ = ["pause_current", "request_server_pid", "resume_current", "start"]

_SERVER_VARIABLE = "PYSAMPROF_SERVER"  # for a spawned child that imports this module

_plain_fork = os.fork


class _State(object):
    period = 10
    signal_number = 38
    server = None  # type: Server | None
    server_pid = 0
    name_socket = None  # type: Descriptor | None


def _read_socket_names():
    # type: () -> tuple[dict[int, int], set[int]]
    """From the names of abstract sockets: the server of each process that has this module, and all servers."""
    with open("/proc/net/unix", "rb") as file:
        names = file.read()
    clients = {int(pid): int(server) for pid, server in re.findall(b" @pysamprof[.]([0-9]+)[.]([0-9]+)\n", names)}
    return clients, {int(pid) for pid in re.findall(b" @pyprof[.]([0-9]+)\n", names)}


def _publish_server(server_pid):
    # type: (int) -> None
    """Lets the server attach, and binds a socket whose name tells request_server_pid() which server that is."""
    _State.server_pid = server_pid
    if server_pid:
        allow_tracer(server_pid)
    if _State.name_socket and _State.name_socket.is_open():
        os.close(_State.name_socket.number)
    new_socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    try:
        _State.name_socket = Descriptor(new_socket.fileno())
        new_socket.bind("\0pysamprof.%d.%d" % (os.getpid(), server_pid))
    except socket.error:
        pass  # an earlier import of this module holds the name
    finally:
        new_socket.close()


def _is_running():
    # type: () -> bool
    return _State.server_pid in _read_socket_names()[1]


def _unused_stem(folder):
    # type: (str) -> str
    stems = (os.path.join(folder, "%d.%d" % (os.getpid(), number)) for number in itertools.count())
    return next(stem for stem in stems if not os.path.lexists(stem + ".pyprof"))


def start(path, rate_msec=None, signo=None):
    # type: (str, int | None, int | None) -> None
    """Samples every `rate_msec` milliseconds of CPU time into the folder `path`. No signal is used."""
    period = _State.period if rate_msec is None else operator.index(rate_msec)
    signal_number = _State.signal_number if signo is None else operator.index(signo)
    if period <= 0:
        raise Error("The period must be a positive number of milliseconds")
    if not 1 <= signal_number <= signal.SIGRTMAX:
        raise Error("The signal must be from 1 to %d" % signal.SIGRTMAX)
    if _is_running():
        raise Error("Cannot start a collection while one is running")
    try:
        os.makedirs(path)
    except OSError as error:
        if not os.path.isdir(path):
            raise Error("Cannot create %s: %s" % (path, error.strerror))

    pattern = _unused_stem(os.path.abspath(path)).replace("%", "%%")
    rate = max(1, int(round(1000.0 / period)))
    server = Server(["--subprocesses", "--rate=%d" % rate, "-o", pattern + ".pyprof", "-o", pattern + ".pb.gz"])
    _State.server, _State.period, _State.signal_number = server, period, signal_number
    os.environ[_SERVER_VARIABLE] = str(server.pid)
    _publish_server(server.pid)


def pause_current():
    # type: () -> None
    """Leaves this process out of the collection until resume_current()."""
    if not (_State.server_pid and send_request(_State.server_pid, "pause")):
        raise Error("Cannot pause non-running collection")


def resume_current():
    # type: () -> None
    if not (_State.server_pid and send_request(_State.server_pid, "resume")):
        raise Error("Cannot resume non-paused collection")


def request_server_pid(pid):
    # type: (int) -> int | None
    """The id of the pyprof that samples `pid`; 0 for none, -1 if `pid` is one, None if it lacks this module."""
    if operator.index(pid) <= 0:
        raise ValueError("The process id must be positive")
    clients, servers = _read_socket_names()
    if pid in servers:
        return -1
    return clients.get(pid) if pid not in clients or clients[pid] in servers else 0


@atexit.register
def _finish():
    # type: () -> None
    if _State.server and _State.server.owner == os.getpid():
        _State.server.stop()


def _after_fork():
    # type: () -> None
    _publish_server(_State.server_pid)


def _fork():
    # type: () -> int
    pid = _plain_fork()
    if not pid:
        _after_fork()
    return pid


def _set_up():
    # type: () -> None
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=_after_fork)
    else:
        os.fork = _fork
    inherited = os.environ.get(_SERVER_VARIABLE, "")
    _publish_server(int(inherited) if inherited.isdigit() and int(inherited) in _read_socket_names()[1] else 0)


_set_up()
