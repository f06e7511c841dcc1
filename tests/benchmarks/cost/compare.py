#!/usr/bin/env python3
"""Compares what mpitally and other profilers cost, under Open MPI on an idle machine.

Within each round all tools take turns. A micro-benchmark's figure is its quickest batch less the
quickest bare one, and an application's is the median of its comparisons with the same round's bare
run. A call's ratio to IPM is the median of each round's. The range of the single rounds follows in
brackets.
"""

import argparse
import json
import os
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

HPCC_INPUT = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt")
LAMMPS_INPUT = Path("/usr/share/lammps/examples/melt/in.melt")
TWO_EVENTS = "perf::TASK-CLOCK,perf::PAGE-FAULTS"
PROBES = ("io", "openmp", "annotations", "stacks", "gpu")
IDLE_COLLECTOR = {"MPITALLY_SAMPLE_RATE": 0, "MPITALLY_SENSORS": 0, "MPITALLY_INTERVAL": 3600}
MPIEXEC = shutil.which("mpiexec.openmpi") or "mpiexec"
PLAIN_JOB = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}
# Probing for network cards takes longer, and varies more, than any of the tools.
QUIET_JOB = PLAIN_JOB | {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "^openib,ofi,uct,tcp"}


@dataclass
class Tool:
    name: str
    # The variables that put it into an MPI program, if it profiles MPI.
    mpi: dict = None
    # For each kind of region, the variables that choose it.
    regions: dict = field(default_factory=dict)
    # Its library, and the functions that begin and end a region.
    marks: tuple = ()
    # The words before the launcher, if those put it into the program.
    command: tuple = ()
    # Whether it is left out of the micro-benchmarks.
    only_jobs: bool = False


class Times(NamedTuple):
    """The quickest batches of a micro-benchmark, in nanoseconds a step."""

    measured: float
    bare: float
    clock_pair: float


BARE = Tool("bare", {})


def wrappers_of(build):
    return {"LD_PRELOAD": build / "lib" / "libmpitally-openmpi.so"}


def floors(options):
    def preload(*names):
        return ":".join(f"{options.build}/lib/libbenchmark_{name}.so" for name in names)

    ours = wrappers_of(options.prefix)["LD_PRELOAD"]
    yield Tool("only clock", {"LD_PRELOAD": preload("only_clock")})
    for name, files in {
        "least record": preload("least_record"),
        "least start": preload("least_start"),
        "least of both": preload("least_record", "least_start"),
        "least in mpitally": f"{preload('least_record')}:{ours}",
        "packed data": preload("footprint_packed"),
        "spread data": preload("footprint_spread"),
    }.items():
        yield Tool(name, {"LD_PRELOAD": files}, only_jobs=True)


def tools_from(options):
    wrappers = wrappers_of(options.prefix)
    off = {"MPITALLY_ENABLE": 0}
    kinds = {
        "time only": {"MPITALLY_EVENTS": "none"},
        "default events": {},
        "two events": {"MPITALLY_EVENTS": TWO_EVENTS},
    }

    def regions_of(prefix):
        return {
            kind: chosen | {"LD_LIBRARY_PATH": prefix / "lib"} for kind, chosen in kinds.items()
        }

    yield Tool("mpitally", wrappers, regions_of(options.prefix))
    run = (options.prefix / "bin" / "mpitally", "run", "--")
    yield Tool("mpitally run", {}, command=run, only_jobs=True)
    yield Tool(
        "disabled", wrappers | off, {"time only": off | {"LD_LIBRARY_PATH": options.prefix / "lib"}}
    )
    if options.release:
        yield Tool("release", wrappers_of(options.release), regions_of(options.release))
    if options.parts:
        yield from floors(options)
        yield Tool("no events", wrappers | {"MPITALLY_EVENTS": "none"})
        yield Tool("two events", wrappers | {"MPITALLY_EVENTS": TWO_EVENTS})
        yield Tool("idle collector", wrappers | IDLE_COLLECTOR)
        for probe in ("none", *PROBES):
            yield Tool(f"probes={probe}", wrappers | {"MPITALLY_PROBES": probe})
    if options.ipm:
        yield Tool("IPM", {"LD_PRELOAD": options.ipm})
    if options.mpip:
        yield Tool("mpiP", {"LD_PRELOAD": options.mpip})
    if options.caliper:
        kinds = {"time only": {"CALI_CONFIG": "runtime-report"}}
        marks = (options.caliper, "cali_begin_region", "cali_end_region")
        yield Tool("Caliper", None, kinds, marks)
    if options.papi:
        marks = (options.papi, "PAPI_hl_region_begin", "PAPI_hl_region_end")
        yield Tool("PAPI", None, {"two events": {"PAPI_EVENTS": TWO_EVENTS}}, marks)


