"""Real jobs, each with one planted fault. tests/benchmarks/findings.py measures the accuracy."""

import os
import shutil

import pytest
from cluster import running_cluster
from harness import OPENMPI, SOURCE, run, started, wait_until

OFTEN = {"MPITALLY_INTERVAL": "0.1"}


def faulty(product, ranks, *arguments):
    return [*OPENMPI.launch(ranks), product.build("faults.c", flags=["-pthread"]), *arguments]


def was_crowded(report, share):
    """Whether a rank waited for a CPU for that share of the run. The report then blames no one."""
    queued = max(rank["queued_seconds"] or 0 for rank in report["slowest_ranks"])
    return queued > share * report["efficiency"]["seconds"]


@pytest.mark.parametrize(
    ("fault", "ranks", "kind", "culprits", "path"),
    [
        ("straggler", 4, "straggler", [3], "step/solve"),
        ("imbalance", 4, "imbalance", [2, 3], "step/solve"),
        ("serial", 3, "serial", [0], "setup"),
        ("late_arrival", 2, "late_arrival", [0, 1], "step"),
        ("same_core", 2, "placement", [0, 1], ""),
        ("threads", 1, "placement", [0], ""),
        ("small_messages", 1, "small_messages", [0], "exchange"),
        ("polling", 1, "polling", [0], "exchange"),
        ("slow_io", 1, "slow_io", [0], "checkpoint"),
        ("memory_growth", 2, "memory_growth", [1], ""),
    ],
)
def test_the_top_finding_names_the_planted_fault(product, fault, ranks, kind, culprits, path):
    for seconds in (1, 3):
        planted = float(product.profile(faulty(product, ranks, fault, seconds), OFTEN).stdout)
        report = product.report()
        found = [(each["kind"], each["ranks"], each["path"]) for each in report["findings"]]
        if found[:1] == [(kind, culprits, path)] or not was_crowded(report, 0.1):
            break
    text = product.cli("report", "profile.h5").stdout
    withheld = not found or found[0] == (kind, [], path) or found[0][0] == "placement" != kind
    if withheld and kind != "placement" and was_crowded(report, 0.1):
        pytest.skip("other processes kept the ranks from their CPUs, twice")
    assert found[:1] == [(kind, culprits, path)], text
    top = report["findings"][0]
    assert planted / 3 <= top["seconds"] <= planted * 3, text
    assert top["evidence"]
    for sentence in (top["message"], *top["evidence"], top["advice"]):
        assert sentence in " ".join(text.split())


def test_a_healthy_job_has_no_finding(product):
    product.profile(faulty(product, 4, "healthy", 1))
    assert product.report()["findings"] == []


@pytest.mark.slow
@pytest.mark.parametrize(("ranks", "manner"), [(4, []), (2, ["spin"])], ids=["sleep", "spin"])
def test_twenty_healthy_jobs_have_no_finding(product, ranks, manner):
    if manner and len(os.sched_getaffinity(0)) < ranks:
        pytest.skip("ranks that share a core are not healthy")
    for _ in range(20):
        product.profile(faulty(product, ranks, "healthy", 1, *manner))
        assert product.report()["findings"] == []


@pytest.mark.slow
def test_a_slow_host_is_named_by_top_on_that_host_and_in_the_report(product):
    program = product.build("faults.c", flags=["-pthread"])
    with running_cluster() as cluster:
        job = cluster.on("alpha", *cluster.launcher(OPENMPI), program, "imbalance", 5)
        top = cluster.on("beta", product.command, "top", "profile.h5", "--once")
        with started(job, {"MPITALLY_OUTPUT": "profile.h5", **OFTEN}) as running:

            def names_the_host():
                frame = run(top, check=False).stdout
                return "Running: 4 ranks on 2 hosts" in frame and "All ranks on beta" in frame

            wait_until(names_the_host, "top to name the host", pause=0.5)
            assert running.wait(60) == 0
    report = product.report()
    finding = report["findings"][0]
    assert (finding["kind"], finding["ranks"], finding["path"]) == (
        "straggler",
        [2, 3],
        "step/solve",
    )
    assert (
        report["efficiency"]["between_hosts"] < 0.7 and report["efficiency"]["within_hosts"] > 0.9
    )


@pytest.mark.slow
def test_the_tutorial_finds_the_slab_unbalanced_until_lammps_balances_it(product):
    if not shutil.which("lmp"):
        pytest.skip("LAMMPS is not installed")

    def report(balance):
        lammps = ["lmp", "-in", SOURCE / "examples/lammps/in.slab", "-var", "balance", balance]
        product.cli("run", "-o", "profile.h5", "--", *OPENMPI.launch(2), *lammps)
        return product.report()

    slab = report("no")
    top = slab["findings"][0]
    assert top["kind"] in ("straggler", "imbalance") and top["ranks"] == [0]
    assert slab["efficiency"]["load_balance"] < 0.6
    balanced = report("yes")
    assert balanced["findings"] == []
    assert balanced["efficiency"]["load_balance"] > 0.8 or was_crowded(balanced, 0.05)
