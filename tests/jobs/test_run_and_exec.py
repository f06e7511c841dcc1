"""Untouched programs, profiled through `mpitally run` and `mpitally exec`."""

import re
import shutil
import signal
from pathlib import Path

import pytest
from altered import with_collector, with_slow_collector
from endings import QUICK_SNAPSHOTS, await_snapshot, barriers, planted, processes
from harness import MPICH, our_lines, run, started, wait_until
from tallies import calls_of


def untouched(product, mpi):
    return product.build("behaviours.c", mpi, package=None)


def script(name, text):
    Path(name).write_text(f"#!/bin/sh\n{text}\n")
    Path(name).chmod(0o755)
    return f"./{name}"


def profiled(product, way, launcher, *program):
    if way == "run":
        return [product.command, "run", "-o", "profile.h5", "--", *launcher, *program]
    return [*launcher, product.command, "exec", "-o", "profile.h5", *program]


@pytest.fixture(params=["run", "exec"])
def way(request):
    return request.param


def test_a_program_behind_a_script_is_profiled_and_keeps_its_preloads(product, mpi, way):
    wrapper = script("wrapper", f'"{untouched(product, mpi)}" show LD_PRELOAD')
    job = run(profiled(product, way, mpi.launch(2), wrapper), {"LD_PRELOAD": "libm.so.6"})
    assert job.stdout.endswith(".so:libm.so.6\n") and str(product.wrappers(mpi)) in job.stdout
    (line,) = our_lines(job.stderr)
    assert "profile.h5" in line
    assert calls_of(product, "MPI_Barrier") == {0: 1, 1: 1}


def test_the_exit_code_is_the_program_s(product, mpi, way):
    job = run(profiled(product, way, mpi.launch(1), untouched(product, mpi), "exit-7"), check=False)
    assert job.returncode == 7


def test_a_program_without_mpi_gets_a_reason(product, mpi, way):
    job = run(profiled(product, way, mpi.launch(2), "true"))
    (line,) = our_lines(job.stderr)
    assert "MPI_Init" in line
    assert list(Path().glob("profile*")) == []


def test_a_static_program_is_told_to_relink(product, mpi, way):
    Path("static.c").write_text("int main(void) { return 0; }\n")
    run(["cc", "-static", "static.c", "-o", "static"])
    (line,) = our_lines(run(profiled(product, way, mpi.launch(2), "./static")).stderr)
    assert "statically linked" in line
    assert "relink" in line


def test_a_dynamic_program_with_its_mpi_linked_in_is_told_to_relink(product, way):
    Path("own.c").write_text("int PMPI_Init(void) { return 0; } int main() { PMPI_Init(); }\n")
    run(["cc", "own.c", "-o", "own"])
    (line,) = our_lines(run(profiled(product, way, [], "./own")).stderr)
    assert "relink" in line


def test_run_reaches_every_program_of_a_job_but_not_the_launcher(product, mpi):
    program = untouched(product, mpi)
    spy = script("spy", f'grep -c libmpitally /proc/$PPID/maps; exec "{program}" show LD_PRELOAD')
    own = ["-env", "LD_PRELOAD", "libm.so.6"] if mpi is MPICH else ["-x", "LD_PRELOAD=libm.so.6"]
    job = run(profiled(product, "run", mpi.launch(1), program, ":", "-n", "1", *own, spy))
    in_launcher, preloaded = job.stdout.split()
    assert in_launcher == "0"
    assert preloaded.endswith(".so:libm.so.6") and str(product.wrappers(mpi)) in preloaded
    assert calls_of(product, "MPI_Barrier") == {0: 1, 1: 1}


def test_run_takes_a_job_script_that_calls_the_launcher(product, mpi):
    job = script("job", " ".join(map(str, [*mpi.launch(2), untouched(product, mpi)])))
    (line,) = our_lines(run(profiled(product, "run", [], job)).stderr)
    assert "profile.h5" in line
    assert calls_of(product, "MPI_Barrier") == {0: 1, 1: 1}


def test_run_finds_a_program_by_mpirun_s_path(product):
    mpi = product.require_mpi("openmpi")
    Path("own").mkdir()
    script("own/hostname", f'exec "{untouched(product, mpi)}"')
    run(profiled(product, "run", [*mpi.launch(1), "--path", Path("own").resolve()], "hostname"))
    assert calls_of(product, "MPI_Barrier") == {0: 1}


