#!/usr/bin/env python3
"""large_job.py BUILD LAMMPS FOLDER RANKS SECONDS: what a job of many ranks costs the root
collector, `top`, `jobs` and `report`. Its ranks are copies of one of a real run of LAMMPS, which is
made if FOLDER has none. LAMMPS is a prefix with `bin/lmp` and `bin/mpirun`, and has the OPENMP
package."""

import contextlib
import os
import subprocess
import sys
import time
from pathlib import Path

INPUT = """units lj
lattice fcc 0.8442
region box block 0 16 0 16 0 16
create_box 1 box
create_atoms 1 box
mass 1 1.0
velocity all create 3.0 1
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0
fix move all nve
dump atoms all atom 200 atoms.%.dump
thermo 100
run 2500
"""


def keep_real_journal(mpitally, lammps, journal):
    folder = journal.parent
    (folder / "in.lj").write_text(INPUT)
    command = [mpitally, "run", "-o", "real.h5", "--", "timeout", "300", lammps / "bin/mpirun"]
    command += ["--oversubscribe", "--bind-to", "none", "-n", "2", lammps / "bin/lmp"]
    command += ["-sf", "omp", "-in", "in.lj", "-screen", "none"]
    threads = {"OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive"}
    with subprocess.Popen(command, cwd=folder, env=os.environ | threads) as job:
        # The root compacts its journal into a new file now and then, and removes it at the end.
        while job.poll() is None:
            with contextlib.suppress(FileNotFoundError):
                (folder / "link").unlink(missing_ok=True)
                os.link(folder / "real.h5.journal", folder / "link")
                (folder / "link").replace(journal)
            time.sleep(0.002)


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def megabytes_read(pid):
    return int(Path(f"/proc/{pid}/io").read_text().split()[1]) / 1e6


def time_frames(mpitally, profile, count):
    with subprocess.Popen([mpitally, "top", profile], stdout=subprocess.PIPE, bufsize=0) as top:
        used = [(0.0, 0.0)]
        while len(used) <= count and top.stdout.read(1 << 16):
            used.append((cpu_seconds(top.pid), megabytes_read(top.pid)))
        top.kill()
    frames = (f"{b[0] - a[0]:.1f} s, {b[1] - a[1]:.0f} MB" for a, b in zip(used, used[1:]))
    print("CPU time and bytes read for top's frames:", "; ".join(frames), flush=True)


def time_command(mpitally, command, profile, *options):
    start = time.monotonic()
    subprocess.run([mpitally, command, profile, *options, "-o", os.devnull], check=True)
    print(" ".join([command, *options]), f"took {time.monotonic() - start:.1f} s", flush=True)


def main(build, lammps, folder, ranks, seconds):
    mpitally = Path(build).resolve() / "bin/mpitally"
    journal = Path(folder).resolve() / "real.journal"
    profile = journal.with_name("large.h5")
    if not journal.exists():
        keep_real_journal(mpitally, Path(lammps).resolve(), journal)
    profile.unlink(missing_ok=True)
    feeding = [mpitally.with_name("root_scale"), journal, ranks, seconds, profile]
    with subprocess.Popen(feeding) as root:
        if int(seconds) >= 70:
            time.sleep(int(seconds) - 40)
            time_frames(mpitally, profile, 9)
            time_command(mpitally, "jobs", profile, "--no-cache")
    if root.returncode != 0:
        sys.exit(root.returncode)
    for options in ([], ["--rank", str(int(ranks) // 2)]):
        time_command(mpitally, "report", profile, *options)
    time_command(mpitally, "jobs", profile, "--no-cache", "--memory-limit=8G", "--time-limit=5min")


if __name__ == "__main__":
    if len(sys.argv) != 6:
        sys.exit(__doc__)
    main(*sys.argv[1:])
