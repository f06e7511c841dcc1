"""Runs a job, with its collector, in 2 GB of memory and a CPU minute."""

from pathlib import Path

from endings import await_collectors
from harness import SANITIZER
from tallies import TIME_ONLY

# A sanitizer reserves terabytes.
CAP = ["prlimit", "--cpu=60", *([] if SANITIZER else [f"--data={2 << 30}"])]


def profile(product, command, variables=TIME_ONLY, limits=(), **options):
    """Also checks that the report and the tables can be made within the cap."""
    job = product.profile([*CAP, *limits, *command], variables, **options)
    await_collectors()
    if Path("profile.h5").exists():
        for arguments in (["report"], ["export", "--format", "csv", "--table", "regions"]):
            product.profile([*CAP, product.command, *arguments, "profile.h5"])
    return job
