"""Real jobs, each with one planted fault. tests/benchmarks/findings.py measures the accuracy."""

import contextlib
import json
import os
import shutil
import signal

import pytest
from harness import OPENMPI, SOURCE, started, wait_until

OFTEN = {"MPITALLY_INTERVAL": "0.1"}


def faulty(product, ranks, *arguments):
    return [*OPENMPI.launch(ranks), product.build("faults.c", flags=["-pthread"]), *arguments]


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
    seconds = 1 if fault == "same_core" else 2
    planted = float(product.profile(faulty(product, ranks, fault, seconds), OFTEN).stdout)
    report = product.report()
    text = product.cli("report", "profile.h5", "--all").stdout
    assert report["findings"], text
    top = report["findings"][0]
    assert (top["kind"], top["ranks"], top["path"]) == (kind, culprits, path), text
    assert planted / 3 <= top["seconds"] <= planted * 2, text
    assert top["advice"] and top["evidence"]
    assert top["message"] in " ".join(text.split())


def test_a_healthy_job_has_no_finding(product):
    product.profile(faulty(product, 4, "healthy", 2))
    assert product.report()["findings"] == []


def test_hangs_are_diagnosed_while_the_job_lives_and_after_it_is_killed(product):
    # The culprits, and how the message starts. The jobs run side by side, as each takes 10 s.
    expected = {
        "skipped_barrier": ([1], "Deadlock: rank 1 left"),
        "mismatch": ([1], "Deadlock: rank 1 called a different collective"),
        "receive_cycle": ([1, 2], "Deadlock: ranks 1-2 wait for each other"),
        "endless_loop": ([1], "Stalled: the other ranks wait for rank 1"),
    }

    def findings(fault):
        result = product.cli("report", f"{fault}.h5", "--format", "json", check=False)
        return json.loads(result.stdout)["findings"] if result.returncode == 0 else []

    def check_all():
        for fault, (ranks, start) in expected.items():
            (finding,) = wait_until(lambda fault=fault: findings(fault), f"the {fault}")
            assert (finding["kind"], finding["ranks"]) == ("hang", ranks), finding
            assert finding["message"].startswith(start)
            assert finding["path"] == "exchange"
            assert "MPI_Barrier at faults.c:" in finding["evidence"][0]
        assert findings("long_computation") == []

    with contextlib.ExitStack() as stack:
        jobs = {
            fault: stack.enter_context(
                started(faulty(product, 3, fault, 0), {"MPITALLY_OUTPUT": f"{fault}.h5"})
            )
            for fault in ["long_computation", *expected]
        }
        wait_until(lambda: findings("endless_loop"), "a stall", pause=1)
        check_all()
        assert "(from rank 2, tag 7)" in " ".join(findings("receive_cycle")[0]["evidence"])
        assert product.report("long_computation.h5")["outcome"]["status"] == "running"
        frame = product.cli("top", "endless_loop.h5", "--once").stdout
        assert "Stalled: 3 ranks" in frame and "outside MPI in exchange" in frame
        for job in jobs.values():
            os.kill(job.pid, signal.SIGTERM)
        for fault in jobs:
            wait_until(lambda fault=fault: os.path.exists(f"{fault}.h5"), "the profile")
    check_all()
    assert product.report("mismatch.h5")["outcome"]["status"] == "incomplete"


@pytest.mark.parametrize("fault", ["segfault", "abort"])
def test_a_crash_names_the_first_rank_to_fail_and_where(product, fault):
    product.profile(faulty(product, 3, fault, 0), check=False)
    wait_until(lambda: os.path.exists("profile.h5"), "the profile")
    top = product.report()["findings"][0]
    assert (top["kind"], top["ranks"], top["path"]) == ("crash", [1], "exchange")
    assert fault != "abort" or "MPI_Abort with code 3" in top["message"]


@pytest.mark.slow
def test_the_tutorial_finds_the_slab_unbalanced_until_lammps_balances_it(product):
    if not shutil.which("lmp"):
        pytest.skip("LAMMPS is not installed")

    def blamed(balance):
        lammps = ["lmp", "-in", SOURCE / "examples/lammps/in.slab", "-var", "balance", balance]
        product.cli("run", "-o", "profile.h5", "--", *OPENMPI.launch(2), *lammps)
        report = product.report()
        if any(caveat["kind"] == "contention" for caveat in report["caveats"]):
            pytest.skip("the ranks did not have a core each")
        return [(finding["kind"], finding["ranks"]) for finding in report["findings"]]

    assert blamed("no") == [("straggler", [0])]
    assert blamed("yes") == []
