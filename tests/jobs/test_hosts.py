"""Jobs on two hosts, each with an interface that leads nowhere."""

from pathlib import Path

import pytest
from cluster import running_cluster
from endings import (
    NO_SNAPSHOTS,
    OUTPUT,
    QUICK_SNAPSHOTS,
    await_collectors,
    await_hold,
    await_snapshot,
    barriers,
    files,
    kill,
    places,
    planted,
    processes,
    rank_column,
)
from harness import OPENMPI, our_lines, run, started, wait_until
from tallies import stored

FORWARDED = ["-x", "MPITALLY_OUTPUT", "-x", "MPITALLY_INTERVAL"]


@pytest.fixture(scope="module")
def cluster():
    with running_cluster() as hosts:
        yield hosts


def endings(cluster, product, mpi, *arguments, prefix=(), forwarded=FORWARDED):
    launcher = [*cluster.launcher(mpi), *(forwarded if mpi == OPENMPI else [])]
    return cluster.on("alpha", *prefix, *launcher, product.build("endings.c", mpi), *arguments)


def on_host(cluster, host, name=""):
    return [pid for pid in processes(name) if cluster.holds(host, pid)]


def own_journals():
    return list(Path().glob("profile.h5.journal.beta-*"))


def finish(job):
    Path("go").touch()
    out, err = job.communicate(timeout=90)
    assert (job.returncode, out) == (0, "finished\n"), err
    return our_lines(err)


def assert_whole(product, times):
    assert barriers(product) == planted(range(4), times)
    assert rank_column("state") == ["complete"] * 4
    assert [row["host"] for row in product.table("ranks")] == ["alpha"] * 2 + ["beta"] * 2
    await_collectors()
    assert files() == {"profile.h5"}


def test_two_hosts_give_one_file_and_one_line(cluster, product, mpi):
    result = run(endings(cluster, product, mpi, "well"), NO_SNAPSHOTS)
    assert Path("profile.h5").exists()
    assert our_lines(result.stderr) == [f"mpitally: profile written to {Path.cwd()}/profile.h5"]
    assert_whole(product, times=1)


def test_what_each_host_has_merged_adds_up_for_the_job(cluster, product):
    program = product.build("merged_by_hosts.c", OPENMPI)
    run(cluster.on("alpha", *cluster.launcher(OPENMPI), *FORWARDED, program), QUICK_SNAPSHOTS)
    sizes = {row["least_bytes"]: row["messages"] for row in stored("message_sizes")}
    assert sizes == {8: 3 * (1 + 2 + 3 + 4), 1024: 3, 2048: 3, 4096: 3, 8192: 3}
    shared = [(row["name"], row["size"]) for row in stored("communicators") if row["size"] != 1]
    assert sorted(shared) == [("MPI_COMM_WORLD", 4), ("named by 1", 4)]


def test_run_forwards_the_settings(cluster, product, mpi):
    prefix = [product.command, "run", "-o", "profile.h5", "-e", "page-faults", "--"]
    program = product.build("endings.c", mpi)
    result = run(cluster.on("alpha", *prefix, *cluster.launcher(mpi), program, "well"))
    assert len(our_lines(result.stderr)) == 1
    assert all(int(row["page-faults"]) > 0 for row in product.table("ranks"))
    assert_whole(product, times=1)


def test_run_turns_profiling_off_on_every_host(cluster, product):
    command = endings(
        cluster, product, OPENMPI, "well", prefix=[product.command, "run", "--"], forwarded=[]
    )
    result = run(command, {"MPITALLY_ENABLE": 0})
    assert (result.stdout, our_lines(result.stderr), files()) == ("finished\n", [], set())


def test_settings_that_were_not_forwarded_cost_one_line(cluster, product):
    command = endings(cluster, product, OPENMPI, "well", forwarded=[])
    result = run(command, {**OUTPUT, "MPITALLY_EVENTS": "page-faults"})
    assert len(our_lines(result.stderr)) == 2, result.stderr
    warning, _ = our_lines(result.stderr)
    assert "different events" in warning
    assert "-x" in warning
    counted = [row["page-faults"] != "" for row in product.table("ranks")]
    assert counted == [True, True, False, False]
    assert_whole(product, times=1)


@pytest.mark.parametrize("how", ["abort", "kill"])
def test_a_death_on_the_other_host_loses_nothing(cluster, product, mpi, how):
    assert run(endings(cluster, product, mpi, how, 3), NO_SNAPSHOTS, check=False).returncode != 0
    await_collectors()
    assert files() == {"profile.h5"}
    assert barriers(product) == planted(range(4))
    assert places()[:3] == [("last", "MPI_Recv")] * 3


