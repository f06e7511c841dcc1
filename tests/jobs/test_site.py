"""The recipe for a Slurm site, under a real Slurm, with users who are not root."""

import contextlib
import csv
import io
import os
import pwd
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from cluster import RIGS, running_cluster
from endings import await_hold, barriers, planted
from harness import OPENMPI, OUTSIDERS, run, started, wait_until
from test_schedulers import NETWORK, await_empty_queue
from test_shared_folders import frozen, mount_freezable

# Accounts that every Debian and Ubuntu has.
ANN, BOB, READER = "daemon", "nobody", "backup"
STEP = "srun --mpi=pmix --kill-on-bad-exit"


class Site:
    """One copy of the product and of the recipe, where every user can reach them."""

    def __init__(self, cluster, product, top):
        self.cluster, self.product, self.top = cluster, product, top
        self.hook = top / "slurm-site"
        shutil.copytree(product.prefix, top / "prefix", symlinks=True)
        shutil.copy(product.build("untouched.c", package=None), top)
        for source in ("endings.c", "faults.c"):
            shutil.copy(product.build(source), top)

    def configure(self, **settings):
        """For the test that runs in the working folder. Hooks wait long, as machines are busy."""
        here = Path.cwd()
        self.spool = here / "spool"
        usual = {"prefix": self.top / "prefix", "reader": READER, "patience": 60}
        usual.update({name: here / name for name in ("spool", "results")})
        # The nodes share their disk.
        usual["notes"] = f"{here}/notes/$SLURMD_NODENAME"
        text = (self.product.prefix / "share/mpitally/jobscripts/slurm-site").read_text()
        for name, value in {**usual, **settings}.items():
            text = re.sub(rf"^{name}=\S+", f'{name}="{value}"', text, count=1, flags=re.MULTILINE)
        self.hook.write_text(text)
        self.hook.chmod(0o755)

    def as_user(self, user, *command, variables=None, check=True):
        ids = ["--reuid", user, "--regid", pwd.getpwnam(user).pw_gid, "--init-groups"]
        site = {**NETWORK, "MPITALLY_SITE_MPI": "openmpi", "MPITALLY_INTERVAL": "0.2"}
        site.update(LD_LIBRARY_PATH=self.top / "prefix/lib", TMPDIR=Path.cwd())
        words = self.cluster.on("alpha", "setpriv", *ids, *command)
        return run(words, {**site, **(variables or {})}, check)

    def submit(self, user, script, *options, **variables):
        """A job of one rank on each node. Its script's last words are its exit code."""
        batch = ["sbatch", "--parsable", "--nodes=2", "--time=2", *options]
        script = f'{script}; echo "ended with $?"'
        return self.as_user(user, *batch, "--wrap", script, variables=variables).stdout.strip()

    def step(self, program):
        return f"{STEP} {self.top}/{program}"

    def settle(self):
        await_empty_queue(self.cluster, timeout=180)
        states = run(self.cluster.on("alpha", "sinfo", "--noheader", "--Node", "--format=%T"))
        assert states.stdout.split() == ["idle", "idle"]

    def left(self, user, job):
        return sorted(path.name for path in (self.spool / user / job).glob("*"))

    def hold(self, user, job):
        """Waits until a job of `endings hold` has stored its work, and gives its profile."""
        await_hold(2)
        profile = self.spool / user / job / f"endings.{job}.0.h5"
        wait_until(lambda: barriers(self.product, profile) == planted(range(2)), "a snapshot")
        return profile


def output(job):
    return Path(f"slurm-{job}.out").read_text()


def verdict(job):
    return " ".join(output(job).partition("== mpitally report")[2].split())


@pytest.fixture(scope="module")
def shared_site(product):
    with tempfile.TemporaryDirectory(prefix="site-") as folder:
        os.chmod(folder, 0o755)
        hooks = [f"{hook}={folder}/slurm-site" for hook in ("Prolog", "TaskProlog", "Epilog")]
        Path(folder, "slurm-site").touch(0o755)
        with running_cluster(True, "\n".join([*hooks, "MessageTimeout=90"])) as cluster:
            yield Site(cluster, product, Path(folder))


