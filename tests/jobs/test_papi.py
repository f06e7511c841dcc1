"""Programs written for PAPI, compiled against the installed mpitally-papi."""

import fcntl
import os
import re
import shutil
import signal
from pathlib import Path

import pytest
from endings import processes
from harness import OPENMPI, PROGRAMS, our_lines, run, started, wait_until
from ordinary_user import as_nobody

pytestmark = pytest.mark.usefixtures("counters")
SCENARIOS = """counting attach_child attach_thread threads fork_and_inherit overflow breakpoints
    kernel_share bad_arguments descriptions histograms process""".split()


@pytest.fixture(scope="module")
def program(product):
    return product.build("papi_software.c", None, "mpitally-papi", ["-pthread"])


@pytest.fixture(scope="module")
def run_as_nobody(product, program):
    with as_nobody(product, program) as function:
        yield function


def expect_success(result):
    if result.returncode == 77:
        pytest.skip("this machine lacks the events")
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_event_sets(program, scenario):
    expect_success(run([program, scenario], check=False))
    if scenario != "bad_arguments":
        assert not list(Path().iterdir()), "a program without regions leaves no profile"


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_event_sets_as_an_ordinary_user(run_as_nobody, program, scenario):
    expect_success(run_as_nobody([f"./{program.name}", scenario]))


def test_user_events_drive_sets_and_rates(program):
    Path("events.csv").write_text(
        "PRESET,PAPI_FP_OPS,DERIVED_POSTFIX,N0|2|*|,page-faults\n"
        "EVENT,BROKEN,DERIVED_INFIX,N0+,page-faults\n"
        "PRESET,PAPI_FP_INS,NOT_DERIVED,page-faults\n"
        "EVENT,THRICE,DERIVED_ADD,PAPI_FP_OPS,perf::PAGE-FAULTS\n"
    )
    result = run([program, "user_events"], {"PAPI_USER_EVENTS_FILE": "events.csv"})
    assert our_lines(result.stderr) == ["mpitally: events.csv:2: the formula lacks an operand"]


def test_a_serial_programs_regions_make_a_profile_and_a_report(product, program):
    Path("events.csv").write_text("EVENT,TWICE,DERIVED_INFIX,2*N0,page-faults\nnonsense\n")
    variables = {
        "PAPI_EVENTS": "perf::PAGE-FAULTS, TWICE,PAPI_TOT_INZ",
        "PAPI_USER_EVENTS_FILE": "events.csv",
        "PAPI_OUTPUT_DIRECTORY": Path.cwd() / "out",
        "PAPI_REPORT": 1,
    }
    result = run([program, "regions"], variables)
    assert "outer" in result.stdout and "inner" in result.stdout
    assert sum("nearest name is PAPI_TOT_INS" in line for line in our_lines(result.stderr)) == 1
    assert sum("events.csv:2: 'nonsense'" in line for line in our_lines(result.stderr)) == 1
    (profile,) = Path("out").glob("*.h5")
    rows = {row["path"]: row for row in product.table("regions", profile)}
    inner = rows["outer/inner"]
    assert (inner["calls"], inner["parent_region_id"]) == ("4", rows["outer"]["region_id"])
    assert 1000 <= float(inner["perf::PAGE-FAULTS"]) <= 1010
    assert float(inner["TWICE"]) == 2 * float(inner["perf::PAGE-FAULTS"])
    assert 1300 <= float(rows["outer"]["perf::PAGE-FAULTS"]) <= 1350
    assert inner.get("PAPI_TOT_INZ", "") == ""


def test_a_program_whose_report_cannot_be_printed_still_obeys_sigterm(program):
    reading, writing = os.pipe()
    os.write(writing, bytes(fcntl.fcntl(writing, fcntl.F_GETPIPE_SZ)))
    with open(reading), started([program, "regions"], {"PAPI_REPORT": 1}, stdout=writing) as job:
        os.close(writing)
        wait_until(lambda: processes("mpitally report"), "the report")
        job.terminate()
        assert job.wait(30) == -signal.SIGTERM
    wait_until(lambda: not processes(), "the report to meet the closed pipe")


def test_a_job_of_papi_programs_has_one_profile_and_one_complaint(product, program):
    Path("events.csv").write_text("nonsense\n")
    env = {"PAPI_EVENTS": "faults=instant,minor-faults", "PAPI_USER_EVENTS_FILE": "events.csv"}
    result = product.profile([*OPENMPI.launch(2), program, "regions"], env)
    assert result.stderr.count("events.csv:1") == 1
    rows = [row for row in product.table("regions") if row["region"] == "inner"]
    assert [row["rank"] for row in rows] == ["0", "1"]
    for row in rows:
        assert 1000 <= float(row["minor-faults"]) <= 1010 and 1300 <= float(row["faults"]) < 1400


def test_a_ranks_total_has_its_threads_and_not_its_children(product, program):
    product.profile([program, "workers"], {"MPITALLY_EVENTS": "page-faults"})
    assert 1000 <= float(product.table("regions")[0]["page-faults"]) <= 1200
    assert 6000 <= float(product.table("ranks")[0]["page-faults"]) <= 6500


@pytest.mark.parametrize("flags", [[], ["-DPREPROCESSED"]])
def test_fortran(product, flags):
    if not shutil.which("gfortran"):
        pytest.skip("needs gfortran")
    program = product.build("papi_fortran.F90", None, "mpitally-papi", flags)
    assert 400 <= int(product.profile([program]).stdout) <= 420
    assert [row["path"] for row in product.table("regions")] == ["touch"]


@pytest.fixture
def real_papi():
    prefix = os.environ.get("MPITALLY_TEST_PAPI")
    if not prefix:
        pytest.skip("set MPITALLY_TEST_PAPI to the prefix of an installed PAPI 7.2")
    return prefix


def test_presets_have_the_codes_and_filters_of_the_real_papi(product, real_papi):
    def presets(*command):
        return re.findall(r"^(PAPI_\w+) +(0x80\w+)", run(command).stdout, re.MULTILINE)

    for name in "br cache cnd fp ins idl l1 l2 l3 mem msc tlb".split():
        expected = presets(f"{real_papi}/bin/papi_avail", f"--{name}")
        assert expected and presets(product.command, "avail", f"--{name}") == expected, name


def test_return_codes_are_those_of_the_real_papi(product, real_papi):
    libraries = f"{real_papi}/lib"
    linking = [f"-I{real_papi}/include", f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lpapi"]
    run(["cc", PROGRAMS / "papi_walk.c", "-o", "real", *linking])
    ours = product.build("papi_walk.c", None, "mpitally-papi")
    seen = set()
    for seed in range(40):
        expected = run(["./real", seed, 1000], check=False)
        expect_success(expected)
        lines = run([ours, seed, 1000]).stdout.splitlines()
        for step, (line, real) in enumerate(zip(lines, expected.stdout.splitlines(), strict=True)):
            assert line == real, f"seed {seed}, after {lines[max(step - 12, 0) : step]}"
        seen.update(line.partition(": ")[2] for line in lines)
    assert {"PAPI_stop(set, output) = 0", "PAPI_start(set) = -10"} <= seen
