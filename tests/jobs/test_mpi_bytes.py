"""Programs keep their own ledger of calls, bytes and peers, which the profile must equal."""

from collections import Counter

import pytest
from tallies import TIME_ONLY, assert_matches_ledgers, stored


def test_messages_windows_and_files(product, mpi):
    product.profile([*mpi.launch(2), product.build("bytes_messages.c", mpi)], TIME_ONLY)
    assert_matches_ledgers(product, 2)

    sites = stored("sites")
    failed = Counter()
    for row in stored("mpi"):
        failed[sites[row["site_id"]]["function"]] += row["failed_polls"]
    assert failed["MPI_Iprobe"] == 2 * 25
    assert failed["MPI_Waitall"] == 0

    sizes = Counter()
    for row in stored("message_sizes"):
        sizes[sites[row["site_id"]]["function"], row["least_bytes"]] += row["messages"]
    assert {size: count for (name, size), count in sizes.items() if name == "MPI_Issend"} == {
        16: 2,
        32: 2,
        64: 4,
    }
    assert sizes["MPI_Imrecv", 32] == 2
    assert sizes["MPI_Irecv", 0] == 2 * len(range(0, 3000, 17))


def test_collectives_and_communicators(product, mpi):
    product.profile([*mpi.launch(3), product.build("bytes_collectives.c", mpi)], TIME_ONLY)
    assert_matches_ledgers(product, 3)

    communicators = stored("communicators")
    members = [[] for _ in communicators]
    for row in stored("members"):
        members[row["communicator_id"]].append(row["rank"])
    assert [len(ranks) for ranks in members] == [row["size"] for row in communicators]
    assert sorted(
        (row["name"], ranks) for row, ranks in zip(communicators, members) if row["name"]
    ) == [
        ("MPI_COMM_SELF", [0]),
        ("MPI_COMM_SELF", [1]),
        ("MPI_COMM_SELF", [2]),
        ("MPI_COMM_WORLD", [0, 1, 2]),
        ("bridge", [0, 1, 2]),
        ("copy", [0, 1, 2]),
        ("ends", [0, 2]),
        ("merged", [0, 1, 2]),
        ("pair", [1, 2]),
        ("side", [0, 1]),
        ("side", [2]),
    ]


@pytest.mark.parametrize(("seed", "ranks", "threads", "rounds"), [(1, 3, 1, 100), (2, 1, 4, 2000)])
def test_random_traffic(product, mpi, seed, ranks, threads, rounds):
    program = product.build("random_traffic.c", mpi, flags=["-pthread"])
    product.profile([*mpi.launch(ranks), program, seed, threads, rounds], TIME_ONLY)
    measured = assert_matches_ledgers(product, ranks)
    messages = [totals for (_, name), totals in measured.items() if name != "MPI_Allgather"]
    assert sum(totals[1] for totals in messages) == sum(totals[2] for totals in messages) > 0


@pytest.mark.slow
def test_peers_that_share_a_first_slot_get_a_row_each(product):
    # Ranks 0 and 51 are the first two that do.
    mpi = product.require_mpi("openmpi")
    product.profile([*mpi.launch(52), product.build("far_peers.c", mpi)])
    assert_matches_ledgers(product, 52)
    assert len(product.table("peers")) == 4
