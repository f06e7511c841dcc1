"""tidy.py BUILD [PATTERN]: runs clang-tidy on all C and C++, or on the files that match PATTERN.

BUILD must be built, with CMAKE_EXPORT_COMPILE_COMMANDS. In a unity build a target is one file, so
the libraries' headers are read once a target.
"""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[1]
CONFIGURATION = SOURCE / ".ci/clang-tidy.yaml"
NEEDS_A_TESTS_HEADER = {
    "call_counter.c",
    "cupti_stand_in.c",
    "full_unwind.c",
    "kokkos.cpp",
    "nvml_stand_in.c",
    "nvtx.c",
    "open_mpi_6.c",
    "paths_plugin.c",
}


def commands(build: Path) -> dict[str, list[str]]:
    """For each file, the arguments that tell clang-tidy how it is compiled."""
    entries = json.loads((build / "compile_commands.json").read_text())
    # MPICH's targets compile the same source as Open MPI's.
    built = {e["file"]: ["-p", str(build)] for e in entries if "mpich" not in e["command"]}

    # Tests compile their programs and the examples themselves, as users do.
    mpi = subprocess.check_output(["pkg-config", "--cflags-only-I", "ompi-c"], text=True).split()
    ours = [SOURCE, SOURCE / "libcore/include", SOURCE / "libcore/papi/include"]
    ours += [build / "libcore/papi/include", SOURCE / "tests/jobs/programs"]
    flags = ["--", "-D_GNU_SOURCE=", "-DOMPI_SKIP_MPICXX", *(f"-I{folder}" for folder in ours)]
    flags += ["-isystem" + flag.removeprefix("-I") for flag in mpi]
    flags.append('-DMPITALLY_VERSION="0"')
    standards = {".c": "-std=gnu17", ".cpp": "-std=c++20"}
    # Their assertions take any number as a double, and some calls are only marks for strace.
    unfit = ["integer-division", "suspicious-string-compare", "unused-return-value"]
    # They plant faults, have branches that differ only in a pragma, and pass OpenCL's handles.
    unfit += ["signal-handler", "branch-clone", "sizeof-expression"]
    checks = "--checks=-misc-redundant-expression," + ",".join(f"-bugprone-{n}" for n in unfit)
    programs = {
        str(path): [checks, *flags, standards[path.suffix]]
        for folder in ("examples", "tests/jobs", "tests/rigs", "tests/benchmarks/limits")
        for path in sorted((SOURCE / folder).rglob("*"))
        if path.suffix in standards and path.name not in NEEDS_A_TESTS_HEADER
    }
    return {**built, **programs}


def is_tidy(file: str, arguments: list[str]) -> bool:
    began = time.monotonic()
    # The build's flags are GCC's.
    options = ["--quiet", f"--config-file={CONFIGURATION}", "--extra-arg=-Wno-everything"]
    result = subprocess.run(
        ["clang-tidy", *options, file, *arguments], capture_output=True, text=True
    )
    details = f"\n{result.stdout}{result.stderr}" if result.returncode else ""
    print(f"{time.monotonic() - began:4.0f} s  {os.path.relpath(file)}{details}", flush=True)
    return result.returncode == 0


def main(build: str, pattern: str = "") -> str | None:
    chosen = {f: how for f, how in commands(Path(build).resolve()).items() if re.search(pattern, f)}
    if not chosen:
        return f"no file matches {pattern}"
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        untidy = list(pool.map(is_tidy, chosen, chosen.values())).count(False)
    return f"clang-tidy objects to {untidy} of {len(chosen)} files" if untidy else None


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 1 else __doc__)