def test_without_a_route_the_hosts_journal_is_merged(cluster, product):
    # The root of `run` needs no rank, so the firewall can be there before any.
    gate = ["sh", "-c", 'touch ready.root; until [ -e go ]; do sleep 0.1; done; exec "$@"', "-"]
    prefix = [product.command, "run", "--", *gate]
    with started(endings(cluster, product, OPENMPI, "well", prefix=prefix), NO_SNAPSHOTS) as job:
        await_hold(1, job)
        with cluster.firewall():
            assert len(finish(job)) == 1
    assert_whole(product, times=1)


def test_a_cut_link_comes_back(cluster, product):
    with started(endings(cluster, product, OPENMPI, "hold"), QUICK_SNAPSHOTS) as job:
        await_snapshot(product, 4)
        with cluster.firewall():
            wait_until(own_journals, "beta to keep its own journal")
            before = float(product.table("ranks")[3]["seconds"])
            wait_until(lambda: float(product.table("ranks")[3]["seconds"]) > before, "beta's news")
        wait_until(lambda: not own_journals(), "beta to reach the root again")
        finish(job)
    assert_whole(product, times=2)


def test_a_lost_host_keeps_its_last_snapshot(cluster, product, mpi):
    with started(endings(cluster, product, mpi, "hold"), QUICK_SNAPSHOTS) as job:
        await_snapshot(product, 4)
        kill(on_host(cluster, "beta"))
        job.wait(60)
    await_collectors()
    assert files() == {"profile.h5"}
    assert barriers(product) == planted(range(4))
    assert rank_column("state") == ["partial"] * 4
    assert [ending == "unknown" for ending in rank_column("ending")] == [False, False, True, True]


def test_a_killed_node_collector_costs_only_its_host(cluster, product, mpi):
    with started(endings(cluster, product, mpi, "hold"), QUICK_SNAPSHOTS) as job:
        await_snapshot(product, 4)
        kill(on_host(cluster, "beta", "mpitally-collector"))
        assert "2 of 4 ranks complete" in "".join(finish(job))
    assert barriers(product) == {**planted([0, 1], times=2), **planted([2, 3])}
    assert rank_column("state") == ["complete"] * 2 + ["partial"] * 2


def test_a_killed_root_leaves_journals_to_recover(cluster, product, mpi):
    with started(endings(cluster, product, mpi, "hold"), QUICK_SNAPSHOTS) as job:
        await_snapshot(product, 4)
        kill(on_host(cluster, "alpha", "mpitally-collector"))
        (line,) = finish(job)
    assert "mpitally recover" in line
    await_collectors()
    product.cli("recover", "profile.h5")
    assert files() == {"profile.h5"}
    assert barriers(product) == {**planted([0, 1]), **planted([2, 3], times=2)}
    assert [row["name"] for row in stored("hosts")] == ["alpha", "beta"]


def test_a_stopped_root_holds_up_no_rank(cluster, product):
    prefix = [product.command, "run", "--"]
    with started(endings(cluster, product, OPENMPI, "hold", prefix=prefix), QUICK_SNAPSHOTS) as job:
        await_hold(4, job)
        (root,) = processes("mpitally-collector root")
        run(["kill", "-STOP", root])
        try:
            Path("go").touch()
            wait_until(lambda: not processes("mpiexec.openmpi --")[1:], "the launcher to return")
        finally:
            run(["kill", "-CONT", root])
        finish(job)
    assert_whole(product, times=2)


def test_a_dead_jobs_address_does_not_stop_the_next(cluster, product):
    # MPICH's jobs are known by their launcher's port, so with only one the next is taken for it.
    mpi = product.require_mpi("mpich")
    same_job = {**QUICK_SNAPSHOTS, "MPIEXEC_PORT_RANGE": "20000:20000"}
    # The address is kept until every host has been heard of.
    only_alpha = [
        "sh",
        "-c",
        '[ "$(hostname)" = alpha ] || export MPITALLY_ENABLE=0; exec "$@"',
        "-",
    ]
    launcher = cluster.on("alpha", *cluster.launcher(mpi))
    program = product.build("endings.c", mpi)
    with started([*launcher, *only_alpha, program, "hold"], same_job) as job:
        await_hold(4, job)
        wait_until(lambda: barriers(product), "a snapshot")
        kill(processes())
    assert len([name for name in files() if name.endswith(".address")]) == 2

    # Beta still dials the dead root when alpha has already started the new one's journal.
    alpha_later = ["sh", "-c", '[ "$(hostname)" = beta ] || sleep 0.5; exec "$@"', "-"]
    run([*launcher, *alpha_later, program, "well"], same_job)
    Path("profile.old-1.h5.journal").unlink()
    assert_whole(product, times=1)
