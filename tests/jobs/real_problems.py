"""Jobs with a known problem, each of which can be run slow or fixed.

test_real_problems.py checks what they are found to have, and tests/benchmarks/problems the savings.
"""

import os
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from cavity_case import write_cavity
from harness import OPENMPI, PROGRAMS, SOURCE, run

ONE_THREAD = {"OMP_NUM_THREADS": 1, "OPENBLAS_NUM_THREADS": 1}


@dataclass
class Job:
    command: list
    variables: dict = field(default_factory=dict)
    ranks: int = 2
    stdin: str = os.devnull


@dataclass
class Problem:
    name: str
    title: str
    kinds: tuple  # any of these names the cause
    words: str  # a pattern that the finding's message or stack matches
    prepare: Callable  # takes the product and whether to fix it; writes the input; gives the Job


def installed(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def state(fixed):
    return "fixed" if fixed else "slow"


def planted(fault, steps, source="causes.c", ranks=2):
    def prepare(product, fixed):
        program = product.build(source, flags=["-pthread"])
        return Job([program, fault, state(fixed), steps], ranks=ranks)

    return prepare


def scripted(fault):
    script = PROGRAMS / "problems/scripts.py"
    return lambda _, fixed: Job([installed("/usr/bin/python3"), script, fault, state(fixed)])


def lammps(script, variable, slow, mended):
    def prepare(_, fixed):
        value = mended if fixed else slow
        return Job([installed("lmp"), "-in", script, "-log", "none", "-var", variable, value])

    return prepare


def openfoam(_, fixed):
    variables = {"WM_PROJECT_DIR": "/usr/share/openfoam"}
    write_cavity(steps=1200, write_interval=600 if fixed else 1)
    for tool in ("blockMesh", "decomposePar"):
        run([installed(tool)], variables)
    return Job(["icoFoam", "-parallel"], variables)


def blas(fixed):
    tuned = os.environ.get("MPITALLY_TEST_OPENBLAS") or pytest.skip("set MPITALLY_TEST_OPENBLAS")
    system = next(Path("/usr/lib").glob("*/blas")).parent
    return {"LD_LIBRARY_PATH": tuned if fixed else f"{system}/blas:{system}/lapack"}


def espresso(_, fixed):
    program = installed("pw.x")
    corners = [(0, 0, 0), (0, 2, 2), (2, 0, 2), (2, 2, 0)]
    atoms = [f"Si {(x + d) / 4} {(y + d) / 4} {(z + d) / 4}" for x, y, z in corners for d in (0, 1)]
    lines = [
        "&control pseudo_dir='/usr/share/espresso/pseudo', outdir='.', disk_io='none' /",
        "&system ibrav=1, celldm(1)=10.2, nat=8, ntyp=1, ecutwfc=30, nbnd=96 /",
        "&electrons /",
        *("ATOMIC_SPECIES", "Si 28.086 Si.pz-vbc.UPF", "ATOMIC_POSITIONS alat", *atoms),
        *("K_POINTS automatic", "2 2 2 1 1 1\n"),
    ]
    Path("silicon.in").write_text("\n".join(lines))
    return Job([program, "-in", "silicon.in"], blas(fixed))


def elk(_, fixed):
    """A wide cell has many plane waves, and so large matrices."""
    text = (PROGRAMS / "real/elk.in").read_text()
    for small, large in (("4.0", "10.0"), ("3.8", "5.6"), ("2 2 2", "4 4 4")):
        text = text.replace(small, large)
    Path("elk.in").write_text(text + "\nnempty\n  60\n")
    return Job([installed("elk-lapw")], blas(fixed))


def mumps(_, fixed):
    """Laplace's equation on a cube."""
    side = 34
    size = side**3
    entries = [f"{row + 1} {row + 1} 6.1" for row in range(size)]
    for stride in (1, side, side**2):
        for row in range(size):
            if row // stride % side > 0:
                entries += [f"{row + 1} {row + 1 - stride} -1", f"{row + 1 - stride} {row + 1} -1"]
    Path("matrix").write_text(
        "\n".join([str(size), str(len(entries)), *entries, *["1"] * size, ""])
    )
    return Job([installed("/usr/lib/mumps/dsimpletest")], blas(fixed), stdin="matrix")


def gromacs_log(_, fixed):
    program = installed("gmx_mpi")
    outputs = ("nstxout", "nstvout", "nstxout-compressed", "nstlog", "nstenergy")
    text = re.sub(r"(?m)^(nsteps|nstlog).*\n", "", (PROGRAMS / "real/water.mdp").read_text())
    text += "nsteps = 7500\nnstcalcenergy = 1\n"
    text += "".join(f"{output} = {1000 if fixed else 1}\n" for output in outputs)
    Path("water.mdp").write_text(text)
    water = ["-p", PROGRAMS / "real/water.top", "-c", "/usr/share/gromacs/top/spc216.gro"]
    run(["gmx", "grompp", "-f", "water.mdp", *water, "-o", "water.tpr"])
    return Job([program, "mdrun", "-s", "water.tpr", "-ntomp", 1, "-notunepme"])


OUTPUT = ("slow_io", "formatting")
UNEVEN = ("straggler", "imbalance")
BLAS = ("reference_blas",)
KERNEL = ("kernel_time",)
# fmt: off
PROBLEMS = [
    Problem("lammps_dump", "LAMMPS dumps at every step", OUTPUT, "Dump",
            lammps(PROGRAMS / "real/dump.lammps", "every", 1, 250)),
    Problem("openfoam", "OpenFOAM writes 9,600 small files", OUTPUT, "Time::writeObject", openfoam),
    Problem("scratch", "a loop of create, write and unlink", ("slow_io",), "scratch",
            planted("scratch", 200, "output_faults.c")),
    Problem("calloc", "a stencil with a `calloc` at each step", KERNEL, "fresh_grid",
            planted("fresh_grid", 60)),
    Problem("python_function", "a Python function on rank 0", UNEVEN, r"tabulate \(scripts.py:\d+",
            scripted("slow_function")),
    Problem("halo", "100 times the halo", ("message_volume",), "wide_halo",
            planted("wide_halo", 100)),
    Problem("wrapper", "two solvers sum single values through one wrapper", ("small_messages",),
            "pressure.*velocity", planted("two_solvers", 150)),
    Problem("espresso", "Quantum ESPRESSO with the reference BLAS", BLAS, "zgemm", espresso),
    Problem("imports", "a script's work before `MPI_Init`", ("startup",), "before calling MPI_Init",
            scripted("startup")),
    Problem("elk", "Elk with the reference BLAS", BLAS, "reference BLAS", elk),
    Problem("mumps", "MUMPS with the reference BLAS", BLAS, "dgemm", mumps),
    Problem("gromacs_log", "GROMACS writes everything at every step", OUTPUT, "", gromacs_log),
    Problem("lammps_slab", "LAMMPS has all atoms on one rank", UNEVEN, "PairLJCut",
            lammps(SOURCE / "examples/lammps/in.slab", "balance", "no", "yes")),
    Problem("lammps_shell", "LAMMPS runs `gzip` every 20 steps", ("child_process",), "shell",
            lammps(PROGRAMS / "problems/shell.lammps", "every", 20, 800)),
    Problem("numpy", "NumPy makes temporaries", KERNEL, "temporaries", scripted("temporaries")),
    Problem("malloc", "many small objects", ("allocation",), "small_objects",
            planted("small_objects", 150)),
    Problem("system_calls", "`getrusage` in an inner loop", KERNEL, "getrusage",
            planted("system_calls", 150)),
    Problem("sleep", "one rank sleeps at each step", ("sleeping",), "napping",
            planted("napping", 100)),
    Problem("flock", "ranks take turns at a file lock", ("lock_wait",), "table.lock",
            planted("file_lock", 100)),
    Problem("mutex", "threads take turns at a mutex", ("lock_wait",), "mutex",
            planted("mutex", 80, ranks=1)),
]
# fmt: on


def run_problem(product, problem, fixed):
    """Runs it in a new folder below the working one, and gives the report."""
    folder = Path(f"{problem.name}-{state(fixed)}").resolve()
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    os.chdir(folder)
    try:
        job = problem.prepare(product, fixed)
        command = [*OPENMPI.launch(job.ranks), product.command, "exec", *job.command]
        variables = {**ONE_THREAD, "OMPI_MCA_mpi_yield_when_idle": None, **job.variables}
        with open(job.stdin) as stdin:
            product.profile(command, variables, stdin=stdin)
        return product.report()
    finally:
        os.chdir(folder.parent)


def names_the_cause(problem, finding):
    text = f"{finding['message']} {finding['stack']}"
    return finding["kind"] in problem.kinds and re.search(problem.words, text) is not None
