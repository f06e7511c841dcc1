"""Healthy jobs that look stuck: listener threads, slow files, and ranks that are suspended."""

import contextlib
import json
import os
import signal
import time
from pathlib import Path

import h5py
import pytest
from harness import OPENMPI, remove_control_group, started, wait_until


@contextlib.contextmanager
def running(product, *scenes):
    program = product.build("patience.c", flags=["-pthread"])
    with contextlib.ExitStack() as stack:
        jobs = {}
        for scene in scenes:
            env = {"MPITALLY_OUTPUT": f"{scene}.h5"}
            jobs[scene] = stack.enter_context(started([*OPENMPI.launch(2), program, scene], env))
            await_report(product, scene, lambda report: report["outcome"]["mpi_calls"] >= 4)
        yield jobs


def await_report(product, scene, condition):
    def fitting():
        result = product.cli("report", f"{scene}.h5", "--format", "json", check=False)
        report = json.loads(result.stdout) if result.returncode == 0 else None
        return report if report and report["efficiency"] and condition(report) else None

    return wait_until(fitting, f"a report on {scene}", pause=0.5)


def has_status(status):
    return lambda report: report["outcome"]["status"] == status


def finish(product, jobs, scene):
    Path(f"{scene}.go").touch()
    assert jobs[scene].wait(60) == 0
    return product.report(f"{scene}.h5")


def found(report):
    """Ranks that share this machine's cores with other tests may truly be crowded."""
    findings = [each for each in report["findings"] if each["kind"] != "placement"]
    return [(each["kind"], each["ranks"]) for each in findings]


def test_listeners_a_slow_file_and_a_last_callback_are_told_from_a_deadlock(product):
    with running(product, "listeners", "checkpoint", "clean_up", "joined_listeners") as jobs:
        stuck = await_report(product, "joined_listeners", has_status("stalled"))
        assert stuck["verdict"].startswith("Deadlock: ranks 0-1 wait for each other")
        assert stuck["efficiency"]["parallel"] < 0.2

        listening = await_report(product, "listeners", lambda it: it["efficiency"]["seconds"] > 11)
        assert (listening["outcome"]["status"], found(listening)) == ("running", [])
        writing = await_report(product, "checkpoint", has_status("stalled"))
        assert writing["verdict"].startswith("Stalled: rank 0 is in MPI file I/O")
        cleaning = await_report(product, "clean_up", has_status("stalled"))
        assert cleaning["verdict"].startswith("Stalled: the other ranks wait for rank 0")
        assert "clean_up" in cleaning["findings"][0]["stack"].split(";")
        text = " ".join(product.cli("report", "clean_up.h5").stdout.split())
        assert "> clean_up (patience.c:" in text and "wrap_MPI" not in text
        for scene in ("listeners", "checkpoint", "clean_up"):
            assert "eadlock" not in product.cli("top", f"{scene}.h5", "--once").stdout

        listened = finish(product, jobs, "listeners")
        assert listened["efficiency"]["parallel"] > 0.9 and found(listened) == []
        assert listened["mpi_calls"][0]["function"] == "MPI_Recv"
        assert found(finish(product, jobs, "checkpoint")) == [("slow_io", [0])]
        assert finish(product, jobs, "clean_up")["complete"]


@pytest.mark.slow
def test_a_thread_that_never_called_mpi_may_end_a_wait_only_if_mpi_lets_it(product):
    with running(product, "main_listeners", "funneled") as jobs:
        stuck = await_report(product, "funneled", has_status("stalled"))
        assert stuck["verdict"].startswith("Deadlock: ranks 0-1 wait for each other")
        waiting = await_report(product, "main_listeners", has_status("stalled"))
        assert waiting["verdict"].startswith("Stalled: ranks 0-1 wait in MPI, but other threads")
        assert jobs["main_listeners"].poll() is None
    for scene, verdict in (("funneled", "Deadlock: "), ("main_listeners", "Stalled: ")):
        assert await_report(product, scene, has_status("incomplete"))["verdict"].startswith(verdict)