@pytest.fixture
def site(shared_site, monkeypatch):
    monkeypatch.chdir(tempfile.mkdtemp(dir=shared_site.top))
    Path("spool").mkdir(0o755)
    Path("results").mkdir(0o755)
    shutil.chown("results", READER)
    Path.cwd().chmod(0o1777)
    shared_site.configure()
    yield shared_site
    run(shared_site.cluster.on("alpha", "scancel", "--partition=only"))
    shared_site.settle()


def test_two_users_get_verdicts_and_privacy_and_the_site_ranks_their_jobs(site, product):
    healthy = site.submit(ANN, site.step("faults healthy 0.5"))
    wasteful = site.submit(BOB, "umask 077; " + site.step("faults straggler 3"))
    killed = site.submit(ANN, site.step("endings hold"))
    profile = site.hold(ANN, killed)
    site.as_user(ANN, "scancel", killed)
    site.settle()

    assert site.left(ANN, killed) == [profile.name]
    assert profile.owner() == ANN
    assert barriers(product, profile) == planted(range(2))
    assert "CANCELLED" in output(killed).partition("==")[0]
    assert product.report(profile)["outcome"]["summary"] in verdict(killed)
    assert "Parallel efficiency" in verdict(healthy)
    report = product.report(site.spool / BOB / wasteful / f"faults.{wasteful}.0.h5", True)
    assert report["findings"][0]["kind"] in ("straggler", *OUTSIDERS)
    assert report["findings"][0]["message"] in verdict(wasteful)
    assert len(output(wasteful).partition("ended with 0\n")[2].splitlines()) in range(4, 20)
    assert not list(Path("notes").glob("*/*/*"))

    theirs = site.spool / ANN
    for attempt in (
        ["cat", profile],
        ["ls", theirs],
        ["touch", theirs / "planted"],
        ["mv", theirs, site.spool / "taken"],
        ["mkdir", site.spool / "games"],
        ["ln", "-s", "/etc", site.spool / "games"],
    ):
        assert "Permission denied" in site.as_user(BOB, *attempt, check=False).stderr, attempt

    run(site.cluster.on("alpha", site.hook, "timer"))
    metrics = Path("results/mpitally.prom")
    assert "mpitally_jobs 3" in metrics.read_text() and BOB not in metrics.read_text()
    site.configure(named_metrics="Yes")
    run(site.cluster.on("alpha", site.hook, "timer"))
    assert f'user="{BOB}"' in metrics.read_text()
    assert Path("results/jobs.html").owner() == READER
    assert site.as_user(BOB, "cat", "results/jobs.html", check=False).returncode != 0
    listing = site.as_user(
        READER, site.top / "prefix/bin/mpitally", "jobs", "spool", "--format=csv"
    )
    rows = {
        Path(row["file"]).parent.name: row for row in csv.DictReader(io.StringIO(listing.stdout))
    }
    assert set(rows) == {healthy, wasteful, killed}
    assert rows[wasteful]["cause"] in ("straggler", *OUTSIDERS)
    assert rows[killed]["status"] != rows[healthy]["status"] == rows[wasteful]["status"]
    # What the killed job lost depends on how long it was left to run.
    assert [job for job in rows if job != killed] == [wasteful, healthy]
    losses = [float(row["lost_core_hours"]) for row in rows.values()]
    assert losses == sorted(losses, reverse=True)


def test_a_users_own_settings_hold(site, product):
    own = site.submit(ANN, site.step("untouched"), MPITALLY_OUTPUT="own.h5")
    off = site.submit(BOB, "srun printenv LD_PRELOAD; " + site.step("untouched"), MPITALLY_ENABLE=0)
    # As when one job submits the next.
    heir = site.submit(BOB, site.step("untouched"), MPITALLY_OUTPUT=f"{site.spool}/{BOB}/0/")
    site.settle()
    assert product.report("own.h5")["ranks"] == 2
    assert list(site.spool.glob("*/*/*")) == [site.spool / BOB / heir / f"untouched.{heir}.0.h5"]
    assert output(own).endswith("ended with 0\n")
    assert output(off).endswith("ended with 0\n")
    assert "mpitally" not in output(off)


