"""The events of MPITALLY_EVENTS in profiles and reports."""

import contextlib
import csv
import io
import json
import os
import re
import shutil
import signal
from pathlib import Path

import pytest
from endings import await_collectors, processes
from harness import OPENMPI, TIME_LIMIT, our_lines, run, started, wait_until
from machine import breakpoint_refusal, pmu_refusal
from made_host import rows_so_far
from ordinary_user import as_nobody, paranoia
from scenes import notes, refusing

pytestmark = pytest.mark.usefixtures("counters")


@pytest.fixture(scope="module")
def program(product):
    return product.build("counted_work.c", None)


def regions(product):
    return {row["path"]: row for row in product.table("regions")}


def caveats(product):
    return " ".join(caveat["text"] for caveat in product.report()["caveats"])


def test_a_ranks_total_has_openmp_workers_that_never_call_us(product):
    hybrid = product.build("counted_work.c", flags=["-fopenmp"])
    env = {"MPITALLY_EVENTS": "page-faults", "OMP_WAIT_POLICY": "passive", "OMP_DYNAMIC": "false"}
    product.profile([*OPENMPI.launch(2), hybrid, "hybrid"], env)
    for rank in product.table("ranks"):
        assert 40000 <= float(rank["page-faults"]) < 48000  # MPI_Init has faults of its own
    teams = product.table("regions")
    assert [10000 <= float(team["page-faults"]) < 10200 for team in teams] == [True] * 8
    assert [team["calls"] for team in teams] == ["1", "0", "0", "0"] * 2
    assert re.search("totals cover all threads.*Regions cover .*up to 4 a rank", caveats(product))


@pytest.mark.parametrize("events", ["task-clock", "task-clock,page-faults"])
def test_the_task_clock_is_cpu_time_within_the_regions_time(product, program, events):
    product.profile([program, "clocks"], {"MPITALLY_EVENTS": events})
    rows = regions(product)
    on_cpu = {name: float(row["task-clock"]) * 1e-9 for name, row in rows.items()}
    assert len(rows) == 5
    for name, row in rows.items():
        assert on_cpu[name] <= 1.01 * float(row["seconds"]) + 1e-6, name
    assert on_cpu["asleep"] < 0.5 * float(rows["asleep"]["seconds"])
    assert on_cpu["busy"] >= 0.048


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_ranks_task_clock_begins_with_mpi_init_even_if_that_never_returns(product, is_killed):
    def cpu_seconds():
        rows = rows_so_far(product, "ranks")
        return 1e-9 * float(rows[0]["task-clock"] or "nan") if rows else float("nan")

    command = [*OPENMPI.launch(2), product.build("busy_start.c")]
    env = {"MPITALLY_OUTPUT": "profile.h5", "MPITALLY_EVENTS": "task-clock"}
    with started(command, {**env, "MPITALLY_INTERVAL": "0.1", "MPITALLY_WAIT": "2"}) as job:
        wait_until(lambda: cpu_seconds() >= 0, "rank 0 to be in MPI_Init", pause=0.1)
        early = cpu_seconds()
        Path("work").touch()
        wait_until(lambda: cpu_seconds() >= 0.3, "its thread's work", pause=0.1)
        if is_killed:
            for pid in set(processes("busy_start")) - {job.pid}:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
        else:
            Path("go").touch()
        out, _ = job.communicate(timeout=TIME_LIMIT)
    await_collectors()
    assert early < 0.3
    if is_killed:
        assert product.table("ranks")[0]["state"] == "partial" and cpu_seconds() >= 0.3
    else:
        # The task clock also has the time that a hypervisor stole, and CPU time does not.
        assert float(out) - 0.03 < cpu_seconds() < float(out) + 0.25 and float(out) > 0.6


def with_opens_tampered(product, how):
    """A job whose second perf_event_open is that of its main thread's task clock."""
    if not shutil.which("strace"):
        pytest.skip("needs strace")
    tracing = ["strace", "-o", "trace", "-e", "trace=perf_event_open"]
    tampering = ["-e", f"inject=perf_event_open:{how}:when=2"]
    command = [*OPENMPI.launch(1), *tracing, *tampering, product.build("born_in_init.c")]
    return started(command, {"MPITALLY_OUTPUT": "profile.h5", "MPITALLY_EVENTS": "task-clock"})


