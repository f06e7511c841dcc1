"""Every MPI call is counted on the exact path by which it was reached."""

import os
import re
import shutil
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from endings import OUTPUT, QUICK_SNAPSHOTS, await_collectors, kill, processes
from harness import OPENMPI, PROGRAMS, SOURCE, run, started, wait_until
from tallies import by_function, list_mpi_symbols, stored
from test_mpi_applications import require, write_silicon

ROUNDS = 50
OPTIMISED = ["-O2", "-pthread", "-ldl"]
# What the C library does before main, or before a thread's function.
START = r"^(_start;.*?;(?=main;)|[^(].*?;(?=worker;))"


def by_stack(product, function="MPI_Allreduce", column="calls"):
    sums = Counter()
    for row in product.table("call_paths"):
        if row["function"] == function:
            stack = re.sub(START, "", row["stack"]).removesuffix(";layer;exchange")
            sums[stack] += int(row[column])
    return dict(sums)


def assert_paths_add_up_to_sites(product):
    def sums(table):
        found = defaultdict(Counter)
        for row in product.table(table):
            key = tuple(row[name] for name in ("rank", "thread", "path", "function", "site"))
            for name in ("calls", "seconds", "bytes_sent", "bytes_received"):
                found[key][name] += float(row[name])
        return found

    sites, paths = sums("mpi"), sums("call_paths")
    assert len(sites) == len(product.table("mpi"))
    assert paths == {key: pytest.approx(dict(totals)) for key, totals in sites.items()}


def run_scene(product, *arguments, flags=(), env=None):
    program = product.build("paths.c", flags=[*OPTIMISED, *flags])
    job = product.profile([*OPENMPI.launch(1), program, *arguments], env)
    assert_paths_add_up_to_sites(product)
    return job


SOUND = {
    "main;sound;pressure": 2 * ROUNDS,  # half of them by a tail call, which leaves no frame
    "main;sound;velocity": 2 * ROUNDS,
    "main;sound;inlined": ROUNDS,
    **{"main;sound" + ";recurse" * depth: ROUNDS // 5 for depth in range(1, 6)},
    "main;sound;with_alloca": ROUNDS,
    "main;sound;with_array;with_alloca": ROUNDS,
    "main;sound;outer_array;aligned;with_array;with_alloca": ROUNDS,
    "worker;velocity": 2 * ROUNDS,
}


@pytest.mark.parametrize("frames", ["-fomit-frame-pointer", "-fno-omit-frame-pointer"])
def test_planted_paths_get_their_calls_and_bytes(product, frames):
    run_scene(product, "sound", flags=[frames])
    assert by_stack(product) == SOUND
    assert by_stack(product, column="bytes_sent") == {
        stack: calls * (24 if stack.endswith("velocity") else 8) for stack, calls in SOUND.items()
    }
    assert [row["thread"] for row in product.table("mpi") if "Allreduce" in row["function"]] == [
        *"012"
    ]
    (inlined,) = [row for row in product.table("frames") if row["function"] == "inlined"]
    lines = (PROGRAMS / "paths.c").read_text().splitlines()
    assert inlined["inlined"] == "1" and "void inlined" in lines[int(inlined["line"]) - 2]


def test_one_path_has_a_row_for_each_function_and_region(product):
    product.profile([*OPENMPI.launch(1), product.build("repeats.c")])
    rows = [row for row in product.table("call_paths") if row["stack"].endswith("main;ask")]
    assert len({row["stack_id"] for row in rows}) == 1
    assert {(row["function"], row["path"]): int(row["calls"]) for row in rows} == {
        ("MPI_Comm_rank", ""): 70,
        ("MPI_Comm_rank", "a"): 50,
        ("MPI_Comm_size", "a"): 60,
        ("MPI_Comm_size", "b"): 150,
    }


def test_an_untouched_stripped_program_has_whole_paths(product):
    program = product.build("paths.c", package=None, flags=[*OPTIMISED, "-s"])
    product.cli("run", "-o", "profile.h5", "--", *OPENMPI.launch(1), program, "sound")
    stacks = by_stack(product)
    assert sum(stacks.values()) == sum(SOUND.values()) and len(stacks) == len(SOUND)
    assert all(re.search(r"(;paths\+0x\w+){4}$", stack) for stack in stacks)
    assert not any("(" in stack for stack in stacks)


@pytest.mark.parametrize("family", ["openmpi", pytest.param("mpich", marks=pytest.mark.slow)])
def test_fortran_solvers_with_automatic_arrays_are_told_apart(product, family):
    mpi = product.require_mpi(family)
    program = product.build("paths.f90", mpi, flags=["-O2", "-fstack-arrays", "-fno-inline"])
    product.profile([*mpi.launch(2), program])
    sent = {
        re.sub(r"solvers::|.*;flow;", "", stack): size
        for stack, size in by_stack(product, column="bytes_sent").items()
    }
    assert sent == {
        "pressure;global_sum": 2 * 100 * 8,
        "velocity;global_sum": 2 * 100 * 24,
        "velocity;pressure;global_sum": 2 * 100 * 8,
    }


def test_a_library_in_the_place_of_an_unloaded_one_gets_its_own_paths(product):
    bare = ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]
    for name, size, flags in [("first", 200, []), ("other", 400, []), ("blind", 200, bare)]:
        options = ["-O2", "-shared", "-fPIC", f"-DNAME={name}", f"-DBYTES={size}", *flags]
        run(["cc", *options, PROGRAMS / "paths_plugin.c", "-o", f"{name}.so"])
    job = run_scene(product, "plugins", "./first.so", "./other.so", "./blind.so", "./first.so")
    assert len(set(job.stdout.split())) < 4, "no address was used again"
    assert by_stack(product) == {
        "main;plugins;enter;first;pressure": 2 * ROUNDS,
        "main;plugins;enter;other;pressure": ROUNDS,
        "(truncated);blind;pressure": ROUNDS,
    }


