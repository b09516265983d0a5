"""Copies a matrix of bytes by rows and then by columns: the same memory, and very different use of the cache."""

SIDE = 1024
matrix = bytearray(SIDE * SIDE)


def by_rows() -> None:
    for row in range(SIDE):
        matrix[row * SIDE : (row + 1) * SIDE]


def by_columns() -> None:
    for column in range(SIDE):
        matrix[column::SIDE]


by_rows()
by_columns()
