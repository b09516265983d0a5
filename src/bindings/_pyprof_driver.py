"""Runs `pyprof record --control` on this process. For the pyprof and pysamprof modules, so it runs on 2.7 too."""

import errno
import fcntl
import os
import socket
import subprocess
import sys
import tempfile

_HERE = os.path.dirname(os.path.realpath(__file__))
_PR_SET_PTRACER = 0x59616D61
_STATUS_USAGE = 2
_ANSWER_TIMEOUT = 30  # seconds


class Error(RuntimeError):
    """pyprof could not do what was asked. The message names the cause."""


def _own_program_folder():
    # type: () -> str
    if _HERE.endswith(("/site-packages", "/dist-packages")):
        return os.path.join(_HERE, "../../../bin")
    if _HERE.endswith("/src/bindings"):
        return os.path.join(_HERE, "../../build")
    return os.path.join(_HERE, "bin")  # after pip install --target


def executable():
    # type: () -> str
    """$PYPROF; else the one that came with this module; else the first in PATH."""
    if os.environ.get("PYPROF"):
        return os.environ["PYPROF"]
    folders = [_own_program_folder(), os.path.dirname(sys.executable or "")]
    for folder in folders + os.environ.get("PATH", os.defpath).split(os.pathsep):
        path = os.path.join(folder, "pyprof")
        if os.path.isabs(path) and os.path.isfile(path) and os.access(path, os.X_OK):
            return path
    raise Error("cannot find the pyprof program: install it, or set PYPROF to its path")


def allow_tracer(pid):
    # type: (int) -> None
    """Lets `pid` attach: by default Yama allows only ancestors. If this fails, pyprof's message says what to do."""
    try:
        import ctypes
    except ImportError:
        return
    ctypes.CDLL(None).prctl(_PR_SET_PTRACER, *map(ctypes.c_ulong, (pid, 0, 0, 0)))


def send_request(server, word):
    # type: (int, str) -> bool
    """Sends `pause`, `resume` or `stop` to the pyprof whose id is `server`. Returns whether it agreed."""
    channel = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    try:
        channel.settimeout(_ANSWER_TIMEOUT)
        channel.bind("")  # the kernel picks a name, for the answer
        channel.connect("\0pyprof.%d" % server)
        channel.send(word.encode())
        while True:
            try:
                return channel.recv(8) == b"yes"
            except socket.error as error:
                if error.errno != errno.EINTR:
                    raise
    except socket.error as error:
        raise Error("the recording has ended, or does not answer: %s" % error)
    finally:
        channel.close()


class Descriptor(object):
    """Holds a file open. Unlike a file object, it notices if the program closes and reuses the descriptor."""

    def __init__(self, original):
        # type: (int) -> None
        self.number = os.dup(original)
        fcntl.fcntl(self.number, fcntl.F_SETFD, fcntl.FD_CLOEXEC)
        self._file = os.fstat(self.number)

    def is_open(self):
        # type: () -> bool
        try:
            return os.path.samestat(os.fstat(self.number), self._file)
        except OSError:
            return False


class Server(object):
    """One run of pyprof. It samples once the constructor has returned."""

    def __init__(self, arguments):
        # type: (list[str]) -> None
        self.owner = os.getpid()
        self._log = tempfile.TemporaryFile()
        command = [executable(), "record", "--control", "--pid", str(self.owner)] + arguments
        pipe = subprocess.PIPE
        try:
            starter = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=self._log, close_fds=True, bufsize=0)
        except OSError as error:
            self._log.close()
            raise Error("cannot run %s: %s" % (command[0], error))
        assert starter.stdin and starter.stdout
        self._lines = starter.stdout
        with starter.stdin:
            usage = starter.wait() == _STATUS_USAGE
            line = self._read_line()
            if not line.isdigit():
                raise (ValueError if usage else Error)(self._failure())
            self.pid = int(line)
            allow_tracer(self.pid)
            starter.stdin.write(b"\n")
        if self._read_line() != "sampling":
            raise Error(self._failure())
        with self._lines, self._log:
            self._held = Descriptor(self._lines.fileno()), Descriptor(self._log.fileno())

    def _read_line(self):
        # type: () -> str
        return str(self._lines.readline().decode().strip())

    def _close(self):
        # type: () -> str
        self._lines.close()
        with self._log:
            self._log.seek(0)
            log = self._log.read()
        return log if isinstance(log, str) else log.decode("utf-8", "replace")

    def _failure(self):
        # type: () -> str
        log = self._close()
        errors = [line.partition("error: ")[2] for line in log.splitlines() if line.startswith("pyprof: error: ")]
        return "\n".join(errors) or "pyprof ended unexpectedly\n" + log

    def stop(self):
        # type: () -> str
        """Returns pyprof's summary, once the files are written."""
        try:
            send_request(self.pid, "stop")
        except Error:
            pass  # its duration may have run out; its status tells
        if not all(held.is_open() for held in self._held):
            raise Error("the program has closed the recording's descriptors, so it cannot wait for the files")
        self._lines, self._log = (os.fdopen(held.number, "rb", 0) for held in self._held)
        if self._read_line() != "status 0":
            raise Error(self._failure())
        return self._close()
