"""Malloc-heavy NumPy work: five short-lived arrays a step. Usage: temporaries.py STEPS. Prints its own run time."""
import resource
import sys
import time

import numpy


def step(a, b):
    return numpy.sqrt(a * a + b * b).cumsum()


def main(steps):
    a, b = numpy.ones(200), numpy.ones(200)  # too large for NumPy's own cache of blocks
    for _ in range(steps):
        step(a, b)


start = time.time()
main(int(sys.argv[1]))
print("took %.3f s in %d KiB" % (time.time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss))
