"""The hot paths stay cheap. Instructions and system calls are counted, since times vary."""

import platform
import re
import resource
import shutil
from collections import defaultdict
from pathlib import Path

import pytest
from harness import OPENMPI, TIME_LIMIT, started, wait_until
from tallies import TIME_ONLY, calls_of

ROUNDS = 1000
# Instructions added to a round of a step of steady.c. Each budget is just over what GCC 12 makes.
# Valgrind can be so slow that every poll says anew what it is for, so theirs are for that case.
BUDGETS = {
    "comm_rank": 175,
    "deep_path": 325,
    "two_callers": 210,
    "varying_frame": 265,
    "iprobe": 255,
    "testany": 290,
    "allreduce": 315,
    "exchange": 1160,
    "fortran_allreduce": 335,
    "region": 150,
    "file_write": 230,
    "construct": 1020,
}
WITHOUT_PATHS = {
    "comm_rank": 120,
    "deep_path": 120,
    "iprobe": 205,
    "testany": 240,
    "allreduce": 265,
    "exchange": 980,
}
AT_SCALE = {
    "many_sites": "comm_rank",
    "many_communicators": "allreduce",
    "many_files": "file_write",
    "exchange_among_many_requests": "exchange",
    "many_regions": "region",
    "deep_regions": "region",
}


def budgets_for(family):
    # MPICH's Fortran handles are those of C.
    return {
        step: most for step, most in BUDGETS.items() if family == "openmpi" or "fortran" not in step
    }


def run_steady(product, mpi, tool, variables, rounds=ROUNDS):
    for name in ("valgrind", *tool[:1]):
        if shutil.which(name) is None:
            pytest.skip(f"{name} is not installed")
    fortran = ["-lmpi_mpifh"] if mpi == OPENMPI else []
    program = product.build("steady.c", mpi, flags=["-D_GNU_SOURCE", "-fopenmp", "-ldl", *fortran])
    # A rank that yields when it finds no message makes system calls of its own.
    variables = {"OMPI_MCA_mpi_yield_when_idle": 0, **variables}
    return product.profile([*mpi.launch(1), *tool, program, rounds], variables)


def searches(counts):
    """The instructions for keys that the program's addresses have put past their first slot."""
    found = re.findall(r"(?m)^cfn=.*::search_further\(.*\ncalls=(\d+).*\n\S+ (\d+)$", counts)
    # It takes three to make the call.
    return sum(3 * int(calls) + int(inside) for calls, inside in found)


def added_instructions(product, mpi, variables):
    if platform.machine() != "x86_64":
        pytest.skip("needs x86-64, which the budgets are for")
    tool = ["valgrind", "-q", "--tool=callgrind", "--instr-atstart=no", "--separate-threads=yes"]
    # The clock decides which calls on files get a path, and the heap what libgomp's team costs.
    tool += [f"--toggle-collect={name}" for name in ("*::charge_path(*", "memalign", "free")]
    tool += ["--collect-atstart=yes", "--compress-strings=no", "--callgrind-out-file=counts"]
    run_steady(product, mpi, tool, variables)
    batches = defaultdict(list)
    for path in Path().glob("counts.*-01"):
        text = path.read_text()
        if label := re.search(r"Client Request: (\w+):(\w+)", text):
            total = int(re.search(r"(?m)^totals: (\d+)", text)[1])
            batches[label.groups()].append(total - (0 if label[2] in AT_SCALE else searches(text)))
    # Now and then, the MPI does some work of its own.
    return {
        step: (min(counts) - min(batches["bare", step])) / ROUNDS
        for (side, step), counts in batches.items()
        if side == "profiled"
    }


@pytest.mark.parametrize("family", ["openmpi", pytest.param("mpich", marks=pytest.mark.slow)])
def test_instructions_stay_within_budget_and_flat(product, family):
    added = added_instructions(product, product.require_mpi(family), TIME_ONLY)
    print(added)
    budgets = budgets_for(family)
    assert calls_of(product, "MPI_Allreduce") == {0: (12 if family == "openmpi" else 8) * ROUNDS}
    assert {step: added[step] for step in budgets if not 0 < added[step] <= budgets[step]} == {}
    assert {
        step: count
        for step, count in added.items()
        if step not in BUDGETS and count > 1.25 * added[AT_SCALE[step]]
    } == {}


@pytest.mark.slow
def test_without_call_paths_the_budgets_are_lower(product):
    variables = {**TIME_ONLY, "MPITALLY_PROBES": "-stacks"}
    added = added_instructions(product, product.require_mpi("openmpi"), variables)
    print(added)
    assert {step: added[step] for step, most in WITHOUT_PATHS.items() if added[step] > most} == {}


