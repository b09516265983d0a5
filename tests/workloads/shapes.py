"""Calls each function of shapes.pyx, which has been built as geo.shapes. Usage: shapes.py ROUNDS"""

import sys

from geo import shapes

N = 100000


def called_back(n):
    return shapes.plain(n)


def main():
    circle = shapes.Circle()
    for _ in range(int(sys.argv[1])):
        shapes.plain(N)
        shapes.both(N)
        circle.area(N)
        assert circle.radius
        circle[N]
        shapes.Square().area(N)
        list(shapes.numbers(N))
        shapes.fused(N)
        shapes.call_back(called_back, N)


main()