def test_links_and_bad_files_get_a_user_nothing(site):
    Path("secret").write_text("root's\n")
    Path("secret").chmod(0o600)
    script = 'mkdir "$MPITALLY_OUTPUT"; cd "$MPITALLY_OUTPUT"; mkfifo pipe.h5 pipe.h5.journal;'
    script += f" ln -s {Path.cwd()}/secret link.h5; echo noise >bad.h5; echo noise >x.h5.journal"
    bad = site.submit(BOB, script)
    swap = f"cd {Path.cwd()}; ln -sf secret slurm-$SLURM_JOB_ID.out"
    site.submit(BOB, f"{script}; {swap}")
    site.settle()
    assert (Path("secret").read_text(), Path("secret").stat().st_mode) == ("root's\n", 0o100600)
    assert "mpitally: " in verdict(bad)
    assert "link.h5" not in verdict(bad)


@contextlib.contextmanager
def no_installation(site):
    site.configure(prefix="/nonexistent")
    yield


@contextlib.contextmanager
def hanging_installation(site):
    for name in ("bin/mpitally", "share/mpitally/jobscripts/slurm-task-prolog"):
        Path("hanging", name).parent.mkdir(parents=True)
        Path("hanging", name).write_text("#!/bin/sh\nexec sleep 1000\n")
        Path("hanging", name).chmod(0o755)
    site.configure(prefix=Path("hanging").resolve(), patience=1)
    yield


@contextlib.contextmanager
def no_spool(site):
    site.spool.rmdir()
    yield


@contextlib.contextmanager
def open_spool(site):
    site.spool.chmod(0o1777)
    yield
    assert not list(site.spool.iterdir())
    assert "only root can write" in Path("notes/alpha/prolog.log").read_text()


@contextlib.contextmanager
def strangers_folder(site):
    (site.spool / ANN).mkdir()
    (site.spool / ANN).chmod(0o777)
    shutil.chown(site.spool / ANN, BOB)
    yield
    assert (site.spool / ANN).owner() == BOB


@contextlib.contextmanager
def full_spool(site):
    run(site.cluster.within("mount", "-t", "tmpfs", "-o", "size=4k,mode=755", "full", "spool"))
    run(site.cluster.within("sh", "-c", "echo >spool/filling"))
    yield


@contextlib.contextmanager
def frozen_spool(site):
    site.configure(patience=1)
    with frozen(site.cluster, "spool"):
        yield


SLOW = (hanging_installation, no_spool, open_spool, strangers_folder, full_spool, frozen_spool)


@pytest.mark.parametrize(
    "failure", [no_installation, *(pytest.param(each, marks=pytest.mark.slow) for each in SLOW)]
)
def test_a_failure_of_ours_leaves_the_job_unprofiled_and_the_nodes_in_service(site, failure):
    with failure(site):
        job = site.submit(ANN, site.step("untouched"))
        site.settle()
    assert output(job).endswith("ended with 0\n")
    assert "mpitally" not in output(job)
    assert not list(Path().rglob("*.h5*"))
    assert "failed, or took over" in Path("notes/alpha/prolog.log").read_text()


@pytest.mark.slow
def test_a_recovery_that_hangs_does_not_hold_the_node_and_the_timer_makes_up_for_it(site, product):
    job = site.submit(ANN, site.step("endings hold"))
    profile = site.hold(ANN, job)
    with hanging_installation(site):
        site.as_user(ANN, "scancel", job)
        site.settle()
    assert not profile.exists()
    site.configure()
    for journal in profile.parent.glob("*.journal*"):
        os.utime(journal, (0, 0))
    run(site.cluster.on("alpha", site.hook, "timer"), check=False)
    assert site.left(ANN, job) == [profile.name]
    assert (profile.owner(), barriers(product, profile)) == (ANN, planted(range(2)))


