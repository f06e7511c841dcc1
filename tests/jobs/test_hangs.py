"""Real jobs that hang or crash, and what the report says of them."""

import contextlib
import json
import os
import signal

import pytest
from browser import chromium
from harness import OPENMPI, started, wait_until

# The culprits, and how the message starts.
HANGS = {
    "skipped_barrier": ([1], "Deadlock: rank 1 left"),
    "mismatch": ([1], "Deadlock: rank 1 called a different collective"),
    "receive_cycle": ([1, 2], "Deadlock: ranks 1-2 wait for each other"),
    "endless_loop": ([1], "Stalled: the other ranks wait for rank 1"),
    "wildcard": ([1], "Suspected deadlock: rank 1 never entered"),
    "endless_polls": ([1], "Suspected deadlock: rank 1 never entered"),
}


def command(product, fault, mpi=OPENMPI):
    return [*mpi.launch(3), product.build("faults.c", mpi, flags=["-pthread"]), fault, 0]


def start(product, fault, mpi=OPENMPI):
    return started(command(product, fault, mpi), {"MPITALLY_OUTPUT": f"{fault}.h5"})


def report_on(product, fault):
    """Empty until the job has started."""
    result = product.cli("report", f"{fault}.h5", "--format", "json", check=False)
    return json.loads(result.stdout) if result.returncode == 0 else {}


def await_stall(product, fault):
    def stalled():
        return report_on(product, fault).get("outcome", {}).get("status") == "stalled"

    wait_until(stalled, f"the stall of {fault}", pause=1)


def kill(jobs):
    for job in jobs.values():
        os.kill(job.pid, signal.SIGTERM)
    for fault in jobs:
        wait_until(lambda fault=fault: os.path.exists(f"{fault}.h5"), f"the profile of {fault}")


def check_diagnosis(product, fault):
    ranks, opening = HANGS[fault]
    (finding,) = report_on(product, fault)["findings"]
    assert (finding["kind"], finding["ranks"], finding["path"]) == ("hang", ranks, "exchange")
    assert finding["message"].startswith(opening)
    assert "MPI_Barrier at faults.c:" in finding["evidence"][0]
    return " ".join(finding["evidence"])


def test_hangs_are_diagnosed_while_the_job_lives_and_after_it_is_killed(product):
    # The jobs run side by side, as each takes 10 s to be called stalled.
    with contextlib.ExitStack() as stack:
        jobs = {
            fault: stack.enter_context(start(product, fault))
            for fault in ["long_computation", *HANGS]
        }
        evidence = {}
        for fault in HANGS:
            await_stall(product, fault)
            evidence[fault] = check_diagnosis(product, fault)
        assert "(from rank 2, tag 7)" in evidence["receive_cycle"]
        assert "(from any rank, tag 7)" in evidence["wildcard"]
        assert "polling with MPI_Iprobe" in evidence["endless_polls"]
        computing = report_on(product, "long_computation")
        assert (computing["outcome"]["status"], computing["findings"]) == ("running", [])
        frame = product.cli("top", "endless_loop.h5", "--once").stdout
        assert "Stalled: 3 ranks" in frame and "outside MPI in exchange" in frame
        kill(jobs)
    for fault in HANGS:
        check_diagnosis(product, fault)
        assert report_on(product, fault)["outcome"]["status"] == "incomplete"
    assert report_on(product, "long_computation")["findings"] == []
    # Rank 1 alone is in MPI_Finalize.
    skipped = report_on(product, "skipped_barrier")
    assert skipped["overheads"]["finalize_seconds"] is None


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["skipped_barrier", "receive_cycle"])
def test_a_deadlock_is_named_in_a_job_that_is_killed_before_it_counts_as_stalled(
    product, mpi, fault
):
    def has_waited():
        efficiency = report_on(product, fault).get("efficiency")
        return efficiency and efficiency["seconds"] > 3.5

    with start(product, fault, mpi) as job:
        wait_until(has_waited, "the ranks to wait", pause=0.5)
        kill({fault: job})
    check_diagnosis(product, fault)
    product.cli("report", f"{fault}.h5", "--format", "html", "-o", "page.html")
    with chromium() as browser:
        browser.open("page.html")
        assert browser.one("#timeline .stall").text == "The hang begins"


@pytest.mark.parametrize("fault", ["segfault", "abort"])
def test_a_crash_names_the_first_rank_to_fail_and_nothing_else(product, mpi, fault):
    product.profile(command(product, fault, mpi), check=False)
    wait_until(lambda: os.path.exists("profile.h5"), "the profile")
    (finding,) = product.report()["findings"]
    assert (finding["kind"], finding["ranks"], finding["path"]) == ("crash", [1], "exchange")
    assert fault != "abort" or "MPI_Abort with code 3" in finding["message"]