def test_a_stack_that_cannot_be_followed_is_shorter_and_marked(product):
    run_scene(product, "damaged")
    assert by_stack(product) == {
        "(truncated);wrong_table;pressure": ROUNDS,
        "main;damaged;smashed;smash;pressure": 2 * ROUNDS,
        "(truncated);smashed;smash;pressure": 5 * ROUNDS,
        "(truncated);smash;pressure": 5 * ROUNDS,
        "(truncated);[generated code];pressure": ROUNDS,
        "(truncated);handler;pressure": ROUNDS,
        "(truncated);coroutine;velocity": ROUNDS,
        "(truncated);exchange": 2 * ROUNDS,
        "(truncated)" + ";recurse" * 254: ROUNDS,
    }


def test_paths_beyond_their_share_of_memory_are_in_other(product):
    job = run_scene(product, "many", env={"MPITALLY_MEMORY": "1MB"})
    assert "more call paths than fit" in job.stderr
    rows = [row for row in product.table("call_paths") if row["function"] == "MPI_Allreduce"]
    kept = [int(row["calls"]) for row in rows if row["stack"] != "(other)"]
    assert 100 < len(kept) < 256 and set(kept) == {1}
    assert by_stack(product)["(other)"] == 2**14 - len(kept)


def test_a_new_path_does_not_wait_for_the_loaders_lock(product):
    version = os.confstr("CS_GNU_LIBC_VERSION").split()[1]
    if [int(part) for part in version.split(".")] < [2, 35]:
        pytest.skip("needs glibc 2.35")
    run_scene(product, "locked")
    assert by_stack(product) == {"main;locked;pressure": 1, "main;locked;velocity": 1}


def test_without_the_probe_there_are_sites_and_no_paths(product):
    command = [*OPENMPI.launch(1), product.build("paths.c", flags=OPTIMISED), "sound"]
    product.profile(command, {"MPITALLY_PROBES": "-stacks"})
    assert product.table("call_paths") == []
    assert by_function(product.table("mpi"))[0, "MPI_Allreduce"][0] == sum(SOUND.values())


def test_an_open_call_has_its_path_and_time_after_a_kill(product):
    def receives():
        if product.cli("export", "profile.h5", "--list", check=False).returncode != 0:
            return {}
        rows = product.table("call_paths")
        return {re.sub(START, "", row["stack"]): row for row in rows if "Recv" in row["function"]}

    command = [*OPENMPI.launch(1), product.build("paths.c", flags=OPTIMISED), "blocked"]
    with started(command, QUICK_SNAPSHOTS) as launcher:
        wait_until(lambda: "main;blocked;receive" in receives(), "the open call")
        kill([*processes("mpitally-collector"), *processes("paths")])
        launcher.wait(60)
    await_collectors()
    product.cli("recover", "profile.h5")
    rows = receives()
    assert {stack: row["calls"] for stack, row in rows.items()} == {
        "main;receive": "1",
        "main;blocked;receive": "0",
    }
    assert product.table("threads")[0]["stack_id"] == rows["main;blocked;receive"]["stack_id"]
    assert_paths_add_up_to_sites(product)


