"""Whatever a program does, it does the same when profiled."""

import os
import re
import resource
import sys
from pathlib import Path

import pytest
from endings import await_collectors
from harness import MPICH, OPENMPI, PROGRAMS, our_lines, run
from tallies import (
    TIME_ONLY,
    assert_matches_call_counter,
    build_call_counter,
    by_function,
    calls_of,
    stored,
)


def relinked(product, mpi):
    return product.build("behaviours.c", mpi)


def bare(product, mpi):
    return product.build("behaviours.c", mpi, package=None)


def test_erroneous_calls_return_the_same_errors(product, mpi):
    expected = run([*mpi.launch(2), bare(product, mpi), "errors"]).stdout
    assert re.search("handler ran (9|10) times", expected)
    assert product.profile([*mpi.launch(2), relinked(product, mpi), "errors"]).stdout == expected
    measured = by_function(product.table("mpi"))
    assert measured[0, "MPI_Send"] == [6, 4 + 8, 0]
    assert measured[0, "MPI_Irecv"] == [2, 0, 4]


@pytest.mark.parametrize("level", ["single", "multiple"])
def test_every_way_to_complete_a_truncated_receive_fares_as_unprofiled(product, mpi, level):
    command = [*mpi.launch(2), product.build("truncated.c", mpi, None), level]
    expected = run(command, timeout=30).stdout
    assert product.cli("run", "-o", "profile.h5", "--", *command, timeout=30).stdout == expected
    # Only the receive that fits has bytes.
    rounds = len(expected.splitlines())
    assert by_function(product.table("mpi"))[0, "MPI_Irecv"][2] == 12 * rounds > 0
    # Open MPI 4 gives no sign of the truncation when these two complete a persistent receive.
    unreported = len(re.findall("Test(any|all) 1..: class 0", expected))
    assert by_function(product.table("mpi"))[0, "MPI_Start"][2] == 8 * unreported


@pytest.mark.parametrize("call", ["wait", "test"])
def test_a_failed_receive_gets_no_bytes_from_its_handles_next_use(product, call):
    mpi = product.require_mpi("mpich")
    job = product.profile([*mpi.launch(2), relinked(product, mpi), "failed-any", call], TIME_ONLY)
    assert "reused" in job.stdout, "MPICH hands out the handle that it freed last"
    assert calls_of(product, "MPI_Irecv") == {0: 1, 1: 1}
    assert [by_function(product.table("mpi"))[rank, "MPI_Irecv"][2] for rank in (0, 1)] == [0, 0]


def test_a_fatal_error_ends_the_job_in_the_same_way(product, mpi):
    expected = run([*mpi.launch(1), bare(product, mpi), "fatal"], check=False)
    job = product.profile([*mpi.launch(1), relinked(product, mpi), "fatal"], check=False)
    assert expected.returncode != 0
    # Hydra adds bits of the error code that differ from run to run.
    assert job.returncode == expected.returncode or (mpi is MPICH and job.returncode != 0)


def test_forked_children_are_not_counted(product, mpi):
    product.profile([*mpi.launch(2), relinked(product, mpi), "children"], TIME_ONLY)
    assert calls_of(product, "MPI_Comm_size") == {0: 1, 1: 1}


def housekeeping(product, name, variables=None):
    product.profile([product.build("housekeeping.c", None, flags=["-pthread"]), name], variables)
    await_collectors()
    return product.table("regions")


@pytest.mark.usefixtures("counters")
@pytest.mark.parametrize("events", ["task-clock", "page-faults,minor-faults"])
@pytest.mark.parametrize("way", ["closefrom", "dup2"])
def test_a_program_that_closes_our_descriptors_keeps_its_files(product, way, events):
    rows = housekeeping(product, way, {"MPITALLY_EVENTS": events})
    assert {row["region"]: row["calls"] for row in rows} == {"before": "1", "after": "1"}
    assert [row[events.split(",")[0]] for row in rows if row["region"] == "after"] == [""]
    assert "could not be opened or read" in str(product.report())