def test_a_thread_is_counted_that_is_born_while_the_kernel_delays_the_first_event(product):
    with with_opens_tampered(product, "delay_enter=500000") as job:
        trace = Path("trace")
        wait_until(lambda: trace.exists() and trace.read_text().count("open(") > 1, "the event")
        Path("now").touch()
        job.communicate(timeout=TIME_LIMIT)
    assert float(product.table("ranks")[0]["task-clock"]) >= 0.29e9


def test_cpu_time_does_not_stand_in_for_a_task_clock_that_cannot_be_opened(product):
    Path("now").touch()
    with with_opens_tampered(product, "error=EMFILE") as job:
        job.communicate(timeout=TIME_LIMIT)
    (rank,) = product.table("ranks")
    assert (rank["state"], rank["task-clock"]) == ("complete", "")
    assert "its events are not counted" in notes("events")


def test_a_region_pair_with_the_task_clock_makes_no_system_call(product, program):
    if not shutil.which("strace"):
        pytest.skip("needs strace")
    product.profile(["strace", "-o", "trace", program, "pairs"], {"MPITALLY_EVENTS": "task-clock"})
    steady = Path("trace").read_text().split("getppid")[1].splitlines()[1:]
    # Each time that the thread is switched out costs a check of the descriptor and a read.
    assert len(steady) < 100 and all(
        re.match(r"read\(|.*PERF_EVENT_IOC_ID", line) for line in steady
    )
    assert float(regions(product)["pair"]["task-clock"]) > 0


def test_named_groups_bring_their_metrics_to_the_report(product, program):
    """Each preset is redefined as a multiple of page faults, which every machine counts."""
    factors = dict(TOT_INS=300, TOT_CYC=200, FP_OPS=50, BR_INS=40, BR_MSP=2, TLB_DM=6, TLB_IM=3)
    factors.update(L1_DCA=100, L1_DCM=10, L2_TCA=10, L2_TCM=4, L3_TCA=4, L3_TCM=3)
    Path("e.csv").write_text(
        "".join(f"PRESET,PAPI_{name},DERIVED_INFIX,{n}*N0,faults\n" for name, n in factors.items())
    )
    env = {"MPITALLY_EVENTS": "ipc,cache,flops,branch,tlb", "PAPI_USER_EVENTS_FILE": "e.csv"}
    assert "not counting" not in product.profile([program, "pages"], env).stderr
    (region,) = product.report()["regions"]
    found = {metric["name"]: metric["value"] for metric in region["metrics"]}
    seconds = float(regions(product)["touch"]["seconds"])
    expected = {
        "IPC": 1.5,
        "FLOP/s": 50 * 2000 / seconds,
        "FLOP/cycle": 0.25,
        "L1 miss ratio": 0.1,
        "L2 miss ratio": 0.4,
        "L3 miss ratio": 0.75,
        "branch miss ratio": 0.05,
        "dTLB misses/1k ins": 20,
        "iTLB misses/1k ins": 10,
    }
    assert {name: found.get(name) for name in expected} == pytest.approx(expected, rel=0.01)
    text = product.cli("report", "profile.h5").stdout
    assert [name for name in expected if name not in text] == []


def test_an_estimate_has_its_coverage_beside_it_and_a_missed_turn_no_value(product):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("needs two CPUs")
    product.profile([product.build("partly_counted.c", None)], {"MPITALLY_EVENTS": "faults"})
    rows = regions(product)
    assert 5000 <= float(rows["both/counted"]["faults"]) <= 5010
    assert float(rows["both/counted"]["faults coverage"]) == 1
    assert rows["both/missed"]["faults"] == rows["both/missed"]["faults coverage"] == ""
    coverage = float(rows["both"]["faults coverage"])
    assert 0 < coverage < 1
    assert float(rows["both"]["faults"]) * coverage == pytest.approx(5000, abs=30)
    assert 0 < float(product.table("ranks")[0]["faults coverage"]) < 1
    text = product.cli("report", "profile.h5").stdout
    shown = re.search(r"^both +~\S+ \(([\d.]+)%\)", text, re.MULTILINE)
    assert shown and float(shown[1]) == pytest.approx(100 * coverage, abs=1), text


