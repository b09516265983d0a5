"""Python of every kind for Nuitka to compile, with interpreted frames and a library among it. Usage: ahead.py ROUNDS"""

import ctypes
import sys

N = 30000
libc = ctypes.CDLL(None)
interpreted = eval(compile("lambda function: function(N)", "<interpreted>", "eval"))


def work(n):
    total = 0
    for i in range(n):
        total += i * i % 7
    return total


class Circle:
    def area(self):
        return work(N)  # in Circle.area


class Square:
    def area(self):
        def side():
            return work(N)  # in side

        return side()  # in Square.area


def numbers():
    yield work(N)  # in numbers


def delegate():
    yield from numbers()  # in delegate


@ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
def compare(left, right):
    return work(N) * 0  # in compare


def main():
    for _ in range(int(sys.argv[1])):
        Circle().area()  # calls Circle.area
        Square().area()  # calls Square.area
        list(delegate())  # calls delegate
        interpreted(work)  # calls interpreted
        libc.qsort((ctypes.c_int * 2)(), 2, 4, compare)  # calls qsort


main()  # calls main
