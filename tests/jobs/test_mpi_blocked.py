"""What a blocked call waits for is published before the call is made."""

import signal

from harness import started, wait_until
from tallies import stored


def test_each_kind_of_blocked_call_says_what_it_waits_for(product, mpi):
    job = [*mpi.launch(5), product.build("blocked.c", mpi)]

    def all_have_blocked():
        table = product.cli(
            "export", "profile.h5", "--format", "csv", "--table", "mpi", check=False
        )
        names = ("MPI_Ssend", "MPI_Probe", "MPI_Waitall", "MPI_Wait,")
        return all(name in table.stdout for name in names) and table.stdout.count("Barrier") == 6

    command = [product.command, "run", "-o", "profile.h5", "--", *job]
    with started(command, {"MPITALLY_INTERVAL": 0.2}) as process:
        wait_until(all_have_blocked, "the ranks to block")
        process.send_signal(signal.SIGTERM)
        process.communicate(timeout=30)

    sites, communicators = stored("sites"), stored("communicators")
    assert [
        (
            sites[row["site_id"]]["function"],
            communicators[row["communicator_id"]]["name"],
            row["sequence"],
        )
        for row in stored("threads")
        if row["in_call"] and row["sequence"] > 0
    ] == [("MPI_Barrier", "reversed", 2), ("MPI_Wait", "reversed", 2)]
    receive, send, anything = 0, 1, -1
    assert [(row["rank"], row["kind"], row["peer"], row["tag"]) for row in stored("waits")] == [
        (0, send, 3, 7),
        (1, receive, anything, anything),
        (2, receive, 4, 8),
        (2, send, 0, 9),
    ]
    assert [(row["rank"], row["sequence"]) for row in stored("collectives")] == [
        (rank, 1) for rank in range(5)
    ]


def test_a_polling_loop_says_what_it_polls_for_and_counts_every_poll(product):
    mpi = product.require_mpi("openmpi")
    job = [*mpi.launch(1), product.build("polling.c", mpi)]
    product.cli("run", "-o", "profile.h5", "--", *job, check=False)
    assert [(row["peer"], row["tag"]) for row in stored("waits")] in ([(0, 5)], [(0, 6)])
    assert [row["failed_polls"] for row in stored("ranks")] == [2000]
