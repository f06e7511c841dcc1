"""The time account of real jobs. A busy machine adds queued time, so these check the other parts.

tests/unit/collector/kernel_split_test.cpp checks the estimates' sizes on constructed windows.
"""

import os
import shutil
from collections import defaultdict
from pathlib import Path

import pytest
from harness import OPENMPI


def profile(product, scene, ranks=1, env=None):
    program = product.build("time_spent.c", flags=["-pthread"])
    return product.profile([*OPENMPI.launch(ranks), program, scene], env)


def accounts(product):
    threads = defaultdict(dict)
    for row in product.table("time"):
        threads[int(row["rank"]), int(row["thread"])][row["activity"]] = float(row["seconds"])
    return threads


def test_the_kernels_time_counts_only_outside_mpi_and_in_its_region(product):
    env = {"OMPI_MCA_mpi_yield_when_idle": "1", "MPITALLY_INTERVAL": "0.2"}
    printed = profile(product, "phases", 2, env).stdout.splitlines()
    system = {int(line.split()[0]): float(line.split()[1]) for line in printed}
    threads = accounts(product)
    for rank in product.table("ranks"):
        whole = sum(threads[int(rank["rank"]), 0].values())
        assert whole == pytest.approx(float(rank["run_seconds"]), abs=1e-6)
    worker, waiter = threads[0, 0], threads[1, 0]
    assert worker["blocked"] == pytest.approx(0.5, abs=0.1)
    assert worker["kernel"] == pytest.approx(system[0], abs=0.05)
    assert waiter["mpi"] > 1.25
    assert waiter["kernel"] + waiter["blocked"] + waiter["queued"] < 0.03
    estimated = {row["activity"] for row in product.table("time") if row["estimated"] == "1"}
    assert estimated == {"kernel", "blocked", "queued", "compute"}

    report = product.report()
    assert sum(report["time"].values()) == pytest.approx(report["efficiency"]["seconds"], rel=0.05)
    regions = {line["path"]: line["time"] for line in report["regions"]}
    for activity, path in (("kernel", "fault"), ("blocked", "nap"), ("compute", "compute")):
        assert max(regions, key=lambda name: regions[name][activity]) == path
    asleep = [part["time"]["blocked"] for part in report["time_over_time"]]
    assert asleep[0] < 0.02 < asleep[-1]


def test_a_thread_without_calls_or_regions_has_an_account_and_does_the_work(product):
    profile(product, "thread")
    worker = max(accounts(product).values(), key=lambda account: account["compute"])
    assert worker["compute"] == pytest.approx(0.3, abs=0.08)
    assert worker["blocked"] == pytest.approx(0.3, abs=0.08)
    working = {row["thread"] for row in product.table("time") if row["working"] == "1"}
    assert len(working) == 1 and "0" not in working


@pytest.mark.parametrize("scene", ["loader", "waker"])
def test_a_thread_that_does_no_work_in_the_run_does_not_excuse_waiting_in_it(product, scene):
    env = {"MPITALLY_INTERVAL": "60", "OMPI_MCA_mpi_yield_when_idle": "0"}
    profile(product, scene, 2, env)
    waiter = product.table("ranks")[1]
    assert float(waiter["run_mpi_seconds"]) > 0.25
    assert {row["listener"] for row in product.table("threads")} == {"0"}


def test_mpi_io_is_io_but_communication_to_the_efficiency(product):
    profile(product, "mpi_io")
    calls = [row for row in product.table("mpi") if row["function"].startswith("MPI_File")]
    in_files = sum(float(row["seconds"]) for row in calls)
    report = product.report()
    # The program's one line of output wakes the launcher, to which it may lose its CPU.
    files = product.table("files")
    printing = sum(float(row["seconds"]) for row in files if row["file"] == "(standard output)")
    assert accounts(product)[0, 0]["io"] - printing == pytest.approx(in_files, rel=0.02)
    assert report["regions"][0]["time"]["io"] == pytest.approx(in_files, rel=0.02)
    assert report["efficiency"]["communication_seconds"] >= in_files
    assert "MPI-IO as communication" in " ".join(product.cli("report", "profile.h5").stdout.split())


def test_a_pause_is_no_fault_and_a_probe_that_is_off_measures_nothing(product):
    profile(product, "paused", env={"MPITALLY_PROBES": "none"})
    account = accounts(product)[0, 0]
    assert account["paused"] >= 0.6 and account["blocked"] < 0.05
    report = product.report()
    assert not {"io", "openmp", "gpu"} & (account.keys() | report["time"].keys())
    assert report["findings"] == []


def test_time_before_mpi_init_is_a_finding(product):
    profile(product, "outside")
    report = product.report()
    assert [finding["kind"] for finding in report["findings"]] == ["startup"]
    assert report["findings"][0]["saving_seconds"] >= 2.19
    assert report["overheads"]["after_finalize_seconds"] >= 0.3
    assert sum(report["time"].values()) < 0.2


def test_a_wait_for_a_cpu_before_the_run_is_told_apart(product):
    # The shell's own second in the queue is before the rank starts, and counts for nothing.
    crowded = """while kill -0 $$; do :; done >/dev/null 2>&1 &
        while read -r _ waited _ </proc/$$/schedstat && [ $waited -lt 1000000000 ]; do :; done
        exec "$0" early"""
    program = product.build("time_spent.c", flags=["-pthread"])
    one_cpu = ["taskset", "-c", min(os.sched_getaffinity(0))]
    product.profile([*OPENMPI.launch(1), *one_cpu, "sh", "-c", crowded, program])
    (rank,) = product.table("ranks")
    assert 0.3 < float(rank["startup_queued_seconds"]) <= float(rank["queued_seconds"])


def test_an_old_profile_gets_what_its_data_allows(product):
    shutil.copy(Path(__file__).parent / "formats/ring-2.h5", "profile.h5")
    report = product.report()
    assert report["time"].keys() == {"mpi", "paused", "compute"}
    assert any(caveat["kind"] == "account" for caveat in report["caveats"])
