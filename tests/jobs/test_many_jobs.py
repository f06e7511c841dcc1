"""`mpitally jobs`, on real jobs and on profiles with planted values."""

import csv
import io
import json
import os
import pty
import pwd
import re
import shutil
import signal
import time
import zlib
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from browser import chromium
from centre import DAY, MARCH, busy_month, job
from endings import QUICK_SNAPSHOTS, await_snapshot, kill, processes
from harness import OPENMPI, SANITIZER, our_lines, run, started, wait_until
from ordinary_user import NOBODY
from synthetic import per_rank, put_tables

FORMATS = Path(__file__).with_name("formats")
MARKUP = '=1+1,"x"\\\n<!--<b id="bold">&amp;\x1b[2J'


class Jobs:
    def __init__(self, product):
        self.product = product

    def __call__(self, *arguments, **options):
        env = {"XDG_CACHE_HOME": Path.cwd() / ".cache", "TZ": "UTC", **options.pop("env", {})}
        return self.product.cli("jobs", *arguments, env=env, **options)

    def rows(self, *arguments, **options):
        return json.loads(self(*arguments, "--format", "json", **options).stdout)

    def files(self, *arguments, **options):
        return sorted(Path(row["file"]).stem for row in self.rows(*arguments, **options))


@pytest.fixture
def jobs(product):
    return Jobs(product)


@pytest.fixture
def spool():
    """Of 4, 4, 8 and 2 core-hours. Balancing the second would save half; the third was killed."""
    job("spool/a/healthy.h5")
    job("spool/a/uneven.h5", [1200, 1200, 1200, 3600], program="Mesher", day=1)
    job("spool/b/deep/killed.h5", [7200] * 4, ["n1", "n2"], day=2, signal=signal.SIGTERM)
    job("spool/b/small.h5", [3600] * 2, ["n3"], program="post process", day=3)
    Path("spool/a/notes.txt").write_text("not a profile")
    return "spool"


def need_root():
    if os.geteuid() != 0:
        pytest.skip("needs root, to give files to other users")


def skipped(result):
    found = (
        re.fullmatch(r"mpitally: skipped (.*?): (.*)", line) for line in our_lines(result.stderr)
    )
    return {Path(each[1]).name: each[2] for each in found if each}


def test_each_job_has_a_row_and_the_largest_loss_comes_first(product, jobs, spool):
    rows = jobs.rows(spool, "./spool/a", "spool/a/healthy.h5")
    told = [(Path(r["file"]).stem, r["status"], r["ending"], r["cause"]) for r in rows]
    finding = product.report("spool/a/uneven.h5")["findings"][0]
    assert told == [
        ("killed", "incomplete", "killed", "killed"),
        ("uneven", "complete", "finished", finding["kind"]),
        ("healthy", "complete", "finished", "none"),
        ("small", "complete", "finished", "none"),
    ]
    assert [row["core_hours"] for row in rows] == [8, 4, 4, 2]
    assert [row["lost_core_hours"] for row in rows] == pytest.approx([8, 2, 0, 0])
    assert (rows[1]["ranks"], rows[1]["seconds"], rows[1]["load_balance"]) == (4, 3600, 0.5)
    assert rows[1]["started"] == "2026-03-02T12:00:00Z"
    text = jobs(spool, "--top", "3").stdout
    assert text.startswith("4 jobs used 18 core-hours and lost 10 (56%).\n")
    assert "1 job hit a time limit or was cancelled, with 8 core-hours." in text
    assert "healthy.h5" in text and "small.h5" not in text and "(1 more row)" in text


def test_the_savings_of_two_causes_are_not_added(product, jobs):
    path = job("spool/both.h5", (3600, 1200, 1200, 1200), startup=1200.0)
    savings = [finding["saving_seconds"] for finding in product.report(path)["findings"]]
    assert savings == pytest.approx([1800, 1200], rel=0.01)
    assert jobs.rows("spool")[0]["lost_core_hours"] == pytest.approx(4 * 1800 / 3600)


def test_sums(jobs, spool):
    def sums(key):
        rows = jobs.rows(spool, "--by", key)
        return [(r[key], r["jobs"], r["core_hours"], round(r["lost_core_hours"], 6)) for r in rows]

    assert sums("program") == [("solver", 2, 12, 8), ("Mesher", 1, 4, 2), ("post process", 1, 2, 0)]
    assert sums("host") == [("n1", 3, 12, 6), ("n2", 1, 4, 4), ("n3", 1, 2, 0)]
    assert sums("cause")[::2] == [("killed", 1, 8, 8), ("none", 2, 6, 0)]
    assert sums("user") == [(pwd.getpwuid(os.geteuid()).pw_name, 4, 18, 10)]
    assert [day for day, *_ in sums("day")] == [f"2026-03-0{day}" for day in (1, 2, 3, 4)]


