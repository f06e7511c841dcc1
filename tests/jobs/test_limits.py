"""At each limit of docs/limits.md nothing is lost; past it there is a refusal or an (other) row.

Every job, with its collector, and every command here has 2 GB of memory and a CPU minute."""

import os
from pathlib import Path

import pytest
from harness import OPENMPI, SANITIZER, our_lines
from scenes import FAULTS, calls, notes, parallel, regions, serial
from tallies import TIME_ONLY, calls_of, stored

# A sanitizer reserves terabytes.
CAP = ["prlimit", "--cpu=60", *([] if SANITIZER else [f"--data={2 << 30}"])]


def profile(product, command, variables=TIME_ONLY, limits=(), **options):
    """Also checks that the report and the tables can be made within the cap."""
    job = product.profile([*CAP, *limits, *command], variables, **options)
    if Path("profile.h5").exists():
        for arguments in (["report"], ["export", "--format", "csv", "--table", "regions"]):
            product.profile([*CAP, product.command, *arguments, "profile.h5"])
    return job


def test_a_name_may_have_4096_bytes_and_no_more(product):
    profile(product, serial(product, "names", 2, 4096))
    assert calls() == {"all": 1, "all/" + "0" * 4096: 1, "all/" + "0" * 4095 + "1": 1}
    report = product.cli("report", "profile.h5").stdout
    assert max(map(len, report.splitlines())) <= 100
    refused = profile(product, serial(product, "names", 2, 4097), check=False)
    assert refused.returncode == 9 and "over 4,096 bytes" in notes("regions")


def test_regions_deeper_than_1024_are_one_other_row(product):
    profile(product, parallel(product, OPENMPI, 1, "recursion", 20_000))
    levels = ["/".join(["down"] * depth) for depth in range(1, 1025)]
    assert calls() == {"after": 1, **dict.fromkeys([*levels, levels[-1] + "/(other)"], 2)}
    assert calls_of(product, "MPI_Barrier") == {0: 40_000}
    assert "1,024 deep" in notes("limit")


def test_past_its_memory_a_rank_keeps_its_totals_and_names_the_setting(product):
    variables = {**TIME_ONLY, "MPITALLY_MEMORY": "256k"}
    profile(product, parallel(product, OPENMPI, 2, "names", 200_000, 8), variables)
    counted = calls()
    assert counted.pop("all") == 2
    assert sum(counted.values()) == 400_000 > counted["all/(other)"] > 390_000
    assert calls_of(product, "MPI_Barrier") == {0: 200_000, 1: 200_000}
    assert sum(row["self_seconds"] for key, row in regions().items() if key[0] == 0) == (
        pytest.approx(regions()[0, 0, "all"]["seconds"])
    )
    assert "MPITALLY_MEMORY" in product.cli("report", "profile.h5").stdout


@pytest.mark.slow
def test_the_default_memory_holds_100_000_regions_with_a_call_each(product):
    profile(product, parallel(product, OPENMPI, 1, "names", 100_000, 30), FAULTS)
    assert len(stored("paths")) == 100_001 and notes("limit") == ""


@pytest.mark.slow
def test_the_default_memory_can_be_filled(product):
    profile(product, serial(product, "names", 3_000_000, 30))
    assert sum(row["calls"] for row in stored("regions")) == 3_000_001
    assert "MPITALLY_MEMORY" in notes("limit")


def test_after_1024_threads_new_ones_take_over_the_rows_of_ended_ones(product):
    profile(product, serial(product, "threads", 1200, 0), FAULTS)
    assert calls() == {"main": 1, "worker": 1200, "worker/task": 3000}
    assert len(stored("threads")) == 1024


@pytest.mark.usefixtures("counters")
def test_threads_past_the_limit_on_open_files_keep_their_times(product):
    profile(product, serial(product, "threads", 200, 1), FAULTS, ["--nofile=256"])
    assert calls() == {"main": 1, "worker": 200, "worker/task": 500}
    tasks = [row for row in product.table("regions") if row["region"] == "task"]
    assert all(float(row["seconds"]) > 0 for row in tasks)
    counted = [row for row in tasks if row["page-faults"] != ""]
    assert 50 < len(counted) < 200
    assert all(int(row["page-faults"]) >= 50 * int(row["calls"]) for row in counted)
    assert "ulimit -n" in notes("events")


def test_threads_past_the_memory_are_named_in_the_report(product):
    variables = {**TIME_ONLY, "MPITALLY_MEMORY": "64k"}
    profile(product, serial(product, "threads", 200, 1), variables)
    assert calls()["main"] == 1 and "MPITALLY_MEMORY" in notes("limit")


@pytest.mark.usefixtures("counters")
def test_a_list_is_cut_after_256_events_in_a_few_lines(product):
    names = ["page-faults", "x" * 20_000, *(f"unknown{number}" for number in range(5000))]
    job = profile(product, serial(product, "pages"), {"MPITALLY_EVENTS": ",".join(names)})
    events = stored("events")
    assert len(events) == 257 and "at most 256 events" in events[-1]["reason"]
    assert regions()[0, 0, "outer"]["events"][0] >= 1500
    assert len(our_lines(job.stderr)) <= 20 and len(job.stderr) < 8000


@pytest.mark.usefixtures("counters")
def test_a_file_of_user_events_has_limits_too(product):
    rows = [f"EVENT,E{number},NOT_DERIVED,page-faults\n" for number in range(1025)]
    Path("events").write_text("".join(rows))
    variables = {"MPITALLY_EVENTS": "E1023,E1024", "PAPI_USER_EVENTS_FILE": "events"}
    job = profile(product, serial(product, "pages"), variables)
    assert [row["measured"] for row in stored("events")] == [True, False]
    assert "1024" in job.stderr.replace("E1024", "").replace(",", "")

    variables = {"MPITALLY_EVENTS": "page-faults", "PAPI_USER_EVENTS_FILE": "/dev/zero"}
    job = profile(product, serial(product, "pages"), variables)
    assert "/dev/zero" in job.stderr and stored("events")[0]["measured"]


def test_a_message_may_have_terabytes(product):
    profile(product, [*OPENMPI.launch(1), product.build("huge_message.c")])
    (row,) = [row for row in product.table("mpi") if row["function"] == "MPI_Bcast"]
    assert int(row["bytes_sent"]) == 3 * 2**42
    assert [(size["least_bytes"], size["messages"]) for size in stored("message_sizes")] == [
        (2**38, 3)
    ]


@pytest.mark.parametrize("size", [0, 20_000, 100_000])
def test_a_limit_on_file_sizes_never_ends_the_job(product, size):
    job = profile(product, serial(product, "names", 1000, 500), limits=[f"--fsize={size}"])
    (line,) = our_lines(job.stderr)
    assert "File too large" in line
    assert "profile.h5" not in os.listdir()


def test_under_a_limit_on_address_space_a_rank_takes_less(product):
    profile(product, serial(product, "names", 50_000, 200), limits=[f"--as={512 << 20}"])
    assert sum(calls().values()) == 50_001
    assert "ulimit" in notes("limit")
