"""Profiles with planted values, for the tests of `mpitally jobs`."""

import os
from pathlib import Path

import numpy as np
from synthetic import per_rank, write_tables

DAY = 86400
MARCH = 1772366400  # noon of 2026-03-01, in UTC


def job(path, work=(3600.0,) * 4, hosts=("n1",), program="solver", day=0.0, **more):
    """Each rank works for its time, and waits for the slowest. The hosts share them evenly.

    With `signal`, that ends every rank before MPI_Finalize.
    """
    work = np.array(work, float)
    ranks, total = len(work), work.max()
    signal, library = more.get("signal"), more.get("library", "/usr/lib/libblas.so.3")
    row = {"host_id": np.arange(ranks) * len(hosts) // ranks, "program": program}
    startup = more.get("startup", 0.0)
    row.update(started_at=0.0, startup_seconds=startup, shutdown_seconds=0.0)
    row.update(before_init_seconds=startup)
    row.update(seconds=startup + total, run_seconds=total, mpi_seconds=total - work)
    row.update(run_mpi_seconds=total - work, bytes_sent=more.get("sent", 1000))
    if signal:
        row.update(state=1, ending=3, signal=signal)
    else:
        row.update(state=2, ending=1, exit_code=0)
    tables = {
        "hosts": {"name": hosts, "cpu": more.get("cpus", ["EPYC"] * len(hosts))},
        "ranks": per_rank(ranks, [row]),
        "symbols": {"function_id": [0], "function": ["f"], "module": [library], "category": [3]},
        "environment": {"name": ["LOADEDMODULES"], "value": [more.get("modules", "gcc/12")]},
    }
    about = {"program": program, "command": f"./app {more.get('arguments', 'input')}"}
    about.update(id=more.get("id", "4711"))
    about.update(mpi_library="Open MPI v4.1.4", ranks=ranks, seconds=startup + total)
    about.update(complete=not signal, started=float(MARCH + day * DAY))
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    write_tables(path, about, tables)
    if "owner" in more:
        os.chown(path, more["owner"], more["owner"])
    return Path(path)


def busy_month(folder, slow_host=None, jobs=200):
    """Jobs of six programs on 24 hosts, with all that could be taken for a slow host.

    Hosts differ by 3% from job to job, and one in 25 has bad luck. Two programs give their first
    host more work, which is mostly n00. Four hosts have an older processor.
    """
    random = np.random.default_rng(21)
    for number in range(jobs):
        chosen = sorted({*random.choice(24, 4).tolist(), *[0] * (number % 3 > 0)})
        work = 1000 * random.normal(1, 0.03, len(chosen))
        work *= np.where(random.random(len(chosen)) < 0.04, 1.4, 1)
        work *= np.where(np.array(chosen) >= 20, 1.5, 1)
        work[0] *= 1.5 if number % 6 in (1, 2) else 1
        hosts = [f"n{host:02}" for host in chosen]
        work *= [1.3 if host == slow_host else 1 for host in hosts]
        cpus = ["Xeon" if host >= 20 else "EPYC" for host in chosen]
        path = f"{folder}/{number}.h5"
        job(
            path, work.repeat(2), hosts, f"app{number % 6}", number / 7, cpus=cpus, arguments=number
        )