@pytest.mark.parametrize(
    "events",
    ['"PAGE-FAULTS"; twice ,page-faults,\r', "\u201cPAGE-FAULTS\u00a0twice = delta\u201d"],
)
def test_lists_and_files_are_read_as_people_write_them(product, program, events):
    file = Path("mes \u00e9v\u00e9nements.csv")
    file.write_bytes(b"\xef\xbb\xbf# mine\r\n\r\nevent, Twice, derived_add, faults, faults\r\n")
    env = {"MPITALLY_EVENTS": events, "PAPI_USER_EVENTS_FILE": file}
    assert "not counting" not in product.profile([program, "pages"], env).stderr
    row = regions(product)["touch"]
    assert 2000 <= float(row["PAGE-FAULTS"]) <= 2010 and "page-faults" not in row
    assert float(row["twice"]) == 2 * float(row["PAGE-FAULTS"])


def test_what_was_asked_for_is_stored_with_why_it_was_not_counted(product, program):
    """Nothing takes its place, and no two causes share a message."""
    breakpoints = [f"mem:{0x1000 + 8 * index:#x}/8:w" for index in range(17)]
    asked = ["page-falts", "PAPI_TOT_INS", *breakpoints]
    said = product.profile([program, "pages"], {"MPITALLY_EVENTS": ",".join(asked)}).stderr
    row = regions(product)["touch"]
    assert "task-clock" not in row and row["page-falts"] == ""
    expected = ["page-falts: unknown event; the nearest name is page-faults"]
    if pmu_refusal():
        assert row["PAPI_TOT_INS"] == ""
        expected.append("PAPI_TOT_INS: this machine has no PMU")
    if not breakpoint_refusal():
        assert (row[breakpoints[0]], row[breakpoints[-1]]) == ("0", "")
        expected.append("conflict: the counters that it needs are taken")
        assert said.count("conflict") == 1
    for text in (said, caveats(product)):
        assert [words for words in expected if words not in text] == []


def test_where_counting_is_forbidden_nothing_is_listed_and_regions_are_timed(product, program):
    sandbox = refusing(product, "perf_event_open", "EPERM")
    native = run([sandbox, product.command, "avail", "--native", "-a", "--format", "json"])
    assert json.loads(native.stdout).get("native_events", []) == []
    doctor = run([sandbox, product.command, "doctor"], check=False)
    assert doctor.returncode == 1 and re.search("FAILED +permission", doctor.stdout)

    said = product.profile([sandbox, program, "pages"], {"MPITALLY_EVENTS": "faults"}).stderr
    assert sum("faults: permission denied" in line for line in our_lines(said)) == 1
    row = regions(product)["touch"]
    assert row["faults"] == "" and float(row["seconds"]) > 0.001
    assert "faults: permission denied" in caveats(product)


def test_an_ordinary_user_never_gets_zero_context_switches(product, program):
    with as_nobody(product, program) as run_as_nobody:
        env = {"MPITALLY_EVENTS": "os", "MPITALLY_OUTPUT": "p.h5"}
        job = run_as_nobody([f"./{program.name}", "pages"], env)
        table = run_as_nobody("bin/mpitally export p.h5 --format csv --table regions".split())
        stat = run_as_nobody("bin/mpitally stat -e os --format json true".split())
        doctor = run_as_nobody(["bin/mpitally", "doctor"])
    (row,) = csv.DictReader(io.StringIO(table.stdout))
    assert 2000 <= float(row["page-faults"]) <= 2010
    counted = {event["name"]: event["value"] for event in json.loads(stat.stdout)["events"]}
    assert counted["page-faults"] > 0 and doctor.returncode == 0
    if paranoia() == 2:
        assert row["context-switches"] == "" and counted["context-switches"] is None
        assert "it happens only in the kernel" in job.stderr
    else:
        assert float(row["context-switches"]) >= 1
