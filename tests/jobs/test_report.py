"""The report, export and top commands, as a user runs them."""

import contextlib
import fcntl
import json
import os
import pty
import re
import select
import shutil
import signal
import struct
import termios
from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import OPENMPI, SANITIZER, run, started, wait_until


@pytest.fixture(scope="module")
def profile(product, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "job.h5"
    program = product.build("faults.c", flags=["-pthread"])
    run([*OPENMPI.launch(4), program, "straggler", 1.5], {"MPITALLY_OUTPUT": path})
    return path


class Terminal:
    def __init__(self):
        self.ours, self.theirs = pty.openpty()
        self.resize(50, 120)

    def resize(self, rows, columns):
        fcntl.ioctl(self.ours, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def read_until(self, end):
        text = b""
        while not text.endswith(end.encode()):
            assert select.select([self.ours], [], [], 60)[0], f"no {end!r} after {text!r}"
            text += os.read(self.ours, 1)
        return text.decode()

    def close(self):
        os.close(self.ours)
        os.close(self.theirs)


@pytest.fixture
def terminal():
    with contextlib.closing(Terminal()) as made:
        yield made


def test_the_text_fits_a_screen_and_agrees_with_json_and_csv(product, profile):
    text = product.cli("report", profile).stdout
    assert len(text.splitlines()) <= 50
    everything = product.cli("report", profile, "--all").stdout
    assert max(map(len, (text + everything).splitlines())) <= 100
    assert "\x1b" not in text

    report = product.report(profile)
    assert (report["schema"], report["complete"], report["ranks"]) == (1, True, 4)
    ranks = product.table("ranks", profile)
    useful = [float(row["run_seconds"]) - float(row["run_mpi_seconds"]) for row in ranks]
    efficiency = report["efficiency"]
    assert efficiency["load_balance"] == pytest.approx(sum(useful) / 4 / max(useful))
    assert f"Parallel efficiency {efficiency['parallel']:.2f} =" in text

    rows = [row for row in product.table("regions", profile) if row["path"] == "step/solve"]
    (solve,) = [line for line in report["regions"] if line["path"] == "step/solve"]
    assert [row["calls"] for row in rows] == ["20"] * 4
    assert solve["seconds"]["max"] == float(rows[3]["seconds"])
    contended = any(caveat["kind"] == "contention" for caveat in report["caveats"])
    assert report["waiting"][0]["late_ranks"] in ([[3], []] if contended else [[3]])

    chosen = ("report", profile, "--format", "json", "--rank", 1, "--region", "solve")
    (solve,) = json.loads(product.cli(*chosen).stdout)["regions"]
    assert solve["seconds"]["mean"] == float(rows[1]["seconds"])


@pytest.mark.parametrize(
    ("options", "code", "cause"),
    [
        (["--region", "sovle"], 1, "no region 'sovle'"),
        (["--rank", "4"], 1, "no rank 4"),
        (["--top", "0"], 2, "--top"),
        (["--top", "1.5"], 2, "--top is '1.5' but must be a whole number"),
        (["other.h5"], 2, "the form is 'mpitally report PROFILE"),
        (["--sort", "size"], 2, "one of time"),
        (["-o", "absent/report.txt"], 1, "absent/report.txt: No such file"),
    ],
)
def test_a_wrong_option_is_named(product, profile, options, code, cause):
    result = product.cli("report", profile, *options, check=False)
    assert (result.returncode, result.stdout) == (code, "")
    assert cause in result.stderr


def test_output_goes_to_a_file_but_never_over_a_profile(product, profile):
    before = profile.read_bytes()
    assert product.cli("export", profile, "-o", profile, check=False).returncode == 1
    assert profile.read_bytes() == before
    product.cli("export", profile, "-o", "regions.csv")
    assert os.listdir() == ["regions.csv"]
    assert Path("regions.csv").read_text() == product.cli("export", profile).stdout


def test_output_hides_no_journal_and_replaces_none(product, profile):
    shutil.copy(Path(__file__).parent / "formats" / "version-1.journal", "killed.h5.journal")
    shutil.copy("killed.h5.journal", "renamed")
    for name, cause in [("killed.h5", "a killed job"), ("renamed", "holds a profile")]:
        result = product.cli("report", profile, "-o", name, check=False)
        assert result.returncode == 1 and cause in result.stderr
    Path("my.journal.txt").write_text("an older report")
    product.cli("report", profile, "-o", "my.journal.txt")
    assert "Parallel efficiency" in Path("my.journal.txt").read_text()


@pytest.mark.skipif(bool(SANITIZER), reason="under a sanitizer the cap on memory is too low")
def test_running_out_of_memory_is_said_in_words(product, profile):
    with h5py.File(shutil.copy(profile, "large.h5"), "r+") as file:
        del file["peers/rank"]
        ranks = np.zeros(40_000_000, "i1")
        file.create_dataset("peers/rank", data=ranks, compression="gzip", compression_opts=1)
    capped = ["prlimit", f"--as={512 << 20}", product.command]
    result = run([*capped, "export", "large.h5", "--table", "peers"], check=False)
    assert (result.returncode, result.stderr) == (1, "mpitally: out of memory\n")


def test_a_killed_rank_has_no_usage_for_its_last_moments(product):
    job = [*OPENMPI.launch(1), product.build("faults.c", flags=["-pthread"]), "healthy", 100]
    top = [product.command, "top", "profile.h5", "--once"]
    with started(job, {"MPITALLY_OUTPUT": "profile.h5", "MPITALLY_INTERVAL": "0.1"}) as running:
        wait_until(lambda: "Now in" in run(top, check=False).stdout, "a region")
        wait_until(lambda: len(product.table("timeline")) > 2, "readings")
        rank = json.loads(product.cli("export", "profile.h5", "--format", "json").stdout)["ranks"][
            0
        ]
        os.kill(rank["pid"], signal.SIGKILL)
        running.wait(60)
    wait_until(Path("profile.h5").exists, "the profile")
    first, *_, last = product.table("timeline")
    assert float(last["time"]) > float(first["time"]) and float(first["cpu_seconds"]) >= 0
    assert (last["cpu_seconds"], last["read_bytes"], last["resident_bytes"]) == ("", "", "")


@pytest.mark.parametrize("no_color", [None, "1"])
def test_a_terminal_gets_colour_unless_it_is_declined(product, profile, terminal, no_color):
    env = {"NO_COLOR": no_color, "TERM": "xterm"}
    with started([product.command, "report", profile], env, stdout=terminal.theirs):
        assert ("\x1b[" in terminal.read_until("--all")) == (no_color is None)


def test_the_report_fits_a_small_window_and_keeps_its_answer(product, profile, terminal):
    terminal.resize(24, 80)
    with started([product.command, "report", profile], {"NO_COLOR": "1"}, stdout=terminal.theirs):
        text = terminal.read_until("--all")
    assert len(text.splitlines()) < 24 and max(map(len, text.splitlines())) <= 80
    assert "Parallel efficiency" in text and "solve" in text


def test_one_rank_without_regions_or_events_gets_what_can_be_said(product):
    job = [*OPENMPI.launch(1), product.build("faults.c", flags=["-pthread"]), "threads", 0]
    product.profile(job, {"MPITALLY_EVENTS": "none"})
    report = product.report()
    assert (report["findings"], report["regions"], report["metrics"]) == ([], [], [])
    assert report["efficiency"]["load_balance"] == 1 >= report["efficiency"]["parallel"] >= 0
    text = product.cli("report", "profile.h5", "--all").stdout
    assert "With one rank" in text and "marks no regions" in text
    assert not re.search(r"\b(nan|inf)\b", text, re.IGNORECASE)


def test_a_rank_without_data_is_named_and_left_out(product):
    program = product.build("faults.c", flags=["-pthread"])
    unprofiled = ["-n", 1, "env", "MPITALLY_ENABLE=0", program, "healthy", 0.2]
    launch = [*OPENMPI.launch(2), program, "healthy", 0.2, ":", *unprofiled]
    product.profile(launch, {"MPITALLY_WAIT": "0.2"})
    report = product.report()
    assert (report["complete"], report["ranks"], report["findings"]) == (False, 3, [])
    assert 0 < report["efficiency"]["parallel"] <= 1
    text = product.cli("report", "profile.h5").stdout
    assert "2 of 3 ranks finished (1 rank without data)" in text
    assert "left no data" in text and "leave out the 1 rank without data" in text


def test_top_ends_with_the_job_and_leaves_its_last_frame(product):
    job = [*OPENMPI.launch(2), product.build("faults.c", flags=["-pthread"]), "healthy", 100]
    top = [product.command, "top", "job.h5"]
    with started(job, {"MPITALLY_OUTPUT": "job.h5"}) as running:
        wait_until(lambda: "Running: 2 ranks" in run([*top, "--once"], check=False).stdout, "ranks")
        with started([*top, "--interval", "0.2"]) as viewer:
            assert "faults" in viewer.stdout.readline()
            running.terminate()
            frames, _ = viewer.communicate(timeout=60)
    assert viewer.returncode == 0 and "\x1b" not in frames
    assert "Incomplete: 0 of 2 ranks" in frames


def test_top_follows_a_job_and_a_resized_window_and_restores_the_terminal(product, terminal):
    job = [*OPENMPI.launch(3), product.build("faults.c", flags=["-pthread"]), "straggler", 100]
    top = [product.command, "top", "job.h5"]
    with started(job, {"MPITALLY_OUTPUT": "job.h5", "MPITALLY_INTERVAL": "0.2"}):
        wait_until(lambda: "Now in step" in run([*top, "--once"], check=False).stdout, "a region")
        ends = {"stdin": terminal.theirs, "stdout": terminal.theirs}
        plain = {"NO_COLOR": "1", "TERM": "xterm"}
        with started([*top, "--interval", "0.2"], plain, **ends) as viewer:
            frame = terminal.read_until("q quits")
            assert "Running: 3 ranks" in frame and "Slowest" in frame and "Now in step" in frame
            terminal.read_until("a second")

            def fits():
                frame = terminal.read_until("q quits").split("\x1b[H")[-1]
                lines = frame.replace("\x1b[K", "").splitlines()
                return len(lines) <= 6 and max(map(len, lines)) <= 30

            terminal.resize(6, 30)
            wait_until(fits, "a smaller frame")
            os.write(terminal.ours, b"q")
            terminal.read_until("\x1b[?1049l")
            assert viewer.wait(60) == 0
        assert termios.tcgetattr(terminal.theirs)[3] & termios.ECHO


@pytest.mark.parametrize(
    ("word", "hint"),
    [("job.h5", "'mpitally report job.h5'"), ("srun", "'mpitally run -- srun ...'")],
)
def test_a_forgotten_command_gets_a_hint(product, word, hint):
    refusal = product.cli(word, check=False)
    assert refusal.returncode == 2 and hint in refusal.stderr