@pytest.mark.slow
def test_threads_that_may_meet_in_mpi_pay_only_for_locking_requests(product):
    variables = {**TIME_ONLY, "OMPI_MPI_THREAD_LEVEL": 3}
    added = added_instructions(product, product.require_mpi("openmpi"), variables)
    print(added)
    assert 1200 < added["exchange"] <= BUDGETS["exchange"] + 170  # without locks it is 1,120
    assert {step for step in ("iprobe", "allreduce") if added[step] > BUDGETS[step]} == set()


def test_a_disabled_profiler_adds_a_few_instructions(product):
    added = added_instructions(product, product.require_mpi("openmpi"), {"MPITALLY_ENABLE": 0})
    print(added)
    calls = {"comm_rank": 1, "iprobe": 1, "allreduce": 1, "exchange": 3, "region": 2}
    assert {step: added[step] for step in calls if not 0 < added[step] <= 40 * calls[step]} == {}


def test_recording_makes_no_system_call(product):
    # Open MPI polls its own descriptors every so often, and MPICH does not.
    run_steady(product, product.require_mpi("mpich"), ["strace", "-o", "trace"], TIME_ONLY)
    batches = re.findall(
        r'(?s)faccessat\(AT_FDCWD, "(\w+):(\w+)".*?\n(.*?)faccessat\(AT_FDCWD, "end of batch"',
        Path("trace").read_text(),
    )
    made = defaultdict(set)
    for side, step, lines in batches:
        made[side, step].add(lines.count("\n"))
    # libgomp wakes its team even if that has no other thread.
    wanted = dict.fromkeys([*budgets_for("mpich"), *AT_SCALE], {0})
    wanted |= {
        "file_write": {ROUNDS},
        "many_files": {ROUNDS},
        "construct": made["bare", "construct"],
    }
    del wanted["exchange_among_many_requests"]
    assert {step: counts for (side, step), counts in made.items() if side == "profiled"} == wanted


@pytest.mark.usefixtures("counters")
def test_the_task_clock_is_read_from_the_kernel_only_after_a_switch(product):
    if not Path("/proc/thread-self/io").exists():
        pytest.skip("this kernel does not count a thread's reads")
    # A tracer would switch the thread out at every read, so the kernel's own count is used.
    mpi = product.require_mpi("openmpi")
    job = run_steady(product, mpi, [], {"MPITALLY_EVENTS": "task-clock"}, 100_000)
    assert "not counting" not in job.stderr
    steps = {name: [*map(int, rest)] for name, *rest in map(str.split, job.stdout.splitlines())}
    for step in ("region", "deep_regions", "many_regions"):
        reads, switches, _ = steps[step]
        assert 0 <= reads <= 2 * switches + 1
    assert all(float(row["task-clock"]) > 0 for row in product.table("regions")[:1])
    # Memory does not follow the number of calls.
    assert {step: faults for step, (_, _, faults) in steps.items() if faults > 2} == {}


def test_the_task_clock_is_opened_only_once_mpi_has_started(product, counters):
    """A host's first perf event blocks its opener for an RCU grace period."""
    if not shutil.which("strace"):
        pytest.skip("needs strace")
    tracing = ["strace", "-o", "trace", "-e", "trace=perf_event_open,clone,clone3"]
    Path("go").touch()
    command = [*OPENMPI.launch(1), *tracing, product.build("after_finalize.c")]
    product.profile(command, {"MPITALLY_EVENTS": "task-clock"})
    trace = Path("trace").read_text()
    first_open = re.search(r"(?m)^perf_event_open.* = \d+$", trace)
    assert first_open.start() > trace.rindex("CLONE_THREAD")


def test_no_table_of_descriptors_has_to_grow_once_there_are_threads(product):
    """Each growth would block the rank or its collector for an RCU grace period."""

    def room_in(status):
        return int(re.search(r"FDSize:\s+(\d+)", status)[1])

    wanted = min(resource.getrlimit(resource.RLIMIT_NOFILE)[0], 1024)
    assert room_in(product.cli("exec", "cat", "/proc/self/status").stdout) >= wanted
    command = [*OPENMPI.launch(1), product.build("after_finalize.c")]
    with started(command, {"MPITALLY_LOG": "logs"}) as job:
        wait_until(lambda: any(Path("logs").glob("*")), "the collector's log")
        collector = next(Path("logs").glob("*")).name.split("-")[-2]
        assert room_in(Path("/proc", collector, "status").read_text()) >= wanted
        Path("go").touch()
        job.communicate(timeout=TIME_LIMIT)