@pytest.mark.slow
def test_systemd_runs_the_timer_and_its_service_publishes_the_page_and_the_metrics(site, product):
    if not Path("/lib/systemd/systemd").exists():
        pytest.skip("needs systemd")
    site.submit(ANN, site.step("untouched"))
    site.settle()
    units, timer = Path("config/systemd/user"), "mpitally-jobs.timer"
    (units / f"{timer}.d").mkdir(parents=True)
    for unit in (product.prefix / "share/mpitally/jobscripts").glob("mpitally-jobs.*"):
        shutil.copy(unit, units)
    (units / f"{timer}.d/soon.conf").write_text("[Timer]\nOnActiveSec=1\nAccuracySec=1ms\n")
    Path("runtime").mkdir(0o700)
    folders = {"XDG_CONFIG_HOME": Path.cwd() / "config", "XDG_RUNTIME_DIR": Path.cwd() / "runtime"}

    def systemctl(*words):
        return run(site.cluster.on("alpha", "systemctl", "--user", *words), folders).stdout

    manager = site.cluster.on("alpha", RIGS / "systemd", site.hook)
    with started(manager, folders, stdin=subprocess.PIPE, stderr=None) as systemd:
        wait_until(Path("runtime/systemd/private").exists, "systemd")
        systemctl("enable", "--now", timer)
        assert (units / "timers.target.wants" / timer).is_symlink()
        assert "OnCalendar=*-*-* *:00/15:00" in systemctl("show", timer)
        wait_until(lambda: "ExecMainCode=1" in systemctl("show", "mpitally-jobs"), "its exit")
        assert "ExecMainStatus=0" in systemctl("show", "mpitally-jobs")
        systemd.communicate(timeout=60)
    assert "untouched" in Path("results/jobs.html").read_text()
    assert "mpitally_" in Path("results/mpitally.prom").read_text()
    assert {each.owner() for each in Path("results").glob("[jm]*")} == {READER}


@pytest.mark.slow
def test_a_job_at_its_time_limit_is_recovered_and_gets_a_verdict(site, product):
    job = site.submit(BOB, site.step("endings hold"), "--time=1")
    profile = site.hold(BOB, job)
    site.settle()
    assert site.left(BOB, job) == [profile.name]
    assert "TIME LIMIT" in output(job)
    assert product.report(profile)["outcome"]["summary"] in verdict(job)


@pytest.mark.slow
def test_a_killed_job_without_a_batch_script_is_recovered(site):
    step = [*STEP.split(), "--nodes=2", "--time=2", site.top / "endings", "kill", 1]
    assert site.as_user(ANN, *step, check=False).returncode != 0
    site.settle()
    assert [path.suffix for path in site.spool.glob("*/*/*")] == [".h5"]


@pytest.mark.slow
def test_each_task_of_an_array_gets_the_verdicts_of_its_last_steps(site):
    steps = "; ".join([site.step("untouched")] * 4)
    job = site.submit(ANN, steps, "--array=1-2")
    site.settle()
    for task in (f"{job}_1", f"{job}_2"):
        named = re.findall(r"== mpitally report \S+/untouched\.(\S+)\.h5", output(task))
        assert named == [f"{task}.{step}" for step in (3, 2, 1)]
        assert "All 4 steps" in output(task)


@pytest.mark.slow
def test_the_verdict_finds_the_output_under_any_pattern(site):
    patterns = ["%u %x.%6j", f"{Path.cwd()}/%N-%n-%t-%s-%J", "%A_%3a-100%%", "as\\%j", "plain"]
    script = 'mkdir "$MPITALLY_OUTPUT"; touch "$MPITALLY_OUTPUT/empty.h5"'
    for pattern in patterns:
        site.submit(ANN, script, f"--output={pattern}.out", "--job-name=a $(name) *")
    site.settle()
    found = {path.name: "empty.h5" in path.read_text() for path in Path().glob("*.out")}
    assert list(found.values()) == [True] * len(patterns), found


