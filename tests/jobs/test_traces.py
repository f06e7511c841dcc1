"""Single calls: the last ones, windows and whole traces, and their exports."""

import collections
import itertools
import json
import os
import shutil
import signal
from pathlib import Path

import pytest
from cluster import running_cluster
from harness import OPENMPI, run, started, wait_until
from marked_lines import line_at
from pytest import approx
from tallies import stored

TRACE = {"MPITALLY_TRACE": 1}
MESSAGES_A_STEP = 6  # that each rank sends in the pattern medley


def chain(product, *arguments, mpi=OPENMPI, ranks=2):
    return [*mpi.launch(ranks), product.build("chains.c", mpi), *arguments]


def read_archive(product):
    """Checks the export with OTF2's own readers, and gives how often each event is in it."""
    otf2 = pytest.importorskip("otf2", reason="python3-otf2 is not installed")
    printer = shutil.which("otf2-print") or pytest.skip("otf2-print is not installed")
    product.cli("export", "profile.h5", "--format", "otf2", "-o", "archive")
    assert run([printer, "--silent", "-Werror", "archive/traces.otf2"]).stderr == ""
    counts = collections.Counter()
    sends, receives = collections.defaultdict(list), collections.defaultdict(list)
    open_regions, posted = collections.defaultdict(list), {}
    with otf2.reader.open("archive/traces.otf2") as archive:
        for order, (location, event) in enumerate(archive.events):
            kind = type(event).__name__
            counts[event.region.name if kind == "Enter" else kind] += 1
            if kind == "Enter":
                open_regions[location].append(event.region)
            elif kind == "Leave":
                assert open_regions[location].pop() == event.region
            elif kind == "MpiIrecvRequest":
                posted[location, event.request_id] = order
            elif kind in ("MpiSend", "MpiIsend"):
                to = event.communicator.location(event.receiver)
                sends[location, to, event.communicator, event.msg_tag].append(event)
            elif kind in ("MpiRecv", "MpiIrecv"):
                sender = event.communicator.location(event.sender)
                place = posted.pop((location, event.request_id)) if kind == "MpiIrecv" else order
                receives[sender, location, event.communicator, event.msg_tag].append((place, event))
    assert not any(open_regions.values()) and not posted
    assert sends.keys() == receives.keys()
    for channel, sent in sends.items():
        received = [event for _, event in sorted(receives[channel], key=lambda each: each[0])]
        # The sizes tell whether each message is paired with the right receive.
        assert [each.msg_length for each in sent] == [each.msg_length for each in received]
        assert all(one.time <= other.time for one, other in zip(sent, received, strict=True))
        counts["messages"] += len(sent)
    return counts


def test_a_trace_has_every_call_region_and_message(product, mpi):
    steps = 500
    product.profile(chain(product, "medley", "slow", steps, 0, mpi=mpi, ranks=3), TRACE)
    assert [row["lost"] for row in product.table("stretches")] == ["0"] * 3
    traced, counted = collections.Counter(), collections.Counter()
    for row in product.table("trace_calls"):
        traced[row["rank"], row["function"]] += int(row["failed_polls"]) or 1
    for row in product.table("mpi"):
        counted[row["rank"], row["function"]] += int(row["calls"])
    assert traced == counted
    counts = read_archive(product)
    assert counts["messages"] == 3 * steps * MESSAGES_A_STEP
    assert counts["stage"] == counts["MPI_Bcast"] == 3 * steps
    assert counts["MpiCollectiveEnd"] == 3 * (steps + 3)

    events = json.loads(product.cli("export", "profile.h5", "--format", "perfetto").stdout)
    phases = collections.Counter((each["ph"], each["name"]) for each in events["traceEvents"])
    assert phases["s", "message"] == phases["f", "message"] == counts["messages"]
    assert phases["X", "MPI_Mrecv"] == phases["X", "stage"] == 3 * steps

    again = product.cli("export", "profile.h5", "--format", "otf2", "-o", "archive", check=False)
    assert again.returncode == 1 and "exists" in again.stderr


def test_failed_polls_share_a_row_until_a_call_a_region_or_a_pause(product):
    product.profile([*OPENMPI.launch(1), product.build("repeats.c")], TRACE)
    rows = [row for row in product.table("trace_calls") if row["function"] == "MPI_Iprobe"]
    ends = list(itertools.accumulate(int(row["failed_polls"]) for row in rows))
    # Losing the CPU is a pause too.
    assert {1000, 3000, 6000} <= set(ends) and ends[-1] == 10_000 and len(ends) < 100
    in_rows = sum(float(row["failed_poll_seconds"]) for row in rows)
    counted = [row for row in product.table("mpi") if row["function"] == "MPI_Iprobe"]
    assert in_rows == approx(sum(float(row["seconds"]) for row in counted), rel=1e-3)


def test_messages_are_matched_in_windows_that_begin_anywhere(product):
    product.profile(chain(product, "medley", "slow", 3000, 200))
    assert any(row["lost"] != "0" for row in product.table("stretches"))
    received = [row for row in product.table("trace_messages") if row["kind"] == "receive"]
    assert 0.8 * len(received) < read_archive(product)["messages"] <= len(received)


