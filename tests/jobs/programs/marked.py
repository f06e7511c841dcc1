"""Marks regions in each way that the Python package offers, and names the heavy modules loaded."""

import contextlib
import sys

import mpitally
from mpi4py import MPI


@mpitally.region
def descend(depth):
    return descend(depth - 1) + 1 if depth else 0


@mpitally.region("sum")
def total():
    return MPI.COMM_WORLD.allreduce(1)


with mpitally.region("step"):
    assert descend(1) == 1
    for _ in range(3):
        assert total() == MPI.COMM_WORLD.size
with contextlib.suppress(KeyError), mpitally.region("failing"):
    raise KeyError
with mpitally.region("café"):
    # One write, so that the ranks' lines do not mix when Python is unbuffered.
    sys.stdout.write(f"loaded {sorted({'h5py', 'pandas'} & set(sys.modules))}\n")
