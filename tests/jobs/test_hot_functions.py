"""Planted CPU times must be found by sampling. They are CPU times, so a busy machine will do."""

import os
import re
import resource
import shutil
import socket
import tempfile
from collections import Counter
from pathlib import Path

import h5py
import pytest
from harness import OPENMPI, PROGRAMS, run, started, wait_until
from machine import require_no_pmu
from scenes import refusing

FAST = {"MPITALLY_SAMPLE_RATE": 997}
AWAIT = PROGRAMS / "await_collector.c"
pytestmark = pytest.mark.usefixtures("counters")


@pytest.fixture
def program(product):
    flags = (AWAIT, "-fopenmp", "-fno-omit-frame-pointer", "-ldl", "-lm")
    return product.build("hot_functions.c", flags=flags)


def seconds_by_function(product, profile="profile.h5"):
    seconds = Counter()
    for row in product.table("functions", profile):
        seconds[row["function"]] += float(row["seconds"])
    return seconds


def assert_planted(seconds, planted):
    assert {name: seconds[name] for name in planted} == pytest.approx(planted, rel=0.2, abs=0.03)


def sampling_notes(report):
    return " ".join(caveat["text"] for caveat in report["caveats"] if caveat["kind"] == "sampling")


def test_functions_lines_categories_and_stacks_of_a_c_program(product, program):
    # The second library is loaded where the first one was.
    plugins = [
        product.build("hot_plugin.c", None, None, ("-shared", "-fPIC", f"-DNAME={name}"))
        for name in ("first_plugin", "second_plugin")
    ]
    product.profile([*OPENMPI.launch(1), program, "split", *plugins], FAST)
    planted = {"heavy": 0.4, "inlined": 0.2, "light": 0.1, "first_plugin": 0.2}
    assert_planted(seconds_by_function(product), {**planted, "second_plugin": 0.2})

    source = (PROGRAMS / "hot_functions.c").read_text()
    line = source[: source.index("// line of heavy")].count("\n") + 1
    report = product.report()
    assert report["functions"][0]["hottest_line"] == f"hot_functions.c:{line}"
    assert report["sampling"]["categories"]["maths"] == pytest.approx(0.2 / 1.3, abs=0.05)
    assert report["sampling"]["categories"]["application"] == pytest.approx(1.1 / 1.3, abs=0.08)
    assert all(row["few_samples"] == (row["samples"] < 25) for row in report["functions"])
    text = product.cli("report", "profile.h5").stdout
    assert re.search(rf"^heavy +\d\d%.* hot_functions.c:{line}$", text, re.MULTILINE), text

    folded = product.cli("export", "profile.h5", "--format", "folded").stdout
    stacks = [row.rsplit(" ", 1) for row in folded.splitlines()]
    assert sum(int(count) for _, count in stacks) == report["sampling"]["samples"]
    for ending, seconds in (("main;step;heavy", 0.4), ("main;step;inlined", 0.2)):
        samples = sum(int(count) for stack, count in stacks if stack.endswith(ending))
        # A sample that a full ring lost has its share of the seconds, but no stack.
        lost = report["sampling"]["lost_samples"]
        assert 0.8 * 997 * seconds - lost <= samples <= 1.2 * 997 * seconds, folded


@pytest.mark.parametrize(
    ("source", "flags", "planted"),
    [
        ("hot_classes.cpp", (), {"solver::Grid::relax": 0.3, "solver::norm<double>": 0.1}),
        ("hot_modules.f90", (), {"solver::relax": 0.3, "norm": 0.1}),
        ("hot_modules.f90", ("-g0", "-fno-inline"), {"solver::relax": 0.3, "norm": 0.1}),
    ],
)
def test_cpp_and_fortran_names(product, source, flags, planted):
    if source.endswith(".f90") and not shutil.which("gfortran"):
        pytest.skip("needs gfortran")
    product.profile([*OPENMPI.launch(1), product.build(source, flags=(AWAIT, *flags))], FAST)
    assert_planted(seconds_by_function(product), planted)


@pytest.mark.parametrize("policy", ["active", "passive"])
def test_openmp_workers_are_sampled_and_found_idle(product, program, policy):
    env = {**FAST, "OMP_WAIT_POLICY": policy}
    product.profile([*OPENMPI.launch(1), program, "threads"], env)
    assert_planted(seconds_by_function(product), {"heavy": 0.9, "light": 0.9})
    findings = {finding["kind"]: finding for finding in product.report()["findings"]}
    assert findings["idle_threads"]["ranks"] == [0]


