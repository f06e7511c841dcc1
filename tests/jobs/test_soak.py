"""Many short jobs, most of them killed in some way at some moment, leave nothing but profiles."""

import contextlib
import os
import random
import re
import signal
import struct
import time
from collections import Counter
from pathlib import Path

import pytest
from endings import OUTPUT, barriers, files, planted, processes
from harness import SOURCE, run, started, wait_until

KINDS = ["nothing", "a rank", "the launcher", "the collector", "everything"]


def victims(kind, launcher, dice):
    ranks = [pid for pid in processes("endings well") if pid != launcher]
    return {
        "nothing": [],
        "a rank": dice.sample(ranks, min(1, len(ranks))),
        "the launcher": [launcher],
        "the collector": processes("mpitally-collector"),
        "everything": processes(),
    }[kind]


def outcome_of_one_job(product, command, kind, delay, dice):
    with started(command, OUTPUT) as job:
        time.sleep(delay)
        for pid in victims(kind, job.pid, dice):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        job.communicate(timeout=60)
    # Our sockets have no files, and so go with their processes.
    wait_until(lambda: not processes(), "every process to end", pause=0.01)
    if kind in ("nothing", "the collector"):
        assert job.returncode == 0
    if kind == "nothing":
        assert (files(), barriers(product)) == ({"profile.h5"}, planted(range(2)))

    # Ranks that start after their launcher has died are jobs of their own, and one that starts
    # after the collector has died gets a new one, so there may be several profiles.
    outputs = {name.lstrip(".").split(".h5")[0] + ".h5" for name in files()}
    outcome = "nothing" if not files() else "file" if files() == outputs else "journal"
    if outcome == "journal":
        assert kind in ("the collector", "everything")
        for output in outputs:
            recovery = product.cli("recover", output, check=False)
            if recovery.returncode != 0:
                assert "no rank had reported" in recovery.stderr or "No such" in recovery.stderr
    for name in files():
        assert re.fullmatch(r"profile(\.\d|\.old-\d)?\.h5", name)
        assert product.report(name)["ranks"] in ((2,) if kind == "the collector" else (1, 2))
        counts = barriers(product, name)
        assert all(calls <= planted([rank])[rank] for rank, calls in counts.items())
        Path(name).unlink()
    return outcome


@pytest.mark.parametrize("jobs", [20, pytest.param(500, marks=pytest.mark.slow)])
def test_random_kills_leave_no_process_no_stray_file_and_no_unreadable_profile(product, jobs):
    mpi = product.require_mpi("mpich")  # it starts several times faster
    command = [*mpi.launch(2), product.build("endings.c", mpi), "well"]
    began = time.monotonic()
    run(command, OUTPUT)
    lifetime = time.monotonic() - began
    Path("profile.h5").unlink()

    dice = random.Random(jobs)
    outcomes = Counter(
        outcome_of_one_job(product, command, KINDS[job % 5], dice.uniform(0, lifetime), dice)
        for job in range(jobs)
    )
    print(outcomes)
    assert outcomes["file"] >= jobs // 5


@pytest.mark.parametrize(("size", "is_kept"), [(4096, False), (4000, True)])
def test_a_journal_whose_first_write_a_kill_cut_short_is_removed(product, size, is_kept):
    """The kernel ends such a write on a page. Any other length is damage."""
    whole = (SOURCE / "tests/jobs/formats/probes-2.journal").read_bytes()
    signature = whole.index(b"\n") + 1
    header = whole[: signature + 8 + struct.unpack_from("I", whole, signature)[0]]
    Path("profile.h5.journal").write_bytes((header + struct.pack("II", 6000, 0)).ljust(size, b"x"))
    assert "no rank had reported" in product.cli("recover", "profile.h5", check=False).stderr
    assert Path("profile.h5.journal").exists() == is_kept
