"""An MPI job whose last rank computes for three times as long as the others, which wait for it."""
import time

from mpi4py import MPI


def compute(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        sum(range(2000))


world = MPI.COMM_WORLD
world.Barrier()
compute(0.45 if world.rank == world.size - 1 else 0.15)
world.Barrier()
