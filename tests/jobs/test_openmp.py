"""Planted teams give the planned efficiencies and findings, on GCC's runtime and on LLVM's."""

import os

import pytest
from harness import SANITIZER
from openmp_builds import line_of, profile
from pytest import approx

# Threads; the factors for serial parts, balance and scheduling; the finding, its line and saving.
PLANS = {
    "even": (2, (1, 1, 1), None, None, None),
    "uneven": (2, (1, 2 / 3, 1), "openmp_imbalance", "uneven", 0.2),
    "barriers": (2, (1, 4 / 7, 1), "openmp_imbalance", "barriers", 0.3),
    "serial": (2, (2 / 3, 1, 1), "idle_threads", None, 0.2),
    "alone": (2, (2 / 3, 1, 1), "idle_threads", None, 0.2),
    "single": (2, (1, 2 / 3, 1), "openmp_imbalance", "single", 0.2),
    "refused": (2, (1, 1, 1), None, None, None),
    "tasks": (2, (1, 1, 1), None, None, None),
    "nested": (4, (1, 2 / 3, 1), "openmp_imbalance", "nested", 0.2),
    "critical": (2, (1, 1, 0.5), "lock_contention", "critical", 0.3),
    "lock": (2, (1, 1, 0.5), "lock_contention", "lock", 0.3),
}
CASES = [
    *(("planted.c", compiler, plan) for compiler in ("gcc", "clang") for plan in PLANS),
    *(("planted.f90", "gcc", plan) for plan in ("uneven", "serial", "tasks", "nested", "lock")),
]
QUICK = {
    *(("gcc", plan) for plan in ("uneven", "tasks", "lock", "serial", "alone", "single")),
    *(("clang", plan) for plan in ("barriers", "tasks", "nested", "critical", "refused")),
}


def marked(source, compiler, plan):
    quick = (compiler, plan) in QUICK and (source.endswith(".c") or plan == "uneven")
    return pytest.param(source, compiler, plan, marks=() if quick else pytest.mark.slow)


@pytest.mark.parametrize(("source", "compiler", "plan"), [marked(*case) for case in CASES])
def test_a_planted_team_is_reported_as_planned(product, openmp_build, source, compiler, plan):
    threads, factors, kind, mark, saving = PLANS[plan]
    profile(product, openmp_build(source, compiler), plan)

    report = product.report()
    efficiency = report["efficiency"]
    measured = [efficiency[f"openmp_{name}"] for name in ("serial", "load_balance", "scheduling")]
    assert measured == approx(factors, abs=0.05)
    assert efficiency["openmp"] == approx(measured[0] * measured[1] * measured[2])
    assert efficiency["hybrid"] == approx(factors[0] * factors[1] * factors[2], abs=0.05)
    assert efficiency["parallel"] == approx(1, abs=0.01)
    assert not efficiency["hybrid_estimated"]
    assert report["slowest_ranks"][0]["threads"] == threads
    if SANITIZER:
        # It takes so long to start a thread that the job computes, and its sleep is then a fault.
        report["findings"] = [each for each in report["findings"] if each["kind"] != "sleeping"]
    assert [finding["kind"] for finding in report["findings"]] == ([kind] if kind else [])
    if kind:
        assert report["findings"][0]["saving_seconds"] == approx(saving, rel=0.2)
    if mark:
        assert line_of(source, mark) in report["findings"][0]["message"]
    if kind == "openmp_imbalance":
        assert ("have no work" in report["findings"][0]["message"]) == (plan == "single")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_free_locks_are_all_counted_but_seldom_timed(product, openmp_build, compiler):
    profile(product, openmp_build("planted.c", compiler), "free locks")

    rows = product.table("openmp_waits")
    assert [int(row["calls"]) for row in rows] == [1_000_000] * 4
    sections = [row for row in rows if row["function"] == "omp critical"]
    assert all(int(row["untimed_calls"]) > 500_000 for row in sections)
    report = product.report()
    assert report["efficiency"]["hybrid_estimated"]
    assert "lock_contention" not in [finding["kind"] for finding in report["findings"]]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_each_thread_has_its_work_and_waiting_in_a_construct(product, openmp_build, compiler):
    profile(product, openmp_build("planted.c", compiler, relinked=True), "uneven")

    rows = product.table("openmp")
    assert list(rows[0])[:7] == "rank thread path site calls seconds wait_seconds".split()
    assert [(row["thread"], row["calls"]) for row in rows] == [("0", "2"), ("1", "2")]
    assert all(row["site"].endswith(line_of("planted.c", "uneven")) for row in rows)
    assert float(rows[0]["seconds"]) == approx(float(rows[1]["seconds"]))
    work = [float(row["seconds"]) - float(row["wait_seconds"]) for row in rows]
    assert work == approx([0.2, 0.6], abs=0.04)
    waited = {
        row["thread"]: float(row["seconds"])
        for row in product.table("time")
        if row["activity"] == "openmp"
    }
    assert waited["0"] == approx(float(rows[0]["wait_seconds"]), abs=1e-3)
    assert "with 2 threads a rank" in product.cli("report", "profile.h5").stdout


def test_waiting_for_a_thread_in_mpi_is_no_imbalance(product, openmp_build):
    profile(product, openmp_build("planted.c"), "funnelled", ranks=2)

    # Rank 0 is in MPI between constructs, where a worker without a CPU is no loss.
    has_cpus = len(os.sched_getaffinity(0)) > 2
    report = product.report()
    assert report["efficiency"]["openmp"] == approx(1, abs=0.05)
    assert report["efficiency"]["hybrid"] == approx(1 / 2 if has_cpus else 4 / 7, abs=0.05)
    assert "openmp_imbalance" not in [finding["kind"] for finding in report["findings"]]
    idle = [float(row["mpi_wait_seconds"]) for row in product.table("thread_summary")]
    assert idle == approx([0.3 if has_cpus else 0, 0.3], abs=0.05)
