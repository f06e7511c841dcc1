"""Ranks leave the file system alone, and nothing needs its locks."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from endings import QUICK_SNAPSHOTS, await_snapshot, barriers, files, planted
from harness import OPENMPI, our_lines, run, started
from scenes import calls, refusing, serial

CHANGES_A_FILE = re.compile(
    r"^\d+ +(open.*O_(WRONLY|RDWR|CREAT|TMPFILE)|(creat|mkdir|mknod|rename|link|symlink)\w*\()"
)


def test_a_rank_changes_no_file_but_those_that_it_would_unprofiled(product):
    if not shutil.which("strace"):
        pytest.skip("needs strace")

    def changed(variables):
        # The collector is let go when it is executed, so this is the rank with its threads.
        tracer = ["strace", "-f", "--detach-on=execve", "-e", "trace=%file", "-o", "trace"]
        product.profile(
            [*OPENMPI.launch(1), *tracer, product.build("endings.c"), "hold"], variables
        )
        lines = Path("trace").read_text().splitlines()
        assert any("libmpitally.so" in line for line in lines)
        paths = [line.split('"')[1] for line in lines if CHANGES_A_FILE.match(line)]
        return {re.sub(r"[0-9a-f]*\d[0-9a-f]*", "N", path) for path in paths} - {"/dev/null"}

    Path("go").touch()
    unprofiled = changed({"MPITALLY_ENABLE": 0})
    assert "draft.N" in unprofiled
    assert changed({}) - unprofiled == set()
    assert barriers(product) == planted([0], times=2)


@pytest.mark.parametrize("broken", ["closed pipe", "full disk"])
def test_a_line_that_cannot_be_written_does_not_end_the_job(product, broken):
    if broken == "full disk":
        descriptor = os.open("/dev/full", os.O_WRONLY)
    else:
        reader, descriptor = os.pipe()
        os.close(reader)
    with open(descriptor, "w") as stderr:
        product.profile(serial(product, "pages"), {"MPITALLY_INTERVAL": "soon"}, stderr=stderr)
    assert calls()["outer"] == 1


def test_a_profile_is_written_watched_and_read_without_locks(product):
    """HDF5 by itself forgives only ENOSYS, and NFS without its lock daemon says ENOLCK."""
    lockless = refusing(product, "flock", "ENOLCK")
    command = [lockless, *OPENMPI.launch(2), product.build("endings.c"), "hold"]
    report = [lockless, product.command, "report", "profile.h5"]
    with started(command, QUICK_SNAPSHOTS) as job:
        await_snapshot(product, 2)
        assert "Running: 2 ranks" in run(report).stdout
        Path("go").touch()
        _, errors = job.communicate(timeout=60)
    assert len(our_lines(errors)) == 1 and files() == {"profile.h5"}
    assert "Complete: 2 ranks" in run(report).stdout

    python = [lockless, sys.executable, "-c"]
    locking = run([*python, "import h5py; h5py.File('profile.h5', locking=True)"], check=False)
    assert "No locks available" in locking.stderr
    pytest.importorskip("pandas")
    script = "import mpitally; print(len(mpitally.open('profile.h5').ranks))"
    assert run([*python, script], {"PYTHONPATH": product.prefix / "lib/python"}).stdout == "2\n"
