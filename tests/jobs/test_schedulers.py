"""Jobs under a real Slurm that tracks processes by cgroup, and the scripts that we ship."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from cluster import running_cluster
from endings import (
    NO_SNAPSHOTS,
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

INTERFACES = {"openmpi": "pmix", "mpich": "pmi2"}
NETWORK = {
    "OMPI_MCA_btl_tcp_if_include": "fabric",
    "UCX_TLS": "self,tcp",
    "UCX_NET_DEVICES": "fabric,lo",
}


@pytest.fixture(scope="module")
def slurm():
    with running_cluster(slurm=True) as cluster:
        yield cluster


def srun(mpi, *options):
    tasks = ["--nodes=2", "--ntasks-per-node=2", "--kill-on-bad-exit", "--time=2"]
    return ["env", *(f"{name}={value}" for name, value in NETWORK.items()), "srun",
            f"--mpi={INTERFACES[mpi.name]}", *tasks, *options]  # fmt: skip


def edited_script(product, name, program):
    text = (product.prefix / "share/mpitally/jobscripts" / name).read_text()
    Path(name).write_text(text.replace("ACCOUNT", "physics").replace("./PROGRAM", program))
    return name


def submit(slurm, product, script, *options):
    variables = {**NETWORK, "SLURM_MPI_TYPE": "pmix"}
    command = ["sh", "-c", 'PATH=$0:$PATH exec "$@"', product.command.parent, "sbatch"]
    command += ["--parsable", "--output=out.%j", "--time=2", *options, script]
    return run(slurm.on("alpha", *command), variables).stdout.strip()


def await_empty_queue(slurm, timeout=60):
    queue = slurm.on("alpha", "squeue", "--noheader")
    wait_until(lambda: not run(queue).stdout, "the job to end", timeout, pause=0.5)


def test_the_file_is_there_when_srun_returns(slurm, product, mpi):
    command = slurm.on("alpha", *srun(mpi), product.build("endings.c", mpi), "well")
    assert len(our_lines(run(command, NO_SNAPSHOTS).stderr)) == 1
    assert files() == {"profile.h5"}
    assert barriers(product) == planted(range(4))
    assert [row["host"] for row in product.table("ranks")] == ["alpha"] * 2 + ["beta"] * 2
    assert rank_column("state") == ["complete"] * 4


def errors_of_heterogeneous_step(command, program):
    """Slurm 22.05's srun sometimes hangs in pmixp_abort_agent_stop after such a step, with or
    without a profiler. If it outlives all the ranks by long, it is killed."""
    with started(command, {**NETWORK, **NO_SNAPSHOTS}) as job:
        try:
            errors = job.communicate(timeout=40)[1]
        except subprocess.TimeoutExpired as expired:
            assert b"finished" in (expired.stdout or b"") and "--mpi=pmix" in command
            assert run(["pgrep", "-f", f"^{program}"], check=False).stdout == ""
            launcher = job.pid
            while Path(f"/proc/{launcher}/comm").read_text() != "srun\n":
                launcher = int(run(["pgrep", "--oldest", "--parent", launcher]).stdout)
            os.kill(launcher, signal.SIGKILL)
            return job.communicate(timeout=40)[1]
    assert job.returncode == 0, errors
    return errors


@pytest.mark.parametrize("outside", [False, True], ids=["relinked", "run"])
def test_a_heterogeneous_step_gives_one_file(slurm, product, mpi, outside):
    part = ["--nodes=1", "--ntasks=2", product.build("endings.c", mpi), "well"]
    step = ["srun", f"--mpi={INTERFACES[mpi.name]}", "--time=2", *part, ":", *part]
    prefix = [product.command, "run", "--"] if outside else []
    errors = errors_of_heterogeneous_step(slurm.on("alpha", *prefix, *step), part[2])
    assert len(our_lines(errors)) == 1
    assert files() == {"profile.h5"}
    assert barriers(product) == planted(range(4))
    assert rank_column("state") == ["complete"] * 4


def test_an_abort_is_stored_before_slurm_kills_the_collector(slurm, product, mpi):
    command = [product.command, "run", "--", *srun(mpi), product.build("endings.c", mpi)]
    assert run(slurm.on("alpha", *command, "abort", 3), NO_SNAPSHOTS, check=False).returncode != 0
    assert planted([2, 3]).items() <= barriers(product).items()
    assert (rank_column("ending")[3], rank_column("exit_code")[3]) == ("aborted", 7)
    assert places()[-2:] == [("last", "MPI_Recv"), ("last", "MPI_Abort")]
    await_empty_queue(slurm)


@pytest.mark.parametrize(
    "how",
    ["kill", *(pytest.param(how, marks=pytest.mark.slow) for how in ("abort", "exit", "segfault"))],
)
@pytest.mark.parametrize("outside", [False, True], ids=["relinked", "run"])
def test_a_step_that_dies_keeps_its_last_snapshot(slurm, product, mpi, how, outside):
    prefix = [product.command, "run", "--"] if outside else []
    command = [*prefix, *srun(mpi), product.build("endings.c", mpi), f"hold-{how}", 3]
    with started(slurm.on("alpha", *command), QUICK_SNAPSHOTS) as job:
        await_snapshot(product, 4)
        Path("go").touch()
        assert job.wait(90) != 0
    await_empty_queue(slurm)
    if not outside:
        product.cli("recover", "profile.h5")
    assert files() == {"profile.h5"}
    assert barriers(product) == planted(range(4))
    assert rank_column("state") == ["partial"] * 4
    assert [region for region, _ in places()] == ["last"] * 4


@pytest.mark.slow
@pytest.mark.parametrize("victim", ["srun", "mpitally-collector node", "mpitally-collector root"])
def test_a_step_that_loses_a_process_keeps_its_last_snapshot(slurm, product, mpi, victim):
    command = [product.command, "run", "--", *srun(mpi), product.build("endings.c", mpi), "hold"]
    with started(slurm.on("alpha", *command), QUICK_SNAPSHOTS) as job:
        await_snapshot(product, 4)
        names = {pid: Path(f"/proc/{pid}/cmdline").read_text() for pid in processes(victim)}
        kill([pid for pid, words in names.items() if victim != "srun" or words.startswith("srun")])
        if victim == "srun":
            run(slurm.on("alpha", "scancel", "--partition=only"))
        else:
            Path("go").touch()
        job.wait(90)
    await_empty_queue(slurm)
    await_collectors()
    product.cli("recover", "profile.h5")
    assert files() == {"profile.h5"}
    assert barriers(product) == planted(range(4), times=2 if "root" in victim else 1)


@pytest.mark.parametrize("end", ["scancel", pytest.param("time limit", marks=pytest.mark.slow)])
def test_the_job_script_leaves_a_file_when_slurm_ends_the_job(slurm, product, end):
    script = edited_script(product, "slurm-job.sh", f"{product.build('endings.c')} hold")
    job = submit(slurm, product, script, "--ntasks-per-node=2", "--time=1")
    await_hold(4)
    profile = f"profiles/{job}.h5"
    wait_until(lambda: barriers(product, profile) == planted(range(4)), "a snapshot")
    if end == "scancel":
        run(slurm.on("alpha", "scancel", job))
    await_empty_queue(slurm, timeout=180)
    assert files() == {profile, script, f"out.{job}"}
    assert barriers(product, profile) == planted(range(4))
    assert [region for region, _ in places(profile)] == ["last"] * 4
    assert ("CANCELLED" if end == "scancel" else "TIME LIMIT") in Path(f"out.{job}").read_text()


def test_the_array_script_profiles_each_step_of_each_task(slurm, product):
    program = product.build("endings.c")
    job = submit(slurm, product, edited_script(product, "slurm-array.sh", f"{program} well"),
                 "--ntasks-per-node=2")  # fmt: skip
    await_empty_queue(slurm, timeout=120)
    for task in (1, 2):
        for ranks in (2, 4):
            profile = f"profiles/{job}_{task}/{ranks}-ranks.h5"
            assert barriers(product, profile) == planted(range(ranks))
    assert ["efficiency" in out.read_text().lower() for out in Path().glob("out.*")] == [True] * 2


def test_a_sites_task_prolog_profiles_each_step_and_harms_nothing_else(slurm, product):
    prolog = f"--task-prolog={product.prefix}/share/mpitally/jobscripts/slurm-task-prolog"
    site = {"MPITALLY_SITE_MPI": "openmpi", "MPITALLY_OUTPUT": "profiles/"}
    untouched = product.build("untouched.c", package=None)
    for _ in range(2):
        run(slurm.on("alpha", *srun(OPENMPI, prolog), untouched), site)
    others = run(slurm.on("alpha", *srun(OPENMPI, prolog, "--quiet"), "hostname"), site)
    assert (sorted(others.stdout.split()), others.stderr) == (["alpha"] * 2 + ["beta"] * 2, "")
    assert [product.report(name)["ranks"] for name in files()] == [4, 4]


def test_a_sites_fork_agent_profiles_mpirun_beside_the_task_prolog(slurm, product):
    """The prolog alone reaches only the hosts on which mpirun starts its daemon through srun."""
    site = {
        "MPITALLY_SITE_MPI": "openmpi",
        "MPITALLY_OUTPUT": "profiles/",
        "SLURM_TASK_PROLOG": product.prefix / "share/mpitally/jobscripts/slurm-task-prolog",
        "OMPI_MCA_orte_fork_agent": f"{product.command} exec",
        "OMPI_MCA_oob_tcp_if_include": "fabric",
    }
    untouched = product.build("untouched.c", package=None)
    job = ["salloc", "--nodes=2", "--time=2", *OPENMPI.launch(2), "--map-by", "node", untouched]
    run(slurm.on("alpha", *job), {**NETWORK, **site})
    (profile,) = files()
    ranks = [(row["host"], row["state"]) for row in product.table("ranks", profile)]
    assert ranks == [("alpha", "complete"), ("beta", "complete")]


@pytest.mark.parametrize(
    ("script", "job", "profiles"),
    [
        ("pbs-job.sh", "12.server", {"profiles/12.h5": 4}),
        ("pbs-array.sh", "12[3].server", {f"profiles/12_3/{n}-ranks.h5": n for n in (2, 4)}),
    ],
)
def test_pbs_scripts_work_given_the_variables_of_pbs(product, script, job, profiles):
    """This is not PBS, which no test has: only the scripts' own logic is tried."""
    Path("nodes").write_text("localhost\n" * 4)
    Path("bin").mkdir()
    Path("bin/mpiexec").symlink_to(OPENMPI.tool("mpiexec"))
    variables = {"PBS_JOBID": job, "PBS_ARRAY_INDEX": 3, "PBS_NODEFILE": Path("nodes").resolve()}
    variables.update(PBS_O_WORKDIR=Path.cwd(), OMPI_MCA_rmaps_base_oversubscribe=1)
    script = edited_script(product, script, f"{product.build('endings.c')} well")
    path = f"{product.command.parent}:{Path.cwd()}/bin"
    run(["sh", "-c", 'PATH=$0:$PATH exec bash "$1"', path, script], variables)
    for profile, ranks in profiles.items():
        assert barriers(product, profile) == planted(range(ranks))


@pytest.mark.parametrize("manpath", [None, "/usr/share/man"])
def test_the_module_finds_the_installation_and_hides_no_manual_page(product, manpath):
    start = Path("/usr/share/modules/init/bash")
    if not start.exists() or not shutil.which("tclsh"):
        pytest.skip("Environment Modules is not installed")
    # Where there is no `manpath` command, Modules makes a MANPATH of its own as it starts.
    show = 'echo "${MANPATH-unset}"'
    commands = f'source "$0"; {show}; module use "$1"; module load mpitally; {show}'
    commands += "; command -v mpitally; pkg-config --exists mpitally"
    command = ["bash", "-c", commands, start, product.prefix / "share/modulefiles"]
    before, after, found = run(command, {"MANPATH": manpath}).stdout.splitlines()
    assert found == str(product.command)
    assert after == ("unset" if before == "unset" else f"{before}:{product.prefix}/share/man")
