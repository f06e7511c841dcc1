"""Slow output is traced to its file and to the user's line. tests/benchmarks/io checks savings."""

import re
import shutil
from pathlib import Path

import pytest
from harness import OPENMPI, PROGRAMS

KINDS = ("slow_io", "formatting")


def run_fault(product, fault, state, length=(120,)):
    command = [product.build("output_faults.c"), fault, state, *length]
    product.profile([*OPENMPI.launch(2), *command])
    return product.report()


def about_output(report):
    return [finding for finding in report["findings"] if finding["kind"] in KINDS]


@pytest.mark.parametrize(
    ("fault", "kind", "file", "words"),
    [
        ("many_files", "slow_io", "field_*_*.dat", "many small files"),
        ("scratch", "slow_io", "scratch.", "creates, writes and removes"),
        ("small_writes", "slow_io", "values_", "small pieces, of 16 B"),
        ("one_writer", "slow_io", "restart_0_00000.dat", "Rank 0 writes"),
        ("tiny_mpi_io", "slow_io", "shared.dat", "small pieces, of 32 B"),
        ("printing", "formatting", "table_", "numbers into text"),
        ("parsing", "formatting", "input_", "text into numbers"),
    ],
)
def test_a_habit_is_named_with_its_file_and_line(product, counters, fault, kind, file, words):
    # Output that costs less than 0.2 s is no finding, so a fast machine must take more steps.
    (finding,) = about_output(run_fault(product, fault, "slow", length=(120, 1.5)))
    assert finding["kind"] == kind
    assert Path(finding["file"]).name.startswith(file)
    assert fault in finding["stack"].split(";")
    assert words in finding["message"]
    assert re.search(r"output_faults\.c:\d+", finding["message"])


@pytest.mark.parametrize("fault", ["healthy", "small_writes", "printing"])
def test_a_job_without_the_habit_is_not_accused(product, fault):
    report = run_fault(product, fault, "fixed")
    assert about_output(report) == []
    assert any("result_" in line["file"] for line in report["io"]["files"])


def test_the_report_lists_files_and_says_how_much_was_seen(product):
    io = run_fault(product, "too_often", "slow", length=(10,))["io"]
    restart = next(line for line in io["files"] if line["file"].endswith("restart_0_00000.dat"))
    assert restart["bytes_written"] == 40 * (8 << 20)
    assert restart["stack"].endswith("main;too_often")
    assert 0.99 < io["coverage"] <= 1
    text = product.cli("report", "profile.h5", "--all").stdout
    assert re.search(r"restart_0_00000.dat +posix .* 336 MB +40 ", text)
    assert "The I/O probe saw" in " ".join(text.split())


def test_counter_readings_are_not_the_programs_reads(product, counters):
    Path("regions.c").write_text(
        "#include <mpitally/mpitally.h>\n"
        "int main(void) { for (int each = 0; each < 20000; ++each)"
        ' { mpitally_region_begin("a"); mpitally_region_end("a"); } }'
    )
    program = product.build(Path("regions.c").resolve(), mpi=None)
    product.profile([program], {"MPITALLY_EVENTS": "page-faults"})
    # The 40,000 readings are 1.3 MB.
    assert int(product.table("ranks")[0]["read_bytes"]) < 10_000


@pytest.mark.slow
def test_lammps_output_agrees_with_its_own_timer(product, counters):
    if not shutil.which("lmp"):
        pytest.skip("lmp is not installed")

    def melt(every):
        command = ["lmp", "-in", PROGRAMS / "real" / "dump.lammps", "-var", "every", every]
        # At the default rate, a job of a second has too few samples to give a share within 5%.
        launch = [*OPENMPI.launch(2), product.command, "exec"]
        job = product.profile([*launch, *command], {"MPITALLY_SAMPLE_RATE": 997})
        return job.stdout, product.report()

    log, report = melt(1)
    (finding,) = about_output(report)
    assert "Dump::write" in finding["stack"]
    assert finding["file"].endswith("/atoms.dump")
    output = float(re.search(r"Output +\|[^|]+\| *([\d.]+)", log)[1])
    loop = float(re.search(r"Loop time of ([\d.]+)", log)[1])
    assert finding["saving_seconds"] == pytest.approx(output, abs=0.05 * loop)
    assert about_output(melt(250)[1]) == []