def test_a_trace_ends_at_its_limit_and_the_totals_go_on(product):
    limited = {**TRACE, "MPITALLY_TRACE_SIZE": "64 kB"}
    product.profile(chain(product, "rotating", "slow", 100_000, 0), limited)
    assert len(product.table("trace_calls")) < 100_000
    calls = [row["calls"] for row in product.table("mpi") if row["function"] == "MPI_Allreduce"]
    assert calls == ["100000"] * 2
    assert "share of MPITALLY_TRACE_SIZE" in str(product.report()["caveats"])


def test_a_full_disk_ends_the_trace_and_the_profile_is_still_written(product):
    Path("small").mkdir()
    script = 'mount -t tmpfs -o size=8m small small && "$@" && cp small/profile.h5 .'
    if run(["unshare", "--mount", "sh", "-c", script.split("&&")[0]], check=False).returncode != 0:
        pytest.skip("needs root and namespaces, for a small disk")
    job = ["unshare", "--mount", "sh", "-c", script, "sh"]
    job += chain(product, "rotating", "slow", 300_000, 0)
    product.profile(job, {**TRACE, "MPITALLY_OUTPUT": "small/profile.h5"})
    report = product.report()
    assert report["complete"]
    assert any("disk was nearly full" in caveat["text"] for caveat in report["caveats"])


def test_hosts_with_shifted_and_drifting_clocks_get_one_time(product):
    clock = product.build("wrong_clock.c", mpi=None, package=None, flags=["-shared", "-fPIC"])
    # A collector inherits no preloaded library, so on beta a script takes its place.
    collector = product.prefix / "lib/mpitally/mpitally-collector"
    real = Path(shutil.copy(collector, ".")).resolve()
    script = Path("script").resolve()
    script.write_text(f'#!/bin/sh\nLD_PRELOAD={clock} exec {real} "$@"\n')
    script.chmod(0o755)
    on_beta = f"mount --bind {script} {collector} && export LD_PRELOAD={clock}"
    skewed = ["sh", "-c", f'[ "$(hostname)" = beta ] && {on_beta}; exec "$@"', "sh"]
    variables = {**TRACE, "MPITALLY_CLOCK": "system"}
    passed_on = [word for name in (*variables, "MPITALLY_OUTPUT") for word in ("-x", name)]
    with running_cluster() as cluster:
        launcher = [*cluster.launcher(OPENMPI), *passed_on, *skewed]
        job = [product.build("chains.c"), "ring", "slow", 40, 8000]
        product.profile(cluster.on("alpha", *launcher, *job), variables)
    started_at = [row["started_at"] for row in stored("ranks")]
    assert started_at[2] - started_at[0] > 3599
    assert read_archive(product)["messages"] == 4 * 40
    path = product.report()["critical_path"]
    assert 0 < path["clock_error_seconds"] < 0.02
    assert (path["ranks"][0]["rank"], path["coverage"]) == (2, approx(1, abs=0.05))
    # Already in the profile, before any repair: rank 1 is on alpha and rank 2 on beta.
    calls = product.table("trace_calls")
    sent, received = (
        [row for row in calls if (row["rank"], row["function"]) == place]
        for place in (("1", "MPI_Send"), ("2", "MPI_Recv"))
    )
    flights = [
        float(receive["start"]) + float(receive["seconds"]) - float(send["start"])
        for send, receive in zip(sent, received, strict=True)
    ]
    assert abs(min(flights[-10:])) < 1e-3 + path["clock_error_seconds"]


@pytest.mark.parametrize(
    ("respect", "words"),
    [
        ("tag", "Rank 0 sent it tag 8 instead"),
        ("communicator", "Rank 0 sent that on other instead"),
        ("destination", "Rank 0 sent such a message to rank 2 instead"),
    ],
)
def test_a_hang_shows_the_unmatched_message_and_its_near_miss(product, respect, words):
    def hang():
        result = product.cli("report", "profile.h5", "--format", "json", check=False)
        findings = json.loads(result.stdout)["findings"] if result.returncode == 0 else []
        return [each for each in findings if each["kind"] == "hang"]

    def has_waited():
        result = product.cli("export", "profile.h5", "--table", "last_calls", check=False)
        rows = product.table("last_calls") if result.returncode == 0 else []
        return (
            len([row for row in rows if row["returned"] == "0" and float(row["seconds"]) > 2.2])
            == 3
        )

    job = chain(product, "astray", respect, 0, ranks=3)
    with started(job, {"MPITALLY_OUTPUT": "profile.h5", "MPITALLY_INTERVAL": 0.2}) as process:
        wait_until(has_waited, "the hang", pause=0.3)
        os.kill(process.pid, signal.SIGTERM)
        wait_until(Path("profile.h5").exists, "the profile")
    (finding,) = hang()
    wanted = "Rank 1 waits for a message from rank 0 with tag 7 on MPI_COMM_WORLD."
    assert f"{wanted} {words}" in finding["message"]
    assert f"chains.c:{line_at('chains.c', 'astray')}" in finding["message"]
    assert respect in finding["advice"]

    last = [row for row in product.table("last_calls") if row["rank"] == "1"][-4:]
    assert [(row["function"], row["peer"], row["tag"], row["bytes"]) for row in last] == [
        *[("MPI_Recv", "0", "7", "4")] * 3,
        ("MPI_Recv", "0", "7", ""),
    ]
    assert read_archive(product)["messages"] == 3