@pytest.mark.parametrize(
    "flags",
    [
        ["-fomit-frame-pointer", "-mbranch-protection=standard"],
        pytest.param([], marks=pytest.mark.slow),
    ],
)
def test_the_unwinder_agrees_with_libgcc_on_aarch64(flags):
    cross = "aarch64-linux-gnu-"
    if not shutil.which(cross + "g++") or not shutil.which("qemu-aarch64"):
        pytest.skip("needs g++-aarch64-linux-gnu and qemu-user")
    run([cross + "gcc", "-O2", *flags, "-DWITHOUT_MPI", "-c", PROGRAMS / "paths.c"])
    sources = [f"-include{path}" for path in (SOURCE / "libcore/unwinding").glob("*.cpp")]
    rig = SOURCE / "tests/rigs/unwind_twice.cpp"
    run([cross + "g++", "-std=c++20", "-O2", *flags, f"-I{SOURCE}", *sources, rig, "paths.o"])
    library = Path(run([cross + "gcc", "-print-file-name=libc.so.6"]).stdout.strip()).resolve()

    def verdicts(scene):
        emulator = ["qemu-aarch64", "-cpu", "max,pauth-impdef=on", "-L", library.parents[1]]
        return Counter(run([*emulator, "a.out", scene]).stdout.splitlines())

    # No path is unwound again, whatever the size of its arrays.
    sound = verdicts("sound")
    assert set(sound) == {"new right", "cached right"} and sound.total() == sum(SOUND.values())
    damaged = Counter(line.split()[1] for line in verdicts("damaged").elements())
    assert damaged == {"right": 2 * ROUNDS, "truncated": 17 * ROUNDS}


def real_job(product, name):
    if name == "lammps":
        example = Path("/usr/share/lammps/examples/melt/in.melt")
        program, mpi = require(product, "lmp", example)
        return mpi, [program, "-in", example, "-log", "none"]
    if name == "elk":
        program, mpi = require(product, "elk-lapw")
        shutil.copy(PROGRAMS / "real/elk.in", ".")
        return mpi, [program]
    program, mpi = require(product, "pw.x")
    write_silicon()
    return mpi, [program, "-in", "silicon.in"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["lammps", "espresso", "elk"])
def test_no_path_of_a_real_program_differs_from_a_full_unwind(product, name):
    mpi, command = real_job(product, name)
    list_mpi_symbols(command[0], r"(?i)mpi_(init|finalize|get_.*version).*")
    options = ["-O1", "-shared", "-fPIC", "-I.", PROGRAMS / "full_unwind.c", "-o", "unwind.so"]
    run(["cc", *options, "-ldl", *product.flags("mpitally")])
    preload = f"LD_PRELOAD={Path('unwind.so').resolve()}:{product.wrappers(mpi)}"
    variables = {**OUTPUT, "OMP_NUM_THREADS": 1, "OPENBLAS_NUM_THREADS": 1}
    run([*mpi.launch(2), "env", preload, *command], variables)
    assert_paths_add_up_to_sites(product)

    lines = [line.split() for path in Path().glob("stacks.*") for line in path.open()]
    unwound = {words[0]: [word.split(",") for word in words[1:]] for words in lines}
    frames, symbols = stored("frames"), stored("symbols")
    rows = [row for row in product.table("call_paths") if row["path"]]
    for row in rows:
        found, at = [], int(row["stack_id"])
        while at >= 0:
            if not frames[at]["inlined"]:
                found.insert(0, symbols[frames[at]["function_id"]])
            at = frames[at]["parent_frame_id"]
        for symbol, (module, start, linked) in zip(found, unwound[row["path"]], strict=True):
            assert Path(symbol["module"]) == Path(module or command[0]).resolve()
            if "+0x" in symbol["function"]:
                assert symbol["function"].endswith(f"+{start}")
            elif linked and "libc.so" not in module:
                words = re.findall(r"\w+", re.split(r"[(<\[]", symbol["function"])[0])
                assert words[-1] in linked or words[-1] == "operator"
    assert {row["path"] for row in rows} == set(unwound) and len(unwound) > 20
    print(sum(int(row["calls"]) for row in rows), "calls on", len(unwound), "paths")
