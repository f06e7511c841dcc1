"""What the tests of programs/endings.c share: its planted counts, and finding its processes."""

import contextlib
import os
import select
import signal
from pathlib import Path

import h5py
from harness import wait_until
from tallies import stored

OUTPUT = {"MPITALLY_OUTPUT": "profile.h5"}
# With no snapshot after the first, only a last reading can explain the counts.
NO_SNAPSHOTS = {**OUTPUT, "MPITALLY_INTERVAL": "1h"}
QUICK_SNAPSHOTS = {**OUTPUT, "MPITALLY_INTERVAL": "0.2"}


def planted(ranks, times=1):
    return {rank: times * (100 + 10 * rank) for rank in ranks}


def barriers(product, profile="profile.h5"):
    """The barriers of each rank in the region "work"; nothing while there is no profile."""
    if product.cli("export", profile, "--format", "csv", "--table", "mpi", check=False).returncode:
        return {}
    rows = product.table("mpi", profile)
    return {int(row["rank"]): int(row["calls"]) for row in rows if row["path"] == "work"}


def await_snapshot(product, ranks):
    wait_until(lambda: barriers(product) == planted(range(ranks)), "a snapshot", pause=0.2)


def await_hold(ranks, job=None):
    def holding():
        assert job is None or job.poll() is None, job.communicate()
        return len(list(Path().glob("ready.*"))) == ranks

    wait_until(holding, "the ranks to do their work")


def processes(name=""):
    """The ids of what this test has started, which is all that runs in its folder."""
    found, seen = [], set()
    # A process may start another and end between the listing and our look at it.
    while fresh := set(Path("/proc").glob("[0-9]*")) - seen:
        seen |= fresh
        for entry in sorted(fresh, key=lambda entry: int(entry.name)):
            with contextlib.suppress(OSError):
                is_here = (entry / "cwd").samefile(Path.cwd()) and int(entry.name) != os.getpid()
                if is_here and name in (entry / "cmdline").read_text().replace("\0", " "):
                    found.append(int(entry.name))
    return found


def the_collector():
    """Until it has started, a second process has its name and waits to report a failure."""
    wait_until(lambda: len(processes("mpitally-collector")) == 1, "the collector to start")
    return processes("mpitally-collector")[0]


def kill(pids):
    """As if at one instant, so that none of them sees another go. Returns once they have ended,
    and so have let go of their ports and locks."""
    assert pids
    handles = []
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            handles.append(os.pidfd_open(pid))
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for handle in handles:
            with contextlib.suppress(ProcessLookupError):
                signal.pidfd_send_signal(handle, number)
    for handle in handles:
        assert select.select([handle], [], [], 60)[0], "a killed process has not ended"
        os.close(handle)


def await_collectors():
    wait_until(lambda: not processes("mpitally-collector"), "the collectors to end")


def files():
    """All that was left, apart from the program's own files."""
    found = {str(path) for path in Path().rglob("*") if not path.is_dir()}
    return {name for name in found if name != "go" and not name.startswith("ready.")}


def rank_column(name, profile="profile.h5"):
    with h5py.File(profile, locking=False) as file:
        column = file["ranks"][name]
        if words := h5py.check_enum_dtype(column.dtype):
            return [{number: word for word, number in words.items()}[cell] for cell in column[:]]
    return [row[name] for row in stored("ranks", profile)]


def places(profile="profile.h5"):
    """For each rank, the region that it was in at its end, and the call if it was in one."""
    paths, sites = stored("paths", profile), stored("sites", profile)
    return [
        (
            paths[row["region_id"]]["path"] if row["region_id"] >= 0 else None,
            sites[row["site_id"]]["function"] if row["in_call"] else None,
        )
        for row in stored("threads", profile)
        if row["thread"] == 0
    ]


def job_value(name, profile="profile.h5"):
    with h5py.File(profile, locking=False) as file:
        return file["job"].attrs[name]