def test_an_ordinary_user_gets_functions_at_the_default_rate(product, program):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        shutil.copytree(product.prefix / "lib", folder / "lib", symlinks=True)
        shutil.copy(program, folder)
        user = {"user": 65534, "group": 65534, "extra_groups": []} if os.getuid() == 0 else {}
        env = {"HOME": folder, "TMPDIR": folder, "LD_LIBRARY_PATH": folder / "lib"}
        command = [*OPENMPI.launch(2), folder / program.name, "uneven"]
        product.profile(command, env, cwd=folder, **user)
        rows = product.table("functions", folder / "profile.h5")
    seconds = {(row["rank"], row["function"]): float(row["seconds"]) for row in rows}
    planted = {("0", "heavy"): 0.3, ("1", "heavy"): 0.3, ("0", "light"): 0.1, ("1", "light"): 0.9}
    assert_planted(seconds, planted)


def test_a_killed_rank_keeps_its_functions(product, program):
    assert product.profile([*OPENMPI.launch(1), program, "killed"], FAST, check=False).returncode
    assert_planted(seconds_by_function(product), {"heavy": 0.3})


def test_the_journal_of_a_running_job_has_its_functions(product, program):
    def has_all():
        table = ("export", "profile.h5", "--format", "csv", "--table", "functions")
        readable = product.cli(*table, check=False).returncode == 0
        return readable and seconds_by_function(product)["heavy"] > 0.24

    env = {**FAST, "MPITALLY_OUTPUT": "profile.h5", "MPITALLY_INTERVAL": 0.1}
    with started([*OPENMPI.launch(1), program, "stuck"], env):
        wait_until(has_all, "the samples of heavy", pause=0.3)
        assert not Path("profile.h5").exists()


def test_an_imbalance_names_the_function_that_differs(product, program):
    product.profile([*OPENMPI.launch(2), program, "lagging"], FAST)
    named = [each for each in product.report()["findings"] if each.get("hot_function")]
    assert {(each["hot_function"], *each["ranks"]) for each in named} == {("light", 1)}
    assert re.search(r"extra\s+time\s+is\s+in\s+light", product.cli("report", "profile.h5").stdout)


def test_copying_by_mpi_counts_as_mpi(product, program):
    product.profile([*OPENMPI.launch(1), program, "copying"], FAST)
    assert product.report()["sampling"]["categories"]["mpi"] > 0.7


def test_a_separate_debug_file_is_used_and_no_server_is_asked(product, program):
    run(["objcopy", "--only-keep-debug", program, "apart.debug"])
    run(["objcopy", "--strip-all", "--add-gnu-debuglink=apart.debug", program, "apart"])
    with socket.create_server(("127.0.0.1", 0)) as server:
        env = {**FAST, "DEBUGINFOD_URLS": f"http://127.0.0.1:{server.getsockname()[1]}"}
        product.profile([*OPENMPI.launch(1), "./apart", "short"], env)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    for name in ("apart", "apart.debug"):
        os.remove(name)
    hottest = product.report()["functions"][0]
    assert hottest["function"] == "heavy"
    assert hottest["hottest_line"].startswith("hot_functions.c:")


def test_a_stripped_program_gives_the_offset_of_its_function(product, program):
    run(["strip", program, "-o", "bare"])
    start = int(re.search(r"(\w+) T heavy$", run(["nm", program]).stdout, re.MULTILINE)[1], 16)
    product.profile([*OPENMPI.launch(1), "./bare", "short"], FAST)
    os.remove("bare")
    assert_planted(seconds_by_function(product), {f"bare+{start:#x}": 0.3})


def test_a_deleted_program_gives_offsets(product, program):
    shutil.copy(program, "gone")
    product.profile([*OPENMPI.launch(1), "./gone", "deleted"], FAST)
    seconds = Counter()
    for name, value in seconds_by_function(product).items():
        seconds[name.partition("+0x")[0]] += value
    assert_planted(seconds, {"gone": 0.3})