def test_a_program_that_gives_select_its_whole_limit_survives(product):
    if resource.getrlimit(resource.RLIMIT_NOFILE)[1] < 4096:
        pytest.skip("needs ulimit -n 4096")
    assert [row["region"] for row in housekeeping(product, "select")] == ["first"]


def test_the_program_hears_of_no_child_of_ours(product):
    assert [row["region"] for row in housekeeping(product, "children")] == ["first"]


@pytest.mark.parametrize(("value", "prints"), [("1", True), ("off", False), ("0\r", False)])
def test_papis_report_is_printed_when_asked_for_and_by_no_visible_child(product, value, prints):
    Path("reported.c").write_text("""
        #include <papi.h>
        #include <signal.h>
        #include <unistd.h>
        int main(void) {
          signal(SIGCHLD, _exit);
          return PAPI_hl_region_begin("marked") || PAPI_hl_region_end("marked");
        }
    """)
    program = product.build(Path("reported.c").resolve(), None, "mpitally-papi")
    assert ("marked" in product.profile([program], {"PAPI_REPORT": value}).stdout) == prints


def test_a_thread_is_cancelled_only_where_it_would_be_unprofiled(product):
    rows = housekeeping(product, "cancel")
    assert [(row["region"], row["calls"]) for row in rows] == [("cancelled", "1")] * 2


def test_calls_missed_after_a_longjmp_are_owned_up_to(product, mpi):
    product.profile([*mpi.launch(1), relinked(product, mpi), "jump"], TIME_ONLY)
    assert [row["state"] for row in product.table("ranks")] == ["complete"]
    assert calls_of(product, "MPI_Finalize") == {0: 1}
    assert "longjmp" in product.cli("report", "profile.h5").stdout


def test_locking_future_memory_does_not_make_the_segment_resident(product):
    probe = "import ctypes, mmap; assert not ctypes.CDLL(None).mlockall(2); "
    probe += "mmap.mmap(-1, 1 << 30, prot=0)"
    if run([sys.executable, "-c", probe], check=False).returncode != 0:
        pytest.skip("needs ulimit -l unlimited")
    mpi = product.require_mpi("openmpi")
    job = product.profile([*mpi.launch(1), relinked(product, mpi), "locked"])
    assert 0 < int(job.stdout) < 8192


def test_a_tool_that_hides_the_initialisation_is_reported(product, mpi):
    Path("tool.c").write_text(
        "#include <mpi.h>\nint MPI_Init(int* n, char*** v) { return PMPI_Init(n, v); }\n"
    )
    run([mpi.tool("mpicc"), "-shared", "-fPIC", "tool.c", "-o", "tool.so"])
    command = [*mpi.launch(2), "env", "LD_PRELOAD=./tool.so", relinked(product, mpi)]
    (line,) = our_lines(product.profile(command).stderr)
    assert "MPI_Init did not reach mpitally" in line
    assert our_lines(product.profile(command, {"MPITALLY_ENABLE": 0}).stderr) == []


def test_a_program_that_never_finalises_is_partial(product, mpi):
    command = [*mpi.launch(1), bare(product, mpi), "no-finalize"]
    job = product.cli("run", "-o", "profile.h5", "--", *command, check=False)
    assert job.returncode == run(command, check=False).returncode
    assert calls_of(product, "MPI_Barrier") == {0: 1}
    assert [row["state"] for row in product.table("ranks")] == ["partial"]


def test_a_spawned_program_leaves_its_parent_s_profile_right(product):
    mpi = product.require_mpi("openmpi")
    # Open MPI 5 joins two jobs only by a network, which the machine may not have.
    variables = {**TIME_ONLY, "OMPI_MCA_btl_tcp_if_include": "lo"}
    product.profile([*mpi.launch(1), relinked(product, mpi), "spawn"], variables)
    profiles = [by_function(product.table("mpi", path)) for path in Path().glob("profile*.h5")]
    assert [sums[0, "MPI_Send"] for sums in profiles if (0, "MPI_Send") in sums] == [[1, 12, 0]]
    assert [sums[0, "MPI_Recv"] for sums in profiles if (0, "MPI_Recv") in sums] == [[1, 0, 12]]
    assert len(profiles) == 2
    assert product.table("peers") == []