def test_run_keeps_a_fork_agent_of_the_command_line(product):
    mpi = product.require_mpi("openmpi")
    agent = Path(script("agent", 'AGENT=ran exec "$@"')).resolve()
    launcher = [*mpi.launch(1), "--mca", "orte_fork_agent", agent]
    if run([*launcher, untouched(product, mpi), "show", "AGENT"]).stdout != "ran\n":
        pytest.skip("this Open MPI has no orte_fork_agent, which went with version 5")
    job = run(profiled(product, "run", launcher, untouched(product, mpi), "show", "AGENT"))
    assert job.stdout == "ran\n"
    assert calls_of(product, "MPI_Barrier") == {0: 1}


def test_run_starts_ranks_through_a_small_agent_unless_the_site_has_set_exec(product):
    mpi = product.require_mpi("openmpi")
    variable = "OMPI_MCA_orte_fork_agent"
    command = profiled(product, "run", mpi.launch(1), untouched(product, mpi), "show", variable)
    agent = run(command).stdout.strip()
    assert Path(agent).samefile(product.prefix / "lib/mpitally/mpitally-agent")
    assert not re.search("hdf5|libdw|hwloc|boost", run(["ldd", agent]).stdout)
    assert calls_of(product, "MPI_Barrier") == {0: 1}

    Path("profile.h5").unlink()
    sites = f"{Path(product.command).resolve()} exec"
    assert run(command, {variable: sites}).stdout.strip() == sites
    assert calls_of(product, "MPI_Barrier") == {0: 1}


@pytest.mark.parametrize("layout", ["linked_lib", "no_agent"])
def test_run_profiles_from_an_installation_that_was_rearranged(product, layout):
    mpi = product.require_mpi("openmpi")
    prefix = Path("prefix").resolve()
    for folder in ("bin", "lib"):
        shutil.copytree(product.prefix / folder, prefix / folder, symlinks=True)
    if layout == "linked_lib":
        (prefix / "lib").symlink_to((prefix / "lib").rename(prefix / "lib64"))
    else:
        (prefix / "lib/mpitally/mpitally-agent").unlink()
    job = [*mpi.launch(2), untouched(product, mpi)]
    product.profile([prefix / "bin/mpitally", "run", "--", *job])
    assert calls_of(product, "MPI_Barrier") == {0: 1, 1: 1}


def test_run_leaves_alone_arguments_that_look_like_hydra_s_options(product):
    mpi = product.require_mpi("mpich")
    program = script("program", f'echo "$@"; exec "{untouched(product, mpi)}"')
    own = ["-genv", "LD_PRELOAD", "a", "-env", "LD_PRELOAD=b"]
    job = run(profiled(product, "run", [*mpi.launch(1), "-genvall"], program, *own))
    assert job.stdout.split() == own
    assert calls_of(product, "MPI_Barrier") == {0: 1}


def test_each_step_of_a_job_script_keeps_the_profile_that_it_announced(product):
    mpi = product.require_mpi("openmpi")
    step = " ".join(map(str, [*mpi.launch(1), untouched(product, mpi)]))
    job = run(profiled(product, "run", [], script("job", f"{step}; {step}; {step}")))
    names = ["profile.2.h5", "profile.3.h5", "profile.h5"]
    assert sorted(line.rsplit("/", 1)[-1] for line in our_lines(job.stderr)) == names
    assert sorted(path.name for path in Path().glob("profile*.h5")) == names


def test_run_counts_a_relinked_program_once(product, mpi):
    run(profiled(product, "run", mpi.launch(2), product.build("behaviours.c", mpi)))
    assert calls_of(product, "MPI_Barrier") == {0: 1, 1: 1}


def test_run_passes_on_a_signal_and_still_leaves_the_profile(product, mpi):
    with started(profiled(product, "run", mpi.launch(1), untouched(product, mpi), "signal")) as job:
        wait_until(Path("ready").exists, "the rank")
        job.send_signal(signal.SIGTERM)
        _, errors = job.communicate(timeout=30)
    assert "profile.h5" in our_lines(errors)[-1]
    assert calls_of(product, "MPI_Barrier") == {0: 1}


def run_and_kill_early(product, folder, lateness, wait, prompt="root"):
    """All collectors but the `prompt` one do `lateness` once the ranks are dead, and then start."""
    late = f"until [ -e killed ]; do /bin/sleep 0.01; done; {lateness}"
    late = f'[ "$1" = {prompt} ] || {{ {late}; }}'
    mpitally = with_collector(product, folder, f'{late}\nexec "$real" "$@"')
    ranks = [*product.require_mpi("mpich").launch(1), untouched(product, MPICH), "signal"]
    job = script("job", '"$@" & until [ -e ready ]; do sleep 0.01; done; kill $!; wait; : >killed')
    command = [mpitally, "run", "-o", "profile.h5", "--", job, *ranks]
    return run(command, {"MPITALLY_WAIT": wait}).stderr


