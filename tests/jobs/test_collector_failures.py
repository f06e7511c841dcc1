"""A collector that fails costs the job one line, which names the cause."""

import os
import resource
import signal
from pathlib import Path

import pytest
from altered import with_collector
from endings import (
    OUTPUT,
    QUICK_SNAPSHOTS,
    await_snapshot,
    barriers,
    planted,
    processes,
    the_collector,
)
from harness import OPENMPI, our_lines, run, started, wait_until
from plugins import compile_c
from tallies import stored


def holding(product, *prefix):
    return [*prefix, *OPENMPI.launch(2), product.build("endings.c"), "hold"]


def finish(job):
    Path("go").touch()
    out, err = job.communicate(timeout=60)
    assert (job.returncode, out) == (0, "finished\n"), err
    return our_lines(err)


@pytest.mark.parametrize("way", ["run", "exec"])
def test_a_collector_that_cannot_start_says_why(product, tmp_path_factory, way):
    # As the loader does when a library is missing.
    script = 'echo "libhdf5.so: cannot open shared object file" >&2; exit 127'
    mpitally = with_collector(product, tmp_path_factory.mktemp("broken"), script)
    program = product.build("untouched.c", package=None)
    if way == "run":
        command = [mpitally, "run", "--", *OPENMPI.launch(3), program]
    else:
        command = [*OPENMPI.launch(3), mpitally, "exec", program]
    (line,) = our_lines(run(command, OUTPUT).stderr)
    assert "no profile" in line and "libhdf5.so: cannot open" in line


@pytest.mark.parametrize(
    ("number", "cause"),
    [(signal.SIGSEGV, "SIGSEGV"), (signal.SIGXCPU, "ulimit -t"), (signal.SIGKILL, "killed")],
)
def test_a_collector_that_dies_of_a_signal_is_explained(product, number, cause):
    with started(holding(product), {**QUICK_SNAPSHOTS, "MPITALLY_LOG": "logs"}) as job:
        await_snapshot(product, 2)
        collector = the_collector()
        resource.prlimit(collector, resource.RLIMIT_CORE, (0, 0))
        os.kill(collector, number)
        (line,) = finish(job)
    assert cause in line and "mpitally recover" in line
    (log,) = Path("logs").iterdir()
    assert "is rank 1 of 2" in log.read_text()
    assert (cause in log.read_text()) == (number != signal.SIGKILL)
    assert barriers(product) == planted(range(2))


def test_the_last_rank_tells_of_the_loss_if_rank_0_has_gone(product):
    source = """
        #include <mpi.h>
        #include <stdio.h>
        #include <unistd.h>
        int main(void) {
          int rank;
          MPI_Init(NULL, NULL);
          MPI_Comm_rank(MPI_COMM_WORLD, &rank);
          MPI_Finalize();
          while (rank == 2 && access("go", F_OK) != 0) usleep(20000);
          return rank == 2 && puts("finished") < 0;
        }"""
    flags = product.flags("mpitally-openmpi")
    program = compile_c("lingering", source, *flags, compiler=OPENMPI.tool("mpicc"))
    script = '"$0" && touch "gone.$OMPI_COMM_WORLD_RANK"'
    with started([*OPENMPI.launch(3), "sh", "-c", script, program], OUTPUT) as job:
        wait_until(lambda: len(list(Path().glob("gone.*"))) == 2, "ranks 0 and 1 to end")
        collector = the_collector()
        os.kill(collector, signal.SIGKILL)
        (line,) = finish(job)
    assert "the collector was lost" in line


@pytest.mark.parametrize(
    ("number", "cause"), [(signal.SIGSEGV, "crashed with SIGSEGV"), (signal.SIGXCPU, "ulimit -t")]
)
def test_run_tells_of_a_node_collector_that_died_of_a_signal(product, number, cause):
    with started(holding(product, product.command, "run", "--"), QUICK_SNAPSHOTS) as job:
        await_snapshot(product, 2)
        (collector,) = processes("mpitally-collector node")
        resource.prlimit(collector, resource.RLIMIT_CORE, (0, 0))
        os.kill(collector, number)
        line, last = finish(job)
    assert cause in line and last.startswith("mpitally: profile, with 0 of 2 ranks complete")
    assert barriers(product) == planted(range(2))


# Short names leave no gap in the heap.
@pytest.mark.parametrize("letters", ["20", "3900"])
def test_run_tells_of_a_node_collector_that_ran_out_of_memory(product, letters):
    program = product.build("many_names_later.c")
    command = [product.command, "run", "--", *OPENMPI.launch(1), program, letters]
    with started(command, QUICK_SNAPSHOTS) as job:
        wait_until(lambda: Path("ready").exists() and barriers(product), "a snapshot")
        (collector,) = processes("mpitally-collector node")
        resource.prlimit(collector, resource.RLIMIT_DATA, (1, 1))
        Path("more").touch()
        wait_until(lambda: not processes("mpitally-collector node"), "the collector to fail")
        cause, last = finish(job)
    assert "failed: out of memory" in cause and last.endswith("profile.h5")
    assert [row["text"] for row in stored("notes") if row["kind"] == "collector"] == [
        cause.removeprefix("mpitally: ")
    ]


def test_logs_are_kept_for_each_collector_or_a_line_says_why_not(product):
    Path("go").touch()
    command = holding(product, product.command, "run", "--")
    assert len(our_lines(run(command, {**OUTPUT, "MPITALLY_LOG": "new/logs"}).stderr)) == 1
    wait_until(lambda: not processes("mpitally-collector"), "the collectors to end")
    logs = {path.name.split("-")[1]: path.read_text() for path in Path("new/logs").iterdir()}
    assert "rank 1 has ended" in logs["node"] and "profile written to" in logs["root"]

    Path("a-file").touch()
    cause, _ = our_lines(run(command, {**OUTPUT, "MPITALLY_LOG": "a-file/logs"}).stderr)
    assert "No log is kept" in cause and "Not a directory" in cause