def test_a_program_with_only_a_session_is_profiled(product, mpi):
    job = product.profile([*mpi.launch(2), relinked(product, mpi), "session"], TIME_ONLY)
    if "no sessions" in job.stdout:
        pytest.skip("this MPI has no sessions")
    assert [(row["rank"], row["peer"], row["bytes"]) for row in product.table("peers")] == [
        ("0", "1", "8"),
        ("1", "0", "8"),
    ]
    assert [row["state"] for row in product.table("ranks")] == ["complete"] * 2


def test_only_so_many_communicators_are_listed(product, mpi):
    product.profile([*mpi.launch(1), relinked(product, mpi), "churn"], TIME_ONLY)
    assert len(stored("communicators")) == 2048
    assert [row["messages"] for row in product.table("peers")] == ["5000"]


def test_a_second_tool_sees_every_call(product, mpi):
    program = product.build("bytes_collectives.c", mpi, package=None)
    tool = build_call_counter(program)
    command = [*mpi.launch(3), "env", f"LD_PRELOAD={tool}", product.command, "exec", program]
    product.profile(command, TIME_ONLY)
    assert_matches_call_counter(product)


def test_a_program_that_uses_the_real_papi_is_undisturbed(product):
    prefix = os.environ.get("MPITALLY_TEST_PAPI")
    if not prefix:
        pytest.skip("set MPITALLY_TEST_PAPI to the prefix of an installed PAPI 7.2")
    mpi = product.require_mpi("openmpi")
    linking = [f"-I{prefix}/include", f"{prefix}/lib/libpapi.so", f"-Wl,-rpath,{prefix}/lib"]
    command = [*mpi.launch(1), product.build("own_papi.c", mpi, None, linking)]
    expected = run(command).stdout
    assert expected.startswith(f"{prefix}/lib/libpapi.so")
    job = product.cli("run", "-o", "profile.h5", "-e", "perf::PAGE-FAULTS", "--", *command)
    assert job.stdout == expected
    assert calls_of(product, "MPI_Barrier") == {0: 1}


def test_the_other_family_runs_unprofiled_and_says_why(product, mpi):
    other = product.require_mpi("mpich" if mpi is OPENMPI else "openmpi")
    program = product.build("bytes_messages.c", mpi, package=None)
    job = product.profile([*mpi.launch(2), "env", f"LD_PRELOAD={product.wrappers(other)}", program])
    (line,) = our_lines(job.stderr)
    assert f"use libmpitally-{mpi.name}" in line
    assert list(Path().glob("profile*")) == []


def test_linking_after_the_mpi_is_reported(product):
    mpi = product.require_mpi("openmpi")
    flags = ["-Wl,--no-as-needed", "-lmpi", *product.flags("mpitally-openmpi")]
    job = product.profile([*mpi.launch(2), product.build("behaviours.c", mpi, None, flags)])
    (line,) = our_lines(job.stderr)
    assert "linked before" in line


def test_the_cmake_target_works_wherever_it_is_listed(product, mpi):
    Path("CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.22)
        project(user C)
        find_package(MPI REQUIRED)
        find_package(mpitally REQUIRED)
        add_executable(user "{PROGRAMS / "behaviours.c"}")
        target_link_libraries(user MPI::MPI_C mpitally::{mpi.name})
    """)
    options = [f"-DCMAKE_PREFIX_PATH={product.prefix}", f"-DMPI_C_COMPILER={mpi.tool('mpicc')}"]
    run(["cmake", "-S.", "-Bbuild", "-GNinja", *options])
    run(["cmake", "--build", "build"])
    product.profile([*mpi.launch(1), "build/user"], TIME_ONLY)
    assert calls_of(product, "MPI_Barrier") == {0: 1}
