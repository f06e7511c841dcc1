"""The wrappers build against Open MPI 5, and the MPI tests pass with it."""

import os
import shutil
from pathlib import Path

import pytest
from harness import SOURCE, run

FILES = ["mpi_behaviours", "mpi_blocked", "mpi_bytes", "mpi_languages", "run_and_exec"]


def debian_names_for(prefix):
    """A folder in which an Open MPI's tools have the names that the tests look for first."""
    folder = Path("tools").resolve()
    folder.mkdir()
    (folder / "mpiexec.openmpi").symlink_to(prefix / "bin" / "mpiexec")
    for name in ("mpicc", "mpicxx", "mpifort"):
        # A compiler wrapper goes by the name that it is called by.
        script = folder / f"{name}.openmpi"
        script.write_text(f'#!/bin/sh\nexec "{prefix}/bin/{name}" "$@"\n')
        script.chmod(0o755)
    return folder


@pytest.mark.slow
def test_the_mpi_tests_pass_with_open_mpi_5(product):
    prefix = os.environ.get("MPITALLY_TEST_OPENMPI5")
    if not prefix:
        pytest.skip("set MPITALLY_TEST_OPENMPI5 to the prefix of an installed Open MPI 5")
    tools = debian_names_for(Path(prefix))
    assert "(Open MPI) 5." in run([f"{prefix}/bin/mpirun", "--version"]).stdout
    variables = {
        "PATH": f"{tools}:{os.environ['PATH']}",
        "OMPI_CC": "cc",
        "OMPI_CXX": "c++",
        "OMPI_FC": "gfortran",
        "MPITALLY_TEST_PAPI": os.environ.get("MPITALLY_TEST_PAPI"),
    }

    # Nothing but the wrapper library depends on the MPI, so the rest is copied.
    options = [
        f"-DMPITALLY_MPICC={tools}/mpicc.openmpi",
        "-DMPITALLY_WERROR=ON",
        "-DBUILD_TESTING=OFF",
        "-DCMAKE_UNITY_BUILD=ON",
        "-DCMAKE_BUILD_WITH_INSTALL_RPATH=ON",
    ]
    run(["cmake", "-S", SOURCE, "-Bbuild", "-GNinja", *options], variables)
    run(["cmake", "--build", "build", "-j2", "--target", "mpitally_openmpi"], timeout=900)
    shutil.copytree(product.prefix, "stage", symlinks=True)
    shutil.copy("build/lib/libmpitally-openmpi.so", "stage/lib")

    files = [SOURCE / "tests" / "jobs" / f"test_{name}.py" for name in FILES]
    command = [SOURCE / "tests" / "run-jobs", *files, "--prefix=stage", "--basetemp=jobs"]
    print(run([*command, "-k", "not mpich"], variables, timeout=900).stdout)
