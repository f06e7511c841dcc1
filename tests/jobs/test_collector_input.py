"""Full disks, clashing names and bad input to a job's own collector cost the job nothing."""

import contextlib
import os
import socket
from pathlib import Path

import pytest
from endings import (
    OUTPUT,
    QUICK_SNAPSHOTS,
    await_hold,
    await_snapshot,
    barriers,
    files,
    planted,
    rank_column,
    the_collector,
)
from harness import OPENMPI, our_lines, run, started, wait_until
from tallies import stored


def endings(product, *arguments, ranks=2):
    return [*OPENMPI.launch(ranks), product.build("endings.c"), *arguments]


def finish(job):
    Path("go").touch()
    out, err = job.communicate(timeout=60)
    assert (job.returncode, out) == (0, "finished\n"), err
    return our_lines(err)


def collector_socket():
    """The name of the Unix socket on which this test's collector listens."""
    collector = the_collector()
    listening = os.readlink(f"/proc/{collector}/fd/3").strip("socket:[]")
    rows = map(str.split, Path("/proc/net/unix").read_text().splitlines())
    (name,) = [row[7] for row in rows if row[6] == listening]
    return "\0" + name[1:]


def connect(name):
    client = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    client.settimeout(20)
    client.connect(name)
    return client


def is_dropped(client):
    with contextlib.suppress(ConnectionResetError):
        return client.recv(100) == b""
    return True


def test_garbled_oversized_and_silent_clients_leave_the_ranks_whole(product):
    with started(endings(product, "hold"), OUTPUT) as job, contextlib.ExitStack() as clients:
        await_hold(2, job)
        name = collector_socket()
        clients.enter_context(connect(name))
        for message in (b"\x01" + b"\xff" * 50, b"\x09", b"\x01" * 200_000):
            client = clients.enter_context(connect(name))
            client.send(message)
            assert is_dropped(client)
        assert len(finish(job)) == 1
    assert barriers(product) == planted(range(2), times=2)


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to be a second user")
def test_another_user_is_turned_away_unheard(product):
    with started(endings(product, "hold"), OUTPUT) as job:
        await_hold(2, job)
        name = collector_socket()
        os.seteuid(65534)
        try:
            stranger = connect(name)
        finally:
            os.seteuid(0)
        # The job's own user would be given 30 seconds to speak.
        with stranger:
            assert is_dropped(stranger)
        finish(job)
    assert barriers(product) == planted(range(2), times=2)


@pytest.mark.parametrize("span", [(0, 8192), (64, 400)])
def test_an_overwritten_segment_is_marked_and_the_other_ranks_are_whole(product, span):
    with started(endings(product, "scribble", 1, *span, ranks=3), QUICK_SNAPSHOTS) as job:
        await_snapshot(product, 3)
        assert "overwrote" in finish(job)[0]
    counts = barriers(product)
    assert planted([1])[1] <= counts.pop(1) <= planted([1], times=2)[1]
    assert counts == planted([0, 2], times=2)
    assert rank_column("state") == ["complete", "partial", "complete"]
    assert [row["first_rank"] for row in stored("notes") if row["kind"] == "damage"] == [1]


def test_two_jobs_with_one_output_leave_two_files(product):
    with started(endings(product, "hold"), QUICK_SNAPSHOTS) as first:
        await_snapshot(product, 2)
        second = run(endings(product, "well", ranks=3), OUTPUT)
        finish(first)
    assert our_lines(second.stderr)[0].endswith("/profile.2.h5")
    assert files() == {"profile.h5", "profile.2.h5"}
    assert barriers(product) == planted(range(2), times=2)
    assert barriers(product, "profile.2.h5") == planted(range(3))


@pytest.fixture
def small_disk():
    """A file system of 1 MB, as a path through a process that has it in a namespace of its own."""
    Path("disk").mkdir()
    script = "mount -t tmpfs -o size=1m small disk && echo up && exec cat"
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script]
    with started(command, stdin=-1) as owner:
        if owner.stdout.readline() != "up\n":
            pytest.skip(f"cannot mount a small file system: {owner.stderr.read().strip()}")
        yield Path(f"/proc/{owner.pid}/root{Path.cwd()}/disk")


def fill(disk):
    with contextlib.suppress(OSError):
        (disk / "filler").write_bytes(bytes(2 << 20))


def test_a_disk_that_is_full_from_the_start_costs_one_line(product, small_disk):
    fill(small_disk)
    result = run(endings(product, "well"), {"MPITALLY_OUTPUT": small_disk / "profile.h5"})
    (line,) = our_lines(result.stderr)
    assert "No space left" in line
    assert result.stdout == "finished\n"
    assert os.listdir(small_disk) == ["filler"]


def test_a_disk_that_fills_keeps_the_journal(product, small_disk):
    profile = small_disk / "profile.h5"
    with started(endings(product, "hold"), {**QUICK_SNAPSHOTS, "MPITALLY_OUTPUT": profile}) as job:
        wait_until(lambda: barriers(product, profile) == planted(range(2)), "a snapshot")
        fill(small_disk)
        (line,) = finish(job)
    assert "No space left" in line
    assert product.cli("recover", profile, check=False).returncode == 1
    (small_disk / "filler").unlink()
    product.cli("recover", profile)
    # Each rank has its last reading that fitted, which may be from the midst of its second work.
    counts = barriers(product, profile)
    assert all(once <= counts[rank] <= 2 * once for rank, once in planted(range(2)).items())
    assert os.listdir(small_disk) == ["profile.h5"]