def test_run_waits_as_long_as_told_for_a_collector_that_starts_after_its_ranks_were_killed(
    product, tmp_path_factory
):
    said = run_and_kill_early(product, tmp_path_factory.mktemp("late"), "/bin/sleep 3.2", "60")
    assert "profile.h5" in our_lines(said)[-1]
    assert calls_of(product, "MPI_Barrier") == {0: 1}


def test_a_root_that_starts_after_the_command_has_ended_waits_too(product, tmp_path_factory):
    lateness = '/bin/sleep 0.1; [ "$1" = root ] || /bin/sleep 0.5'
    said = run_and_kill_early(product, tmp_path_factory.mktemp("both"), lateness, "60", "none")
    assert "no profile" not in said
    # A root that is very late leaves the profile to the node collector, and says nothing.
    wait_until(Path("profile.h5").exists, "the profile")
    assert calls_of(product, "MPI_Barrier") == {0: 1}


def test_run_says_so_if_that_collector_never_starts(product, tmp_path_factory):
    said = run_and_kill_early(product, tmp_path_factory.mktemp("never"), "exit", "3")
    assert "the ranks ended before their collector had started" in said


def test_a_job_with_only_some_programs_profiled_runs_as_before(product, mpi):
    program = untouched(product, mpi)
    run(profiled(product, "exec", [*mpi.launch(1), program, ":", "-n", "1"], program))
    assert calls_of(product, "MPI_Barrier") == {1: 1}
    assert [row["state"] for row in product.table("ranks")] == ["missing", "complete"]


def test_a_rank_makes_and_uses_communicators_with_ranks_that_are_not_profiled(product, mpi):
    """Any message or collective of ours would find no partner, or the wrong one."""
    program = product.build("bytes_collectives.c", mpi, package=None)
    run(profiled(product, "exec", [*mpi.launch(2), program, ":", "-n", "1"], program), timeout=60)
    for function, made in (("MPI_Comm_split", 2), ("MPI_Comm_idup", 1), ("MPI_Intercomm_merge", 1)):
        assert calls_of(product, function) == {2: made}


def test_run_names_the_profile_of_a_job_that_crashed(product):
    crashing = [product.build("endings.c"), "segfault", 0]
    launcher = product.require_mpi("openmpi").launch(1)
    job = run(profiled(product, "run", launcher, *crashing), check=False)
    (line,) = our_lines(job.stderr)
    assert job.returncode != 0 and "0 of 1 rank" in line and line.endswith("profile.h5")


@pytest.mark.parametrize("how", ["segfault", "abort", "exit", "kill"])
@pytest.mark.parametrize("victim", [0, 1])
def test_exec_names_the_profile_of_a_job_that_failed(product, mpi, how, victim):
    # Not through the launcher, which may quit before it has passed the line on.
    launcher = [*mpi.launch(2), script("logged", 'exec "$@" 2>>errors')]
    failing = [product.build("endings.c", mpi), f"hold-{how}", victim]
    with started(profiled(product, "exec", launcher, *failing), QUICK_SNAPSHOTS) as job:
        await_snapshot(product, 2)
        Path("go").touch()
        job.communicate(timeout=60)
    assert job.returncode != 0
    wait_until(lambda: not processes(), "the watcher and the collector to end")
    (line,) = our_lines(Path("errors").read_text())
    assert line.endswith(str(Path("profile.h5").resolve()))
    assert barriers(product) == planted(range(2))


@pytest.mark.parametrize("delay", [0, 0.7])
def test_exec_names_the_profile_of_a_program_that_skips_its_exit_handlers(
    product, mpi, tmp_path_factory, delay
):
    mpitally = with_slow_collector(product, tmp_path_factory.mktemp("late"), delay)
    job = run(
        [*mpi.launch(2), mpitally, "exec", "-o", "profile.h5", untouched(product, mpi), "_exit"]
    )
    assert our_lines(job.stderr) == [
        f"mpitally: the profile goes to {Path('profile.h5').resolve()}"
    ]
    wait_until(Path("profile.h5").exists, "the profile")
    assert product.report()["complete"]


def test_an_installation_whose_path_has_spaces_works(product, mpi):
    moved = Path(shutil.copytree(product.prefix, "my tools", symlinks=True)).resolve()
    command = profiled(product, "run", mpi.launch(1), untouched(product, mpi))
    run([moved / "bin" / "mpitally", *command[1:]])
    assert calls_of(product, "MPI_Barrier") == {0: 1}


def test_bad_commands_get_the_shell_s_codes(product, way):
    missing = product.cli(way, "--", "./missing", check=False)
    assert missing.returncode == 127
    assert "cannot run ./missing" in missing.stderr
    assert product.cli(way, check=False).returncode == 2
    assert product.cli(way, "--", "sh", "-c", "kill -KILL $$", check=False).returncode in (137, -9)
