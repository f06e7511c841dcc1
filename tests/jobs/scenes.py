"""Runs the scenes of programs/regions.c, and reads their regions back with h5py alone."""

import math

from tallies import stored

FAULTS = {"MPITALLY_EVENTS": "page-faults"}


def serial(product, *scene):
    return [product.build("regions.c", mpi=None, flags=("-DSERIAL", "-pthread")), *scene]


def parallel(product, mpi, ranks, *scene):
    return [*mpi.launch(ranks), product.build("regions.c", mpi, flags=("-pthread",)), *scene]


def refusing(product, call, error):
    """A program that runs its arguments as a command for which a system call fails."""
    return product.build("refusing.c", None, None, (f"-DCALL=SYS_{call}", f"-DERROR={error}"))


def regions(profile="profile.h5"):
    """{(rank, thread, path): its row}"""
    paths = stored("paths", profile)
    return {
        (row["rank"], row["thread"], paths[row["region_id"]]["path"]): row
        for row in stored("regions", profile)
    }


def calls(profile="profile.h5"):
    """{path: calls}, over all ranks and threads."""
    sums = {}
    for (_, _, path), row in regions(profile).items():
        sums[path] = sums.get(path, 0) + row["calls"]
    return sums


def notes(kind):
    return " ".join(note["text"] for note in stored("notes") if note["kind"] == kind)


def assert_faults(row, planted, column=0):
    """A page of code or of the stack that is first used in a region is a true fault there too."""
    counted = row["events"][column]
    assert not math.isnan(counted)
    assert planted <= counted <= planted + 4