def test_filters_take_what_people_type(jobs, spool):
    assert jobs.files(spool, "--since", "2026-03-02", "--until", " 2026/3/3") == [
        "killed",
        "uneven",
    ]
    assert jobs.files(spool, "--until", "2026-03-02T11:59") == ["healthy"]
    assert jobs.files(spool, "--until", "2026-03-02", env={"TZ": "UTC-13"}) == ["healthy"]
    exported = ["--since", "2026-03-02T12:00:00Z", "--until", "2026-03-02T12:00:00Z"]
    assert jobs.files(spool, *exported, env={"TZ": "UTC-13"}) == ["uneven"]
    assert jobs.files(spool, "--program", "mesher; Post Process") == ["small", "uneven"]
    job("spool/new.h5", day=(Path("spool").stat().st_mtime - 1772366400) / 86400 - 3)
    assert jobs.files(spool, "--since", "1 Week", "--until", "48h") == ["new"]
    assert jobs.files(spool, "--since", "4d", "--until", "Yesterday") == ["new"]
    assert jobs.files(spool, "--since", "today") == []
    assert "the filters leave none of 5 jobs" in jobs(spool, "--user", "no-such").stderr
    for date in ("2026-02-30", "1.3.2026", "2026", "6m", "soon"):
        refusal = jobs(spool, "--since", date, check=False)
        assert refusal.returncode == 2 and f"--since is '{date}' but must be" in refusal.stderr


def test_the_user_is_the_owner_with_whose_rights_the_file_is_read(jobs, spool):
    need_root()
    job("spool/a/theirs.h5", owner=NOBODY).chmod(0o600)
    job("spool/a/nameless.h5", owner=54321)
    job("spool/a/locked.h5", owner=NOBODY).chmod(0)
    job("spool/archive/kept.h5", owner=NOBODY).parent.chmod(0o700)
    assert jobs.files(spool, "--user", pwd.getpwuid(NOBODY).pw_name.upper()) == ["kept", "theirs"]
    assert [row["user"] for row in jobs.rows(spool, "--user", "54321")] == ["54321"]
    assert skipped(jobs(spool)) == {"locked.h5": "it cannot be read: Permission denied"}


def test_a_second_run_reads_only_what_is_new(jobs, spool):
    def counts(*more):
        result = jobs(spool, "--verbose", "--format", "csv", *more)
        return re.search(r"(\d+) read, (\d+) from", result.stderr).groups(), result.stdout

    first, second = counts(), counts()
    assert (first[0], second[0]) == (("4", "0"), ("0", "4")) and first[1] == second[1]
    job("spool/new.h5")
    changed = Path("spool/a/healthy.h5")
    before = changed.stat()
    job(changed, program="SOLVER")
    os.utime(changed, ns=(before.st_atime_ns, before.st_mtime_ns))
    Path("spool/b/small.h5").unlink()
    numbers, text = counts()
    assert numbers == ("2", "2") and "SOLVER" in text and "small" not in text
    cache = Path(".cache/mpitally/jobs")
    assert cache.stat().st_mode & 0o077 == 0 and b"small" not in cache.read_bytes()
    cache.write_bytes(cache.read_bytes().replace(b"Mesher", b"Masher"))
    assert counts() == counts("--no-cache") == (("4", "0"), text)
    refusal = jobs(spool, "--cache", "spool/a/notes.txt", check=False)
    assert refusal.returncode == 1 and "is not overwritten" in refusal.stderr


def test_the_files_and_journals_of_the_release_are_read(product, jobs):
    for old in FORMATS.iterdir():
        Path(old.name + ".d").mkdir()
        shutil.copy(old, Path(old.name + ".d", old.name.replace(".journal", ".h5.journal")))
    rows = jobs.rows(".")
    assert len(rows) == len(list(FORMATS.iterdir()))
    for row in rows:
        report = product.report(row["file"])
        assert row["ranks"] == report["ranks"]
        assert row["parallel_efficiency"] == report["efficiency"]["parallel"]