def pids_of(job, name):
    """The processes of that name which have a job's ranks, or are them."""
    output = f"MPITALLY_OUTPUT={job}.h5".encode()
    ranks, collectors = [], []
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            program = os.readlink(folder / "exe")
            if program.endswith("/patience") and os.readlink(folder / "cwd") == os.getcwd():
                ranks += [folder] * (output in (folder / "environ").read_bytes().split(b"\0"))
            elif program.endswith("/mpitally-collector"):
                collectors.append(folder)
    if name == "ranks":
        return sorted(int(folder.name) for folder in ranks)
    segment = next(
        line.split()[4]
        for line in (ranks[0] / "maps").read_text().splitlines()
        if "memfd:mpitally" in line
    )

    def has_segment(folder):
        with contextlib.suppress(OSError):
            lines = (folder / "maps").read_text().splitlines()
            return any("memfd:mpitally" in line and line.split()[4] == segment for line in lines)

    return [int(folder.name) for folder in collectors if has_segment(folder)]


@contextlib.contextmanager
def stopped(pids):
    try:
        for pid in pids:
            os.kill(pid, signal.SIGSTOP)
        yield
    finally:
        for pid in pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGCONT)


@contextlib.contextmanager
def frozen(pids):
    roots = [Path("/sys/fs/cgroup"), Path("/sys/fs/cgroup/unified")]
    roots = [root for root in roots if os.access(root / "cgroup.procs", os.W_OK)]
    if not roots:
        pytest.skip("no control group may be made here")
    lines = Path("/proc/self/cgroup").read_text().splitlines()
    own = roots[0] / next(line[4:] for line in lines if line.startswith("0::"))
    group = own / f"mpitally-test-{os.getpid()}"
    group.mkdir()
    try:
        for pid in pids:
            (group / "cgroup.procs").write_text(str(pid))
        (group / "cgroup.freeze").write_text("1")
        yield
    finally:
        (group / "cgroup.freeze").write_text("0")
        for pid in (group / "cgroup.procs").read_text().split():
            (own / "cgroup.procs").write_text(pid)
        remove_control_group(group)


def check_aftermath(product, scene, report, seconds, ranks=2):
    assert found(report) == [("suspended", [])]
    assert len(report["outcome"]["suspended_ranks"]) == ranks
    assert report["outcome"]["suspended_seconds"] == pytest.approx(seconds, abs=1)
    elapsed = report["job"]["seconds"] - seconds + 1
    assert report["efficiency"]["seconds"] < elapsed
    if ranks == 2:
        assert report["regions"][0]["seconds"]["max"] < elapsed
        assert max(call["seconds"]["max"] for call in report["mpi_calls"]) < seconds / 2
    with h5py.File(f"{scene}.h5") as file:
        parts = ("startup", "run", "shutdown", "suspended")
        total = sum(file[f"ranks/{part}_seconds"][:] for part in parts)
        assert total == pytest.approx(file["ranks/seconds"][:])


@pytest.mark.parametrize(
    ("suspend", "ranks"),
    [(stopped, 2), (stopped, 1), pytest.param(frozen, 2, marks=pytest.mark.slow)],
)
def test_suspended_ranks_are_called_so_and_not_blamed(product, suspend, ranks):
    with running(product, "steps") as jobs:
        with suspend(pids_of("steps", "ranks")[:ranks]):
            began = time.monotonic()
            live = await_report(product, "steps", lambda it: it["outcome"]["suspended_seconds"] > 3)
            assert (live["outcome"]["status"], found(live)) == ("suspended", [("suspended", [])])
            assert "Suspended: 2 ranks" in product.cli("top", "steps.h5", "--once").stdout
            seconds = time.monotonic() - began
        check_aftermath(product, "steps", finish(product, jobs, "steps"), seconds, ranks)


@pytest.mark.slow
@pytest.mark.parametrize("suspend", [stopped, frozen])
def test_a_job_is_suspended_with_its_collector(product, suspend):
    with running(product, "steps") as jobs:
        with suspend(pids_of("steps", "collector") + pids_of("steps", "ranks")):
            began = time.monotonic()
            assert found(await_report(product, "steps", has_status("suspended"))) == []
            seconds = time.monotonic() - began
        check_aftermath(product, "steps", finish(product, jobs, "steps"), seconds)


@pytest.mark.slow
def test_a_job_that_is_killed_while_suspended_was_not_deadlocked(product):
    with running(product, "steps"):
        ranks = pids_of("steps", "ranks")
        with stopped(ranks):
            await_report(product, "steps", lambda it: it["outcome"]["suspended_seconds"] > 3)
            for pid in ranks:
                os.kill(pid, signal.SIGKILL)
        report = await_report(product, "steps", has_status("incomplete"))
    assert found(report) == [("suspended", [])]
