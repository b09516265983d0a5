"""Takes memory through NumPy, Arrow, pandas and polars. With `wait`, it awaits a line before and after."""
import sys

import numpy
import pandas
import polars
import pyarrow

STRINGS = pandas.Series(["x" * 992] * 10)
SEED = polars.DataFrame({"a": polars.int_range(0, 1000, eager=True)})


def with_numpy(size):
    return numpy.ones(size // 8)


def with_arrow(size):
    return pyarrow.repeat(1.5, size // 8)


def with_pandas(size):
    return STRINGS.take([0] * (size // 1000))


def with_polars(size):
    return polars.int_range(0, size // 8, eager=True)


def with_polars_threads(size):
    """Its own threads compute the two columns."""
    rows = size // 16
    return SEED.select(x=polars.int_range(0, rows), y=polars.int_range(1, rows + 1))


def with_each(size):
    return [make(size) for make in (with_numpy, with_arrow, with_pandas, with_polars, with_polars_threads)]


def warm():
    with_each(10_000_000)


def spike():
    with_each(20_000_000)


def leak():
    kept.append(with_each(2_000_000))


def untouched():
    return [pyarrow.allocate_buffer(1 << 20) for _ in range(5)]


def wait():
    if "wait" in sys.argv:
        print(flush=True)
        input()


kept = []
warm()
wait()
spike()
for _ in range(6):
    leak()
buffers = untouched()
wait()
with_each(1000)
print("done")
