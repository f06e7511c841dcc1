"""One program, in every language and under every MPI, gives one profile."""

import re
import shutil
from pathlib import Path

import pytest
from harness import PROGRAMS, run
from tallies import TIME_ONLY, UNWRAPPED, by_function, exported, imported, libraries_of, stored


def planted(rank):
    return {
        "MPI_Comm_dup": [1, 0, 0],
        "MPI_Comm_set_name": [1, 0, 0],
        "MPI_Type_contiguous": [1, 0, 0],
        "MPI_Type_commit": [1, 0, 0],
        "MPI_Send": [3, 24 + 28 + 44, 0],
        "MPI_Recv": [1, 0, 24],
        "MPI_Irecv": [3, 0, 20 + 28 + 44],
        "MPI_Isend": [1, 20, 0],
        "MPI_Waitall": [1, 0, 0],
        "MPI_Waitany": [1, 0, 0],
        "MPI_Test": [1, 0, 0],
        "MPI_Barrier": [1, 0, 0],
        "MPI_Waitsome": [1, 0, 0],
        "MPI_Allreduce": [1, 4, 4],
        "MPI_Allgatherv": [1, 8 + 4 * rank, 20],
        "MPI_Type_free": [1, 0, 0],
        "MPI_Comm_free": [1, 0, 0],
    }


PLANTED = {(rank, name): totals for rank in (0, 1) for name, totals in planted(rank).items()}
FORTRAN = {
    "mpif.h": ["-fallow-argument-mismatch", "-w"],
    "mpi": ["-DUSE_MPI", "-fallow-argument-mismatch", "-w"],
    "mpi_f08": ["-DUSE_F08"],
}


def build(product, mpi, binding):
    if binding in FORTRAN:
        if not (product.prefix / "include" / "mpitally.mod").exists():
            pytest.skip("the product was built without a Fortran compiler")
        return product.build("bindings.F90", mpi, flags=FORTRAN[binding])
    if binding == "c++":
        return product.build(
            Path(shutil.copy(PROGRAMS / "bindings.c", "bindings.cpp")).resolve(), mpi
        )
    return product.build("bindings.c", mpi)


@pytest.mark.parametrize("binding", ["c", "c++", *FORTRAN])
def test_every_binding_gives_the_planted_counts(product, mpi, binding):
    job = product.profile([*mpi.launch(2), build(product, mpi, binding)], TIME_ONLY)
    assert job.stdout == "41\n"
    rows = product.table("mpi")
    assert by_function(row for row in rows if row["path"] == "planted") == PLANTED
    assert by_function(row for row in rows if row["path"] != "planted") == {
        (rank, name): [1, 0, 0]
        for rank in (0, 1)
        for name in ("MPI_Init", "MPI_Comm_rank", "MPI_Finalize")
    }
    sends = {row["site"] for row in rows if row["function"] == "MPI_Send"}
    assert len(sends) == 3
    assert all("bindings." in site for site in sends)
    assert [row["failed_polls"] for row in stored("ranks")] == [1, 1]
    assert "the copy" in [row["name"] for row in stored("communicators")]


def test_python_with_its_own_hdf5_gives_the_planted_counts(product):
    probe = "from mpi4py import MPI; print(MPI.get_vendor()[0])"
    vendor = run(["/usr/bin/python3", "-c", probe], {"MPI4PY_RC_INITIALIZE": 0}, check=False)
    if vendor.returncode != 0:
        pytest.skip("mpi4py is not installed")
    mpi = product.require_mpi(vendor.stdout.strip().lower().replace(" ", ""))
    if mpi.tool("mpiexec") not in (shutil.which(f"mpiexec.{mpi.name}"), "/usr/bin/mpiexec"):
        pytest.skip("mpi4py is for another MPI than the one under test")
    script = ["/usr/bin/python3", PROGRAMS / "bindings.py"]
    job = product.cli("run", "-o", "profile.h5", "--", *mpi.launch(2), *script)
    assert job.stdout == "41\n"
    measured = by_function(product.table("mpi"))
    assert {key: measured.get(key) for key in PLANTED} == PLANTED


def test_every_function_with_a_profiling_entry_is_wrapped(product, mpi):
    program = build(product, mpi, "mpi_f08")
    theirs = exported(
        *(path for path in libraries_of(program) if re.search(r"/libmpi(?!tally)", path))
    )
    wanted = {
        name
        for name in theirs
        if re.match("mpix?_", name, re.IGNORECASE)
        and {f"P{name}", f"p{name}", f"pmpir_{name[4:]}"} & theirs
        and not UNWRAPPED.fullmatch(name)
        # Open MPI's further names for its mpif.h functions, which no binding calls.
        and not re.fullmatch(r"MPIX?_[A-Z][a-z_0-9]*_f(08)?", name)
    }
    assert len(wanted) > 1500
    ours = exported(product.wrappers(mpi))
    assert sorted(wanted - ours) == []
    assert sorted(ours - theirs) == [f"mpitally_wraps_{mpi.name}"]


def test_the_wrappers_bring_in_no_mpi(product, mpi):
    wrappers = product.wrappers(mpi)
    assert [name for name in imported(wrappers) if re.match("p?mpi[xr]?_|ompi_", name, re.I)] == []
    assert [
        path for path in libraries_of(wrappers) if re.search("libmpi(?!tally)|hdf5", path)
    ] == []


def test_nothing_preloaded_can_shadow_a_program_s_papi_or_hdf5(product, mpi):
    names = exported(product.wrappers(mpi), product.prefix / "lib" / "libmpitally.so")
    assert [
        name for name in names if not re.match("(mpix?_|mpitally_|_ZN8mpitally)", name, re.I)
    ] == []