def test_a_real_job_while_it_runs_when_it_is_killed_and_once_recovered(product, jobs):
    def told():
        return [(r["file"], r["ending"], r["ranks"], r["program"]) for r in jobs.rows(".")]

    with started([*OPENMPI.launch(2), product.build("endings.c"), "hold"], QUICK_SNAPSHOTS) as live:
        await_snapshot(product, 2)
        assert told() == [("./profile.h5.journal", "running", 2, "endings")]
        kill(processes())
        live.wait(30)
    wait_until(lambda: told() == [("./profile.h5.journal", "killed", 2, "endings")], "its end")
    [row] = jobs.rows("profile.h5")
    assert row["lost_core_hours"] == row["core_hours"] > 0
    journal = Path("profile.h5.journal").read_bytes()
    product.cli("recover", "profile.h5")
    Path("profile.h5.journal").write_bytes(journal)
    assert told() == [("./profile.h5", "killed", 2, "endings")]


def test_a_partly_damaged_journal_and_a_job_of_the_future_are_named_and_skipped(jobs, spool):
    journal = bytearray((FORMATS / "probes-2.journal").read_bytes())
    journal[len(journal) // 2] ^= 0xFF
    Path("spool/torn.h5.journal").write_bytes(journal)
    job("spool/future.h5", day=(time.time() - MARCH) / DAY + 2)
    for _ in ("read", "cached"):
        result = jobs(spool)
        assert skipped(result) == {
            "torn.h5.journal": "part of torn.h5.journal is damaged and was skipped; "
            "'mpitally recover' makes a file of the rest",
            "future.h5": "its job starts in the future",
        }
        assert result.stdout.startswith("4 jobs used 18 core-hours")


def test_the_pieces_of_a_job_add_up_to_its_core_hours(jobs):
    for host in (0, 1):
        with h5py.File(job(f"piece-{host}.h5", hosts=("n1", "n2")), "r+") as file:
            absent = file["ranks/host_id"][:] != host
            file["ranks/state"][absent], file["ranks/host_id"][absent] = 0, -1
    assert [(row["host"], row["core_hours"]) for row in jobs.rows(".", "--by", "host")] == [
        ("n1", 2),
        ("n2", 2),
    ]


def test_a_hang_counts_whole_and_tells_how_long_it_stood_still(jobs):
    with h5py.File(job("hung.h5", [3600] * 2, signal=signal.SIGTERM), "r+") as file:
        file["ranks/progressed_at"], file["ranks/mpi_calls"] = [900.0] * 2, [10] * 2
        file["sites/site_id"], file["sites/function"], file["sites/kind"] = [0], [b"MPI_Recv"], [4]
        for table in ("threads", "waits"):
            file[f"{table}/rank"], file[f"{table}/thread"] = [0, 1], [0, 0]
        file["threads/site_id"], file["threads/in_call"] = [0, 0], [True] * 2
        file["threads/entered_at"], file["threads/pending"] = [900.0] * 2, [1, 1]
        file["waits/kind"], file["waits/peer"] = [0, 0], [1, 0]
    [row] = jobs.rows(".", "--by", "ending")
    assert (row["ending"], row["lost_core_hours"], row["stalled_core_hours"]) == ("hang", 2, 1.5)
    hung = "1 job hung, using 2 core-hours, of which 1.5 came after the hang began."
    assert hung in jobs(".").stdout


def test_cores_are_the_working_threads_that_have_room(jobs):
    for name, seconds, cpus in (
        ("room", 60, "0-7"),
        ("crowded", 60, "0-2"),
        ("brief", 0.02, "0-7"),
    ):
        with h5py.File(job(f"{name}.h5", [seconds] * 2), "r+") as file:
            file["ranks/affinity"] = [cpus.encode()] * 2
            put_tables(file, {"thread_summary": per_rank(2, [{"threads": 3, "cores": 3}])})
    cores = {row["file"]: row["cores"] for row in jobs.rows(".")}
    assert cores == {"./room.h5": 6, "./crowded.h5": 3, "./brief.h5": 2}


def test_a_slow_host_is_found_among_200_jobs(jobs):
    busy_month("spool", slow_host="n07")
    [host] = jobs.rows("spool", "--table", "slow_hosts")
    assert (host["host"], host["programs"]) == ("n07", 6)
    assert host["slowness"] == pytest.approx(1.3, abs=0.05)
    assert "n07 took 1." in jobs("spool").stdout


def test_no_host_is_accused_without_a_slow_one(jobs):
    busy_month("spool")
    # One program that always has more to do in the same place is no evidence either.
    for number in range(12):
        job(f"spool/same-{number}.h5", [100, 150, 100], ["n03", "n05", "n09"], "same", number)
    assert jobs.rows("spool", "--by", "user")[0]["jobs"] == 212
    assert jobs.rows("spool", "--table", "slow_hosts") == []
    assert jobs.rows("spool", "--table", "slowdowns") == []


@pytest.mark.slow
def test_a_slow_host_is_found_by_jobs_of_one_host(jobs):
    for program in range(5):
        for host in range(5):
            job(f"{program}-{host}.h5", [900 if host == 2 else 600], [f"n{host}"], f"app{program}")
    [host] = jobs.rows(".", "--table", "slow_hosts")
    assert (host["host"], host["slow_jobs"], host["slowness"]) == ("n2", 5, 1.5)
    assert host["lost_core_hours"] == pytest.approx(5 * 300 / 3600)


def slower_since_the_ninth(days=16):
    noise = np.random.default_rng(2).normal(1, 0.02, days)
    for day in range(days):
        new = {"library": "/opt/ann/libblas.so.4", "modules": "gcc/12:blas/4"} if day >= 8 else {}
        job(f"spool/slower-{day}.h5", [(5400 if new else 3600) * noise[day]] * 2, day=day, **new)
    return noise


def test_a_slowdown_is_dated_and_shown_beside_the_changed_libraries(jobs):
    for day, noise in enumerate(slower_since_the_ninth()):
        times = [(3600 if day < 8 else 5400) * noise] * 2
        job(f"spool/larger-{day}.h5", times, program="larger", day=day, arguments=day >= 8)
        job(f"spool/input-{day}.h5", times, program="input", day=day, sent=900 if day < 8 else 1200)
        job(f"spool/faster-{day}.h5", times, program="faster", day=-day)
        job(f"spool/once-{day}.h5", [9000 if day == 14 else 3600], program="once", day=day)
    [step] = jobs.rows("spool", "--table", "slowdowns")
    assert (step["program"], step["since"], step["until"]) == (
        "solver",
        "2026-03-09T12:00:00Z",
        None,
    )
    assert step["removed"] == "library /usr/lib/libblas.so.3"
    assert step["added"] == "library /opt/ann/libblas.so.4; module blas/4"
    assert step["lost_core_hours"] == pytest.approx(8, rel=0.1)
    assert "New: library /opt/ann/libblas.so.4 and module blas/4." in " ".join(
        jobs("spool").stdout.split()
    )
    for day in range(16):
        job(f"plain/{day}.h5", [3600 if day < 8 else 5400], day=day)
    assert "No change of its software is seen" in " ".join(jobs("plain").stdout.split())
    for day in range(16, 24):
        job(f"spool/mended-{day}.h5", [3600] * 2, day=day)
    assert [s["until"] for s in jobs.rows("spool", "--table", "slowdowns")] == [
        "2026-03-17T12:00:00Z"
    ]


def test_a_log_named_after_the_job_does_not_hide_a_slowdown(jobs):
    for day in range(16):
        about = {"id": f"{5000 + day}.0", "arguments": f"-log log.{5000 + day}"}
        job(f"{day}.h5", [3600 if day < 8 else 5400], day=day, **about)
    assert [row["jobs_after"] for row in jobs.rows(".", "--table", "slowdowns")] == [8]


def test_pandas_tells_the_steps_of_a_job_apart(jobs):
    for step in (1, 10):
        job(f"{step}.h5", id=f"4711.{step}")
    for form, load in (("csv", pd.read_csv), ("json", pd.read_json)):
        frame = load(io.StringIO(jobs(".", "--format", form).stdout))
        assert (list(frame["batch_job"]), list(frame["step"])) == ([4711, 4711], [1, 10])


def test_anonymous_output_has_no_names(jobs):
    slower_since_the_ninth()
    Path("spool/secret.h5").write_text("damaged")
    user = pwd.getpwuid(os.geteuid()).pw_name
    names = [f'"{user}"', f",{user},", f" {user},", "solver", "./app", "spool", "secret"]
    names += ["libblas", "blas/4", '"4711"']
    forms = [("--format", form) for form in ("text", "csv", "json", "html", "prometheus")]
    forms += [("--format", "json", "--table", table) for table in ("slowdowns", "skipped")]

    def found(*options):
        outputs = [jobs("spool", *form, *options).stdout for form in forms]
        data = "".join(re.sub(r'(?s)<!DOC.*?id="data"|</script>.*', "", each) for each in outputs)
        return [name for name in names if name in data]

    assert found() == names and found("--anonymous") == []
    [step] = jobs.rows("spool", "--anonymous", "--table", "slowdowns")
    assert (step["user"], step["program"], step["removed"]) == ("user-1", "program-1", "a library")


def test_csv_and_json_load_into_pandas_and_text_stays_text(jobs, spool):
    job("spool/odd.h5", [1], program=MARKUP)
    from_csv = pd.read_csv(io.StringIO(jobs(spool, "--format", "csv").stdout))
    from_json = pd.read_json(io.StringIO(jobs(spool, "--format", "json").stdout))
    assert list(from_csv.columns) == list(from_json.columns)
    for frame in (from_csv, from_json):
        assert frame["lost_core_hours"].sum() == pytest.approx(10)
        assert list(frame["ranks"]) == [4, 4, 4, 2, 1] and set(frame["schema"]) == {1}
        assert pd.to_datetime(frame["started"]).min() == pd.Timestamp("2026-03-01 12:00Z")
    assert (from_csv["program"][4], from_json["program"][4]) == ("'" + MARKUP, MARKUP)
    assert "\x1b" not in jobs(spool).stdout
    Path("empty").mkdir()
    assert next(csv.reader(io.StringIO(jobs("empty", "--format", "csv").stdout))) == list(from_csv)


def test_promtool_accepts_the_metrics_which_are_only_sums(jobs, spool):
    if not shutil.which("promtool"):
        pytest.skip("needs promtool")
    job("spool/odd.h5", [3600], program=MARKUP)
    for number in range(50):
        job(f"spool/many/{number}.h5", [1], program=f"p{number}")
    metrics = Path("metrics/mpitally.prom")
    metrics.parent.mkdir()
    metrics.write_text("old")
    with metrics.open() as reader:
        jobs(spool, "--format", "prometheus", "-o", metrics)
        assert reader.read() == "old" and os.listdir("metrics") == [metrics.name]
    with metrics.open() as text:
        run(["promtool", "check", "metrics"], stdin=text)
    lines = [line for line in metrics.read_text().splitlines() if not line.startswith("#")]
    values = {name: float(value) for name, _, value in (line.rpartition(" ") for line in lines)}
    assert len(values) == len(lines) and not re.search(r"4711|\.h5", "".join(lines))
    assert values["mpitally_jobs"] == 55
    assert values["mpitally_lost_core_seconds"] == pytest.approx(36000)
    assert values['mpitally_ending_core_seconds{ending="killed"}'] == 8 * 3600
    assert values['mpitally_program_jobs{program="(other)"}'] == 4


def test_bad_files_are_named_and_skipped_and_the_rest_are_counted(jobs, spool):
    good = Path("spool/a/healthy.h5").resolve()
    Path("spool/cut.h5").write_bytes(good.read_bytes()[:3000])
    Path("spool/empty.h5").touch()
    Path("spool/torn.h5.journal").write_text("mpitally journal\nand then nothing")
    Path("spool/link.h5").symlink_to(good)
    Path("spool/loop").symlink_to(".")
    os.mkfifo("spool/pipe.h5")
    with Path("spool/huge.h5").open("w") as file:
        file.truncate(1 << 40)
    with h5py.File(job("spool/endless.h5"), "r+") as file:
        file["job"].attrs["seconds"] = 1e300
    Path("private").write_text("password")
    with h5py.File(job("spool/stored.h5"), "r+") as file:
        del file["hosts/name"]
        file.create_dataset("hosts/name", (1,), "S8", external=[(os.path.abspath("private"), 0, 8)])
    for name, target in (("linked", good), ("to-pipe", Path("spool/pipe.h5").resolve())):
        with h5py.File(job(f"spool/{name}.h5"), "r+") as file:
            del file["ranks"]
            file["ranks"] = h5py.ExternalLink(str(target), "/ranks")
    result = jobs(spool, "absent.h5", "--by", "host")
    assert result.stdout.startswith("4 jobs used 18 core-hours") and "password" not in result.stdout
    reasons = skipped(result)
    assert "truncated" in reasons.pop("cut.h5")
    assert reasons == {
        "absent.h5": "No such file or directory",
        "empty.h5": "it is not a profile: it is not an HDF5 file",
        "huge.h5": "it is not a profile: it is not an HDF5 file",
        "torn.h5.journal": "it is not a journal, or has lost its start",
        "link.h5": "it is a link",
        "loop": "it is a link",
        "pipe.h5": "it is a pipe",
        "endless.h5": "it is damaged: the job's length is not between 0 and 2 years",
        "stored.h5": "/hosts/name is stored in another file",
        "linked.h5": "/ranks is a link to another file",
        "to-pipe.h5": "/ranks is a link to another file",
    }
    nothing = jobs("spool/pipe.h5", check=False)
    assert nothing.returncode == 1 and "no profile could be read" in nothing.stderr


def inflating(path, chunks):
    """A small file whose table of variables has a million rows for each chunk."""
    with h5py.File(job(path), "r+") as file:
        del file["environment"]
        shape, chunk = (chunks << 20,), (1 << 20,)
        names = file.create_dataset("environment/name", shape, "S1", chunks=chunk, compression=1)
        packed = zlib.compress(bytes(1 << 20), 1)
        for index in range(chunks):
            names.id.write_direct_chunk((index << 20,), packed)


def test_a_file_that_needs_too_much_memory_is_skipped_once(jobs, spool):
    if SANITIZER:
        pytest.skip("under a sanitizer, a failed allocation ends the process")
    inflating("spool/a/bomb.h5", 100)
    for counts in ("5 read", "0 read"):
        result = jobs(spool, "--verbose")
        assert "needs more than 1.07 GB of memory" in skipped(result)["bomb.h5"]
        assert result.stdout.startswith("4 jobs") and counts in result.stderr
    assert "1 read" in jobs(spool, "--verbose", "--memory-limit", "2 GiB").stderr


@pytest.mark.slow
def test_a_reader_that_stalls_or_dies_costs_one_file_and_a_terminal_sees_progress(product):
    def first_worker(process):
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
        return int(wait_until(lambda: children.read_text().split(), "a worker", pause=0.001)[0])

    inflating("a-slow.h5", 12)
    job("b-sound.h5")
    command = [product.command, "jobs", "--no-cache", "--workers", "1"]
    with started([*command, "."]) as process:
        os.kill(first_worker(process), signal.SIGKILL)
        out, err = process.communicate(timeout=60)
    assert "a-slow.h5: the process that read it died of SIGKILL" in err and "b-sound.h5" in out
    ours, theirs = pty.openpty()
    limited = [*command, "a-slow.h5", "--time-limit", "3"]
    with started(limited, {"TERM": "xterm"}, stderr=theirs) as process:
        os.close(theirs)
        os.kill(first_worker(process), signal.SIGSTOP)
        process.wait(60)
    shown = b""
    while b"no profile" not in shown:
        shown += os.read(ours, 1 << 16)
    os.close(ours)
    assert re.search(rb"reading \[ +\] 0 of 1", shown) and b"takes more than 3.00 s" in shown


def test_the_page_sorts_by_keyboard_keeps_its_order_and_fits(jobs, spool):
    from selenium.webdriver import Keys

    job(f"spool/{'long' * 40}.h5", [60], program=MARKUP, day=9)
    jobs(spool, "--format", "html", "-o", "page.html")
    with chromium() as browser:

        def hours():
            return [row["Core-hours"] for row in browser.table("#jobs-table")]

        browser.driver.set_window_size(800, 900)
        browser.open("page.html")
        assert browser.definitions("#overview")["Lost"] == "10"
        assert hours() == ["8", "4", "4", "2", "0.0167"]
        assert '<b id="bold">' in browser.table("#program-table")[-1]["Program"]
        assert browser.all("#bold") == []
        browser.button("#jobs-table", "Core-hours").send_keys(Keys.ENTER, Keys.ENTER)
        browser.driver.refresh()
        assert hours() == ["0.0167", "2", "4", "4", "8"]
        browser.one("#overview svg").send_keys(Keys.ARROW_RIGHT)
        assert browser.texts("#overview .readout") == ["2026-03-02: 1 job, 4 core-hours, 2 lost"]
        overflow = """return Math.max(...[...document.querySelectorAll("html, .scroller")]
            .map((each) => each.scrollWidth - each.clientWidth))"""
        assert browser.driver.execute_script(overflow) == 0
        light = browser.one("body").value_of_css_property("color")
        browser.one("#theme").send_keys(Keys.ENTER)
        assert browser.one("body").value_of_css_property("color") != light
        with browser.emulating(media="print"):
            assert browser.driver.execute_script(overflow) == 0
            assert browser.one("body").value_of_css_property("color") == light
        browser.assert_quiet()
