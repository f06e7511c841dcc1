"""The critical path of planted jobs. tests/unit/replay has the sizes of savings."""

import json
import re

import pytest
from browser import chromium
from harness import OPENMPI, SOURCE
from marked_lines import line_at
from pytest import approx

# True findings on a busy machine, where loading the program may take longer than its run.
ON_SHARED_CPUS = ("placement", "startup")


def run_chain(product, pattern, steps, *more, ranks=4, state="slow", variables=None):
    job = [*OPENMPI.launch(ranks), product.build("chains.c"), pattern, state, steps, *more]
    product.profile(job, variables)
    return product.report()


def causes(report):
    return [each for each in report["findings"] if each["kind"] not in ON_SHARED_CPUS]


def work_by_rank(product, region):
    """What was planted, as it turned out: on a busy machine a sleep lasts longer."""
    rows = [row for row in product.table("regions") if row["path"] == region]
    return {int(row["rank"]): float(row["seconds"]) for row in rows}


@pytest.mark.parametrize(("pattern", "slow", "busiest"), [("ring", 2, 1), ("off_path", 1, 3)])
def test_the_slow_stage_is_blamed_and_not_the_busiest_rank(product, pattern, slow, busiest):
    report = run_chain(product, pattern, 12, 20_000)
    assert report["slowest_ranks"][0]["rank"] == busiest
    (finding,) = causes(report)
    assert (finding["kind"], finding["ranks"], finding["path"]) == ("late_sender", [slow], "stage")
    assert finding["site"].endswith(f"chains.c:{line_at('chains.c', 'take')}")
    assert pattern in finding["stack"].split(";")

    path = report["critical_path"]
    stages = work_by_rank(product, "stage")
    planted = {rank: approx(work / sum(stages.values()), abs=0.05) for rank, work in stages.items()}
    assert {
        each["rank"]: each["share"] for each in path["ranks"] if each["share"] > 0.05
    } == planted
    assert path["coverage"] > 0.95
    assert path["regions"][0]["path"] == "stage"
    assert (path["delays"][0]["rank"], path["delays"][0]["path"]) == (slow, "stage")
    efficiency = report["efficiency"]
    assert efficiency["serialisation"] * efficiency["transfer"] == approx(
        efficiency["communication"]
    )
    assert efficiency["serialisation"] < 0.85 < efficiency["transfer"]


@pytest.mark.parametrize(
    ("pattern", "steps", "kind", "ranks"),
    [
        ("pipeline", 20, "straggler", [2]),
        ("rotating", 16, "late_arrival", [0, 1, 2, 3]),
        ("wave", 32, "late_sender", [0, 1, 2, 3]),
    ],
)
def test_a_finding_on_waiting_has_a_replayed_saving(product, pattern, steps, kind, ranks):
    found = causes(run_chain(product, pattern, steps, 20_000))
    assert [(finding["kind"], finding["ranks"]) for finding in found] == [(kind, ranks)]
    assert found[0]["replay"]["least_seconds"] == approx(found[0]["saving_seconds"])


@pytest.mark.parametrize(
    ("pattern", "ranks", "slow", "share"),
    [("probing_ring", 4, 2, 5 / 8), ("gather", 4, 0, 3 / 4), ("unseen", 2, 0, 3 / 4)],
)
def test_the_path_leads_to_the_rank_that_was_waited_for(product, pattern, ranks, slow, share):
    path = run_chain(product, pattern, 6, 50_000, ranks=ranks)["critical_path"]
    assert (path["ranks"][0]["rank"], path["ranks"][0]["share"]) == (slow, approx(share, abs=0.08))


def test_a_job_that_serves_whoever_comes_first_is_not_replayed(product):
    report = run_chain(product, "farm", 20, 10_000)
    assert "whichever is first" in report["critical_path"]["replay_refusal"]
    assert report["critical_path"]["ranks"][0]["rank"] == 0
    assert [finding["replay"] for finding in report["findings"] if finding["replay"]] == []