def execute(command, variables, launcher=()):
    """Runs a command in the working folder, with the variables in its ranks only. Gives seconds."""
    assignments = [f"{name}={value}" for name, value in variables.items()]
    exports = [word for each in assignments for word in ("-x", each)]
    before = [*launcher, *exports] if launcher else ["env", *assignments]
    words = [str(word) for word in (*before, *command)]
    start = time.monotonic()
    done = subprocess.run(words, capture_output=True, text=True, timeout=600, errors="replace")
    seconds = time.monotonic() - start
    if done.returncode != 0:
        raise SystemExit(f"{' '.join(words)} gave {done.returncode}:\n{done.stderr}")
    return seconds


def run_job(tool, command):
    """Gives the seconds of a job of two ranks, on a host that has no perf event open."""
    # For a second after the last has closed, the kernel spares the next one its wait.
    time.sleep(1.1)
    seconds = execute(command, tool.mpi, [*tool.command, MPIEXEC, "-n", 2])
    if (tool.command or "libmpitally-" in str(tool.mpi)) and not any(Path().glob("*.h5")):
        raise SystemExit(f"{tool.name} wrote no profile")
    return seconds


def micro(command, variables, pattern=".", launcher=()):
    options = ["--benchmark_out=out.json", "--benchmark_min_time=0.05"]
    execute([*command, *options, f"--benchmark_filter={pattern}"], variables, launcher)
    for result in json.loads(Path("out.json").read_text())["benchmarks"]:
        name = result["name"].replace("peer_", "").removesuffix("/threads:1")
        if "added_ns" in result:
            bare = result["bare_ns"]
            yield name, Times(bare + result["added_ns"], bare, result["clock_ns"])


def regions(options, tool):
    for kind, variables in tool.regions.items():
        everything = kind == "time only" and not tool.marks
        pattern = "peer_pair" if tool.marks else "." if everything else "^pair/threads:1"
        command = [options.build / "bin" / "benchmark_regions", *tool.marks]
        for name, value in micro(command, variables, pattern):
            yield f"{name}, {kind}", value


def calls(options, tool):
    program = options.build / "bin" / "benchmark_openmpi_calls"
    for name, value in micro([program], tool.mpi, launcher=[MPIEXEC, "-n", 1]):
        yield name, value
    pattern = "threads|^iprobe$|^allreduce$|waitall/0"
    for name, value in micro([program, "threads"], tool.mpi, pattern):
        yield f"{name}, THREAD_MULTIPLE", value


def hpcc(_, tool):
    Path("hpccinf.txt").write_text(re.sub(r"(?m)^\d+( +Ps)$", r"1\1", HPCC_INPUT.read_text()))
    yield "HPCC (x bare)", run_job(tool, ["hpcc"])
    report = Path("hpccoutf.txt").read_text()
    rate = float(re.search(r"(?m)^MPIRandomAccess_GUPs=(.*)", report)[1])
    yield "HPCC's MPIRandomAccess (x bare)", 1 / rate


def lammps(_, tool):
    Path("in.melt").write_text(LAMMPS_INPUT.read_text() + "\ninfo memory out log\n")
    yield "LAMMPS melt (x bare)", run_job(tool, ["lmp", "-in", "in.melt"])
    log = Path("log.lammps").read_text()
    yield "LAMMPS melt's loop (x bare)", float(re.search(r"Loop time of (\S+)", log)[1])
    mebibytes = float(re.search(r"Maximum resident set size: (\S+)", log)[1])
    yield "LAMMPS melt's resident memory (MB added)", mebibytes * 2**20 / 1e6


def start(options, tool):
    command = [options.build / "bin" / "benchmark_openmpi_calls", "--benchmark_list_tests"]
    seconds = run_job(tool, command)
    yield "start and end, 2 ranks (ms added)", 1000 * seconds
    yield "start and end, 2 ranks (x bare)", seconds


