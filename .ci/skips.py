#!/usr/bin/env python3
"""skips.py LOG...: fails if pytest or GoogleTest skipped for a reason that CI does not allow.

CI installs every package that the tests need, so only the machine itself is an excuse.
"""

from __future__ import annotations

import re
import shutil
import sys
from pathlib import Path

# Each pattern is matched against the start of a skip's reason.
ALLOWED = [
    # Another stage runs these. tests/jobs/unsanitized.txt gives the reasons for the sanitizers.
    "slow: |under a sanitizer",
    # A container may withhold root, namespaces, mounts, high limits or control groups.
    "needs root|cannot make namespaces|cannot mount |needs ulimit -[ln]",
    "Slurm's cgroup tracking|no control group may be made",
    # A virtual machine may have no counters, and a kernel may forbid them.
    "perf_event_open is refused|this machine has (no breakpoints|no PMU|a PMU)|this kernel ",
    "the real PAPI lacks the events",
    # The processors are what they are.
    "needs (x86-64|AVX|two CPUs|an NVIDIA GPU|a machine without NVIDIA's driver)",
    # Open MPI 4 has no sessions, and version 5 no fork agent.
    "this MPI has no sessions|this Open MPI has no orte_fork_agent",
    # Without the profiler, too: some kernels lay out memory where a sanitizer wants its own.
    "this sanitizer does not work with this MPI",
]
# What comes from conda-forge is installed only where micromamba is.
WITHOUT_MICROMAMBA = r".*\b(MPITALLY_TEST_\w+|micromamba)\b"

PYTEST = r"^SKIPPED \[\d+\] (\S+): (.*)"
GOOGLETEST = r"^(\S+): Skipped\n(.*)"


def forbidden_skips(log: str) -> list[str]:
    allowed = ALLOWED if shutil.which("micromamba") else [*ALLOWED, WITHOUT_MICROMAMBA]
    return [
        f"{place}: CI does not allow this skip (see .ci/skips.py): {reason}"
        for form in (PYTEST, GOOGLETEST)
        for place, reason in re.findall(form, log, re.MULTILINE)
        if not any(re.match(pattern, reason) for pattern in allowed)
    ]


if __name__ == "__main__":
    logs = "\n".join(Path(name).read_text(errors="replace") for name in sys.argv[1:])
    sys.exit(("\n".join(forbidden_skips(logs)) or 0) if logs else __doc__)