def test_without_one_ranks_calls_no_path_is_given(product):
    program = [product.build("chains.c"), "ring", "slow", 10]
    unprofiled = ["-n", 1, "env", "MPITALLY_ENABLE=0", *program]
    product.profile([*OPENMPI.launch(3), *program, ":", *unprofiled], {"MPITALLY_WAIT": "0.2"})
    report = product.report()
    assert (report["critical_path"], report["efficiency"]["transfer"]) == (None, None)


def test_a_long_job_keeps_a_bounded_number_of_windows_spread_over_its_run(product):
    run_chain(product, "rotating", 600_000, 0, ranks=2)
    for rank in product.table("ranks"):
        own = [row for row in product.table("stretches") if row["rank"] == rank["rank"]]
        assert 3 <= len(own) <= 10
        assert all(int(row["calls"]) <= 4096 for row in own)
        assert all(int(row["lost"]) > 0 for row in own[1:])
        assert float(own[0]["start"]) < float(own[-1]["end"]) - float(rank["run_seconds"]) / 2
    assert len(product.table("trace_calls")) < 60_000


def test_from_and_to_look_at_one_phase(product):
    whole = run_chain(
        product, "phases", 40, 15_000, ranks=2, variables={"MPITALLY_INTERVAL": "100ms"}
    )
    start = whole["overheads"]["startup_seconds"]
    middle = start + whole["efficiency"]["seconds"] / 2
    assert whole["efficiency"]["load_balance"] > 0.9
    for slow, options in enumerate(
        [("--to", f"{middle - 0.1:f}"), ("--from", f"{middle + 0.1:f}s")]
    ):
        part = json.loads(product.cli("report", "profile.h5", "--format", "json", *options).stdout)
        assert part["efficiency"]["seconds"] < whole["efficiency"]["seconds"] / 2
        assert part["efficiency"]["load_balance"] == approx(2 / 3, abs=0.07)
        assert part["critical_path"]["ranks"][0]["rank"] == slow
        assert ("straggler", [slow]) in [(each["kind"], each["ranks"]) for each in part["findings"]]
        assert part["mpi_calls"] == []
        assert "This is the part from" in product.cli("report", "profile.h5", *options).stdout
    for options, code, words in [
        (("--from", "1h"), 1, "no rank was running then"),
        (("--from", "soon"), 2, "must be a time"),
        (("--from", "2", "--to", "1"), 2, "later than"),
    ]:
        refusal = product.cli("report", "profile.h5", *options, check=False)
        assert refusal.returncode == code and words in refusal.stderr


def test_the_page_draws_a_window_with_its_messages(product):
    report = run_chain(product, "ring", 5)
    product.cli("report", "profile.h5", "--format", "html", "-o", "page.html")
    with chromium() as browser:
        browser.open("page.html")
        text = browser.one("#critical-path").text
        first = report["critical_path"]["ranks"][0]
        assert f"rank {first['rank']} {first['share']:.0%}" in text
        assert len(browser.all("#critical-path .message")) == 5 * 4
        browser.one("#critical-path svg").send_keys("\ue015", "\ue014" * 8)
        assert re.search(r"Rank 1 at .*: (working|in MPI_)", browser.one("#critical-path").text)


@pytest.mark.slow
def test_lammps_with_all_atoms_on_one_rank_is_replayed(product):
    job = [
        product.command,
        "exec",
        "lmp",
        "-in",
        SOURCE / "examples/lammps/in.slab",
        "-log",
        "none",
    ]
    product.profile([*OPENMPI.launch(2), *job, "-var", "balance", "no"])
    report = product.report()
    finding = causes(report)[0]
    assert (finding["kind"], finding["ranks"]) == ("straggler", [0])
    assert finding["replay"] is not None
    assert report["critical_path"]["functions"][0]["function"] == "PairLJCut::compute"