def test_sampling_can_be_turned_off(product, program):
    product.profile([*OPENMPI.launch(1), program, "short"], {"MPITALLY_SAMPLE_RATE": 0})
    report = product.report()
    assert (report["complete"], report["sampling"], report["functions"]) == (True, None, [])
    refusal = product.cli("export", "profile.h5", "--format", "folded", check=False)
    assert refusal.returncode == 1
    assert "no rank of it was sampled" in refusal.stderr


def test_without_lockable_memory_only_the_functions_are_missing(product, program):
    def forbid():
        resource.setrlimit(resource.RLIMIT_MEMLOCK, (0, 0))

    product.profile([*OPENMPI.launch(1), program, "short"], preexec_fn=forbid)
    report = product.report()
    assert (report["complete"], report["functions"]) == (True, [])
    assert "ulimit -l" in sampling_notes(report)
    assert "MPI_Barrier" in [row["function"] for row in product.table("mpi")]


def test_threads_past_the_lockable_memory_go_unsampled_with_a_note(product, program):
    def limit():
        resource.setrlimit(resource.RLIMIT_MEMLOCK, (32 * resource.getpagesize(),) * 2)

    env = {"OMP_WAIT_POLICY": "passive"}
    product.profile([*OPENMPI.launch(1), program, "crowd"], env, preexec_fn=limit)
    assert re.search("Some threads were not sampled.*ulimit -l", sampling_notes(product.report()))
    with h5py.File("profile.h5") as file:
        # Half of the limit, and two pages a ring.
        assert 1 <= file["sampling/threads"][0] <= 8
        assert file["sampling/unsampled_threads"][0] >= 16


def test_where_sampling_is_forbidden_only_the_functions_are_missing(product, program):
    without_perf = refusing(product, "perf_event_open", "EPERM")
    product.profile([*OPENMPI.launch(1), without_perf, program, "short"])
    report = product.report()
    assert (report["complete"], report["functions"]) == (True, [])
    assert "forbidden" in sampling_notes(report)


def test_another_event_is_sampled_or_refused_by_name(product, program):
    command = [*OPENMPI.launch(1), program, "short"]
    product.profile(command, {**FAST, "MPITALLY_SAMPLE_EVENT": "page-faults"})
    rows = product.table("functions")
    assert {row["seconds"] + row["total_seconds"] for row in rows} == {""}
    assert all((float(row["event_count"]) > 0) == (int(row["samples"]) > 0) for row in rows)
    product.profile(command, {"MPITALLY_SAMPLE_EVENT": "page-fualts"})
    assert "page-fualts" in sampling_notes(product.report())


def test_sampling_cycles_without_a_pmu_says_that_there_is_none(product, program):
    variables = {"MPITALLY_SAMPLE_EVENT": "cycles", "MPITALLY_EVENTS": "cycles"}
    require_no_pmu()
    assert "no PMU" in product.profile([*OPENMPI.launch(1), program, "short"], variables).stderr
    assert "no PMU" in sampling_notes(product.report())


@pytest.mark.slow
def test_lammps_has_the_same_top_functions_as_under_perf(product):
    melt = Path("/usr/share/lammps/examples/melt/in.melt")
    if not (shutil.which("lmp") and shutil.which("perf") and melt.exists()):
        pytest.skip("needs lammps, lammps-examples and linux-perf")
    Path("in.melt").write_text(re.sub(r"(?m)^run\s+\d+", "run 3000", melt.read_text()))
    lammps = ["lmp", "-in", "in.melt", "-screen", "none"]
    product.cli("run", "-o", "profile.h5", "--", *OPENMPI.launch(1), *lammps)
    ours = {row["function"]: row["share"] for row in product.report()["functions"]}

    record = ["perf", "record", "--no-buildid-cache", "-e", "cpu-clock:u", "-F", "997"]
    run([*OPENMPI.launch(1), *record, *lammps])
    listing = run(["perf", "report", "--stdio", "--sort", "symbol"], {"DEBUGINFOD_URLS": ""}).stdout
    top = re.findall(r"([\d.]+)% +\[\.\] (\S+)", listing)[:3]
    perf = {name: float(percent) / 100 for percent, name in top}
    print(perf, list(ours.items())[:4])
    assert list(ours)[:2] == list(perf)[:2]
    assert {name: ours.get(name, 0) for name in perf} == pytest.approx(perf, abs=0.06)
