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


PYTHON = "/usr/bin/python3"
PLANTED = {(rank, name): totals for rank in (0, 1) for name, totals in planted(rank).items()}
C_LIBRARY_HOOKS = {"pthread_create", "thrd_create", "abort", "raise", "__assert_fail"}
FORTRAN = {
    "mpif.h": ["-fallow-argument-mismatch", "-w"],
    "mpi": ["-DUSE_MPI", "-fallow-argument-mismatch", "-w"],
    "mpi_f08": ["-DUSE_F08"],
}


def build(product, mpi, binding):
    if binding in FORTRAN:
        if not shutil.which("gfortran"):
            pytest.skip("needs gfortran")
        return product.build("bindings.F90", mpi, flags=FORTRAN[binding])
    if binding == "c++":
        return product.build(
            Path(shutil.copy(PROGRAMS / "bindings.c", "bindings.cpp")).resolve(), mpi
        )
    return product.build("bindings.c", mpi)


def lines_that_send(source):
    lines = enumerate((PROGRAMS / source).read_text().splitlines(), start=1)
    return {f"{source}:{number}" for number, line in lines if "MPI_Send(" in line}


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
    caller, source = ("bindings", "bindings.F90") if binding in FORTRAN else ("main", "bindings.c")
    assert {site.replace(".cpp", ".c") for site in send_sites(product)} == {
        f"{caller} at {line}" for line in lines_that_send(source)
    }
    if binding in FORTRAN:
        regions = {row["path"]: row["calls"] for row in product.table("regions")}
        assert regions == {"planted": "1", "again": "4", "aga": "2"}
    assert [row["failed_polls"] for row in stored("ranks")] == [1, 1]
    assert "the copy" in [row["name"] for row in stored("communicators")]


def mpi_of_python(product):
    probe = "import mpi4py; mpi4py.rc.initialize = False; from mpi4py import MPI"
    vendor = run([PYTHON, "-c", f"{probe}; print(MPI.get_vendor()[0])"], check=False)
    if vendor.returncode != 0:
        pytest.skip("mpi4py is not installed")
    mpi = product.require_mpi(vendor.stdout.strip().lower().replace(" ", ""))
    if Path(mpi.tool("mpiexec")).parent != Path(PYTHON).parent:
        pytest.skip("mpi4py is for another MPI than the one under test")
    return mpi


def test_python_with_its_own_hdf5_gives_the_planted_counts(product):
    mpi = mpi_of_python(product)
    script = [PYTHON, PROGRAMS / "bindings.py"]
    job = product.cli("run", "-o", "profile.h5", "--", *mpi.launch(2), *script)
    assert job.stdout == "41\n"
    measured = by_function(product.table("mpi"))
    assert {key: measured.get(key) for key in PLANTED} == PLANTED


def test_python_s_pickled_objects_count_as_they_arrive(product):
    script = """if True:
        import pickle
        from mpi4py import MPI
        message = {"numbers": list(range(50))}
        if MPI.COMM_WORLD.rank == 0:
            MPI.COMM_WORLD.send(message, 1)
            print(len(pickle.dumps(message, MPI.pickle.PROTOCOL)))
        else:
            assert MPI.COMM_WORLD.recv() == message"""
    launcher = mpi_of_python(product).launch(2)
    job = product.profile([*launcher, product.command, "exec", PYTHON, "-c", script])
    measured = by_function(product.table("mpi"))
    assert measured[0, "MPI_Send"] == [1, int(job.stdout), 0]
    assert measured[1, "MPI_Mrecv"] == [1, 0, int(job.stdout)]


def test_an_mpi_that_python_loads_privately_is_found(product, mpi):
    plugin = product.build("bindings.c", mpi, "mpitally", ["-shared", "-fPIC"])
    script = f"import ctypes; ctypes.CDLL('{plugin}', ctypes.RTLD_LOCAL).main(0, None)"
    product.cli("run", "-o", "profile.h5", "--", *mpi.launch(2), PYTHON, "-c", script)
    assert by_function(row for row in product.table("mpi") if row["path"] == "planted") == PLANTED


def send_sites(product):
    """The sites of MPI_Send, each of which both ranks must have used."""
    rows = [row for row in product.table("mpi") if row["function"] == "MPI_Send"]
    sites = {row["site"] for row in rows}
    assert sorted((row["site"], row["rank"]) for row in rows) == sorted(
        (site, rank) for site in sites for rank in "01"
    )
    return sites


def test_a_stripped_program_s_sites_are_offsets_that_addr2line_resolves(product):
    mpi = product.require_mpi("openmpi")
    program = product.build("bindings.c", mpi)
    run(["strip", program, "-o", "stripped"])
    product.profile([*mpi.launch(2), "./stripped"], TIME_ONLY)
    offsets = [int(site.removeprefix("stripped+"), 16) for site in send_sites(product)]
    # A return address belongs to what follows the call.
    places = run(["addr2line", "-s", "-e", program, *(hex(offset - 1) for offset in offsets)])
    assert set(places.stdout.split()) == lines_that_send("bindings.c")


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
        # Fortran's spellings without an underscore are followed, but not exported.
        and (name.endswith("_") or name not in (name.lower(), name.upper()))
        # Open MPI's further names for its mpif.h functions, which no binding calls.
        and not re.fullmatch(r"MPIX?_[A-Z][a-z_0-9]*_f(08)?", name)
    }
    assert len(wanted) > 1000
    ours = exported(product.wrappers(mpi))
    assert sorted(wanted - ours) == []
    assert ours - theirs == {f"mpitally_wraps_{mpi.name}", *C_LIBRARY_HOOKS}


def test_the_wrappers_bring_in_no_mpi(product, mpi):
    wrappers = product.wrappers(mpi)
    assert [name for name in imported(wrappers) if re.match("p?mpi[xr]?_|ompi_", name, re.I)] == []
    assert [
        path for path in libraries_of(wrappers) if re.search("libmpi(?!tally)|hdf5", path)
    ] == []


def test_nothing_preloaded_can_shadow_a_program_s_papi_or_hdf5(product, mpi):
    names = exported(product.wrappers(mpi), product.prefix / "lib" / "libmpitally.so")
    names -= {*C_LIBRARY_HOOKS, "ompt_start_tool"}
    assert [
        name for name in names if not re.match("(mpix?_|mpitally_|_ZNK?8mpitally)", name, re.I)
    ] == []


def test_a_fortran_handle_that_is_used_again_stands_for_its_new_object(product, mpi):
    if not shutil.which("gfortran"):
        pytest.skip("needs gfortran")
    product.profile([*mpi.launch(2), product.build("reused_handles.f90", mpi)])
    received = 4 * sum(10 * size * size for size in range(1, 5))
    assert by_function(product.table("mpi"))[1, "MPI_Bcast"] == [100, 0, received]
    entered = [int(row["collectives"]) for row in product.table("members") if row["rank"] == "1"]
    assert sorted(count for count in entered if count >= 10) == [10, 20, 30, 40]
