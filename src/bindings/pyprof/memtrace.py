"""Reads a trace that `pyprof memtrace` wrote, as NumPy structured arrays."""

from __future__ import annotations

import os
import subprocess
import tempfile
import warnings
from typing import IO, TYPE_CHECKING, NamedTuple

import numpy as np

from _pyprof_driver import Error, executable

if TYPE_CHECKING:
    from collections.abc import Iterator

    from numpy.typing import NDArray

READ, WRITE, MODIFY, FETCH = range(4)
HEAP, STACK, FILE = range(3)

# struct trace_access
DTYPE = np.dtype(
    [
        ("address", np.uint64),
        ("instruction", np.uint64),
        ("pid", np.uint32),
        ("thread", np.uint32),
        ("function", np.uint32),
        ("line", np.int32),
        ("size", np.uint32),
        ("kind", np.uint8),
        ("region", np.uint8),
    ],
    align=True,
)


class TraceError(Error):
    """The file is missing, corrupt, in a newer format or no trace at all."""


class TraceWarning(UserWarning):
    """The trace lacks the end of the run."""


class Function(NamedTuple):
    name: str
    file: str
    first_line: int


class Trace:
    """Iterating yields the accesses in order, as arrays of DTYPE. Each but the last has `chunk_size` of them.

    The field `function` indexes `functions`, which grows as the trace is read.
    """

    def __init__(self, path: str | os.PathLike[str], chunk_size: int = 1 << 20) -> None:
        if chunk_size < 1:
            raise ValueError("chunk_size must be at least 1")
        self.path = os.path.abspath(path)
        self.chunk_size = chunk_size
        self.functions: list[Function] = []

    def __iter__(self) -> Iterator[NDArray[np.void]]:
        command = [executable(), "memtrace", "--read", self.path, "--format", "arrays"]
        with tempfile.TemporaryFile() as messages:
            # If the caller stops early, closing the pipe ends the process.
            with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=messages) as reader:
                assert reader.stdout
                yield from self._chunks(reader.stdout)
            messages.seek(0)
            message = messages.read().decode().strip()
        if reader.returncode:
            raise TraceError(message or f"pyprof ended with status {reader.returncode}")
        if message:
            warnings.warn(message, TraceWarning, stacklevel=2)

    def _chunks(self, stream: IO[bytes]) -> Iterator[NDArray[np.void]]:
        size = self.chunk_size * DTYPE.itemsize
        pending = bytearray()
        for batch in self._batches(stream):
            pending += batch
            while len(pending) >= size:
                chunk, pending = pending, pending[size:]
                yield np.frombuffer(chunk, DTYPE, self.chunk_size)
        if len(pending) >= DTYPE.itemsize:
            yield np.frombuffer(pending, DTYPE, len(pending) // DTYPE.itemsize)

    def _batches(self, stream: IO[bytes]) -> Iterator[bytes]:
        self.functions.clear()
        for line in stream:
            kind, *fields = line.decode().split("\t")
            if kind == "accesses":
                yield stream.read(int(fields[0]) * DTYPE.itemsize)
            else:
                self.functions.append(Function(fields[0], fields[1], int(fields[2])))