MICRO = {"regions": regions, "calls": calls}
APPLICATIONS = {"hpcc": hpcc, "lammps": lammps, "start": start}


def run_rounds(measure, options, tools):
    """{row: {tool's name: a value for each round}}"""
    values = defaultdict(lambda: defaultdict(list))
    for turn in range(options.rounds):
        first = turn % len(tools)
        for tool in tools[first:] + tools[:first]:
            with tempfile.TemporaryDirectory() as folder:
                os.chdir(folder)
                for row, value in measure(options, tool):
                    values[row][tool.name].append(value)
    return values


def with_range(figure, values):
    digits = 0 if figure >= 100 else 1 if figure >= 10 else 2
    return f"{figure:.{digits}f} [{min(values):.{digits}f}, {max(values):.{digits}f}]"


def cell(row, values, bare):
    if not values:
        return ""
    if not bare:
        # The least of the differences would favour a round whose bare batches were all disturbed.
        least = Times(*map(min, zip(*values)))
        added = least.measured - least.bare
        spread = with_range(added, [times.measured - times.bare for times in values])
        return f"{spread} ns, {added / least.clock_pair:.2f} clock pairs"
    ratio = "x bare" in row
    values = [ours / base if ratio else ours - base for ours, base in zip(values, bare)]
    return with_range(statistics.median(values), values)


def against_ipm(found):
    pairs = zip(found["mpitally"], found["IPM"])
    ratios = [(ours.measured - ours.bare) / (ipm.measured - ipm.bare) for ours, ipm in pairs]
    return with_range(statistics.median(ratios), ratios)


def print_table(title, values, tools):
    names = [tool.name for tool in tools if tool is not BARE]
    lines = [[title, *names]] + [
        [row, *(cell(row, found[name], found[BARE.name]) for name in names)]
        for row, found in values.items()
    ]
    if title == "calls" and {"mpitally", "IPM"} <= set(names):
        for line, text in zip(lines, ["x IPM", *map(against_ipm, values.values())]):
            line.append(text)
    widths = [max(map(len, column)) for column in zip(*lines)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())
    print(flush=True)


def existing(text):
    if not Path(text).exists():
        raise argparse.ArgumentTypeError(f"{text} does not exist")
    return Path(text).resolve()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=existing, help="the build folder, with its benchmarks built")
    parser.add_argument("--prefix", type=existing, help="an installation to measure in its place")
    for peer in ("ipm", "mpiP", "caliper", "papi"):
        parser.add_argument(f"--{peer.lower()}", type=existing, metavar=f"lib{peer}.so")
    parser.add_argument(
        "--release", type=existing, help="the build or prefix of an earlier release"
    )
    parser.add_argument(
        "--parts",
        action="store_true",
        help="also run each probe alone, an idle collector, no events, and the floors",
    )
    parser.add_argument(
        "--networks", action="store_true", help="let Open MPI probe for networks, as by default"
    )
    parser.add_argument("--tools", default="", metavar="PATTERN", help="only those of such names")
    parts = [*MICRO, *APPLICATIONS]
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    options.prefix = options.prefix or options.build
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if not (options.build / "bin" / "benchmark_openmpi_calls").exists():
        parser.error(f"{options.build} has no benchmarks; they need Open MPI and libbenchmark-dev")

    for name in [name for name in os.environ if name.startswith(("MPITALLY_", "PAPI_"))]:
        del os.environ[name]
    os.environ.update(PLAIN_JOB if options.networks else QUIET_JOB)
    every_tool = [tool for tool in tools_from(options) if re.search(options.tools, tool.name)]
    inputs = {"hpcc": HPCC_INPUT, "lammps": LAMMPS_INPUT}
    for part in options.only:
        if part in inputs and not inputs[part].exists():
            print(f"{part}: not measured, since {inputs[part]} is not installed\n")
            continue
        tools = [t for t in every_tool if (t.regions if part == "regions" else t.mpi)]
        tools = [tool for tool in tools if not tool.only_jobs]
        if part in APPLICATIONS:
            tools = [
                BARE,
                *(tool for tool in every_tool if tool.mpi is not None and tool.name != "disabled"),
            ]
        measure = (MICRO | APPLICATIONS)[part]
        if tools:
            print_table(part, run_rounds(measure, options, tools), tools)


if __name__ == "__main__":
    main()