@pytest.mark.slow
def test_an_output_that_is_apart_from_the_errors_is_left_as_it_is(site):
    script = 'mkdir "$MPITALLY_OUTPUT"; touch "$MPITALLY_OUTPUT/empty.h5"'
    job = site.submit(ANN, script, "--error=%j.err")
    site.settle()
    assert output(job) == "ended with 0\n"
    assert "empty.h5" in Path(f"{job}.err").read_text()


@pytest.mark.slow
def test_the_epilog_works_as_the_user_and_gives_way_to_the_next_job(site):
    Path("telling/bin").mkdir(parents=True)
    Path("telling/bin/mpitally").write_text("#!/bin/sh\nid -un; nice; cat /proc/self/oom_score_adj")
    Path("telling/bin/mpitally").chmod(0o755)
    site.configure(prefix=Path("telling").resolve())
    job = site.submit(ANN, 'mkdir "$MPITALLY_OUTPUT"; touch "$MPITALLY_OUTPUT/empty.h5"')
    site.settle()
    assert verdict(job).split()[1:] == [ANN, "19", "1000"]


@pytest.mark.slow
def test_a_spool_that_fills_during_a_job_fails_neither_it_nor_a_node(site):
    run(site.cluster.within("mount", "-t", "tmpfs", "-o", "size=1m,mode=755", "small", "spool"))
    job = site.submit(ANN, site.step("endings hold"))
    await_hold(2)
    run(site.cluster.within("cp", "/dev/zero", "spool/filling"), check=False)
    Path("go").touch()
    site.settle()
    assert "ended with 0\n" in output(job)
    assert "No space left" in output(job)


@pytest.mark.slow
@pytest.mark.parametrize("is_cancelled", [False, True], ids=["ends", "cancelled"])
def test_a_spool_that_freezes_during_a_job_drains_no_node(site, product, is_cancelled):
    def within(*command):
        return run(site.cluster.within(*command), check=False).stdout

    mount_freezable(site.cluster, "spool")
    job = site.submit(ANN, site.step("endings hold"))
    profile = site.spool / ANN / job / f"endings.{job}.0.h5"
    copy = ["cp", f"{profile}.journal", "seen.h5.journal"]
    await_hold(2)
    wait_until(
        lambda: within(*copy) or barriers(product, "seen.h5") == planted(range(2)), "a snapshot"
    )
    site.configure(patience=1)
    with frozen(site.cluster, "spool", is_mounted=True):
        stuck = ["pgrep", "--lightweight", "--runstates", "D", "^mpitally"]
        wait_until(lambda: within(*stuck), "the root to wait for the spool")
        if is_cancelled:
            site.as_user(ANN, "scancel", job)
        else:
            Path("go").touch()
        site.settle()
        assert within(*stuck)
    assert is_cancelled or "ended with 0\n" in output(job)
    wait_until(lambda: within("cp", profile, ".") or Path(profile.name).exists(), "the recovery")
    assert barriers(product, profile.name) == planted(range(2))
    wait_until(lambda: not within("pgrep", "--full", "slurm-site watch"), "the watch to end")


@pytest.mark.slow
def test_the_profile_of_mpirun_goes_into_the_spool_too(site, product):
    launch = [*OPENMPI.launch(2), "--map-by", "node", str(site.top / "untouched")]
    agent = {"OMPI_MCA_orte_fork_agent": f"{site.top}/prefix/bin/mpitally exec"}
    job = site.submit(BOB, " ".join(launch), OMPI_MCA_oob_tcp_if_include="fabric", **agent)
    site.settle()
    (profile,) = (site.spool / BOB / job).iterdir()
    assert [row["host"] for row in product.table("ranks", profile)] == ["alpha", "beta"]
    assert "Parallel efficiency" in verdict(job)
