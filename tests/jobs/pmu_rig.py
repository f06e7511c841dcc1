"""Builds the rank's libraries with the hardware tests, and runs them on an emulated Arm PMU.

The top-level build needs HDF5 and MPI for the target, so the few sources are compiled here.
"""

import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import PROGRAMS, SOURCE, run

RIG = SOURCE / "tests" / "rigs" / "pmu"
CROSS = "aarch64-linux-gnu-"
EMULATOR_TOOLS = (CROSS + "g++", "qemu-system-aarch64", "cpio", "apt-get")
PARTS = {
    "base": ("system", "clock", "settings"),
    **{name: (name,) for name in ("events", "link", "rank", "papi")},
}
# Their instructions are counted. The others compile sooner without optimisation.
COUNTED_PARTS = ("events", "rank", "papi")


def compile_parts(compiler, work):
    """Gives an archive. Each part is one translation unit, as in a unity build."""
    for table in ("preset_names", "preset_formulas"):
        text = (SOURCE / "libcore" / "events" / f"{table}.txt").read_text()
        (work / f"{table}.inc").write_text(f'R"table({text})table"\n')
    for name, folders in PARTS.items():
        files = sorted(f for folder in folders for f in (SOURCE / "libcore" / folder).glob("*.cpp"))
        (work / f"{name}.cpp").write_text("".join(f'#include "{file}"\n' for file in files))

    def compile_part(name):
        level = "-O2" if name in COUNTED_PARTS else "-O0"
        run([*compiler, level, "-c", f"{name}.cpp"], cwd=work, timeout=600)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(compile_part, PARTS))
    run(["ar", "rcs", "parts.a", *(f"{name}.o" for name in PARTS)], cwd=work)
    return work / "parts.a"


def build_tree(product, work, prefix="", libpfm=None):
    """Gives a folder with bin/ and lib/, for this machine or by a cross-compiler."""
    root = work / "root"
    private = root / "lib" / "mpitally"
    private.mkdir(parents=True)
    (root / "bin").mkdir()
    includes = [SOURCE, SOURCE / "libcore/include", product.prefix / "include/mpitally/papi", "."]
    options = ["-O1", "-fPIC", "-fvisibility=hidden", *(f"-I{folder}" for folder in includes)]
    cache = ["ccache"] if shutil.which("ccache") else []
    cxx = [*cache, prefix + "g++", "-std=c++20", '-DMPITALLY_VERSION="0"', *options]
    cc = [prefix + "gcc", *options]
    parts = compile_parts(cxx, work)

    tables = SOURCE / "libcore" / "events" / "libpfm"
    if libpfm:
        run([*cc, "-c", tables / "streams.c"], cwd=work)
        archive = next(libpfm.rglob("libpfm.a"))
        wrap = "-Wl,--wrap=stdout,--wrap=stderr"
        with_libpfm = [f"-I{libpfm}/include", "streams.o", archive, wrap]
    else:
        with_libpfm = ["-lpfm"]
    module = ["-shared", f"-Wl,--version-script={tables}/exports.map", tables / "libpfm_tables.cpp"]
    run([*cxx, *module, parts, *with_libpfm, "-o", private / "native-events.so"], cwd=work)
    run([*cc, RIG / "silent_collector.c", "-o", private / "mpitally-detach"], cwd=work)
    shutil.copy(private / "mpitally-detach", private / "mpitally-collector")
    run([*cc, RIG / "init.c", "-o", root / "init"], cwd=work)
    run(
        [*cc, PROGRAMS / "papi_hardware.c", parts, "-lstdc++", "-lm", "-o", "root/bin/papi"],
        cwd=work,
    )
    run([*cxx, RIG / "profiler_counters.cpp", parts, "-o", "root/bin/profiler"], cwd=work)
    return root


def run_emulated(product, work, jobs):
    """Takes jobs as (paranoid, user, program, scenario), and gives (status, output) for each."""
    downloads = Path(run([SOURCE / "tests/rigs/fetch-arm64"], timeout=600).stdout.strip())
    root = build_tree(product, work, CROSS, downloads / "usr")
    for name in (
        "ld-linux-aarch64.so.1",
        "libc.so.6",
        "libm.so.6",
        "libstdc++.so.6",
        "libgcc_s.so.1",
    ):
        shutil.copy(run([CROSS + "gcc", f"-print-file-name={name}"]).stdout.strip(), root / "lib")
    for folder in ("proc", "sys", "dev"):
        (root / folder).mkdir()
    (root / "jobs").write_text("".join("{} {} /bin/{} {}\n".format(*job) for job in jobs))
    run(["sh", "-c", "chmod -R a+rX . && find . | cpio --quiet -o -H newc >../initrd"], cwd=root)
    # With -icount, time and cycles follow the count of instructions, whatever the host is doing.
    machine = """qemu-system-aarch64 -M virt -accel tcg -cpu neoverse-n1 -smp 1 -m 512 -nic none
        -icount shift=2,sleep=off -display none -monitor none -serial stdio -no-reboot""".split()
    boot = ["-kernel", downloads / "vmlinuz", "-initrd", work / "initrd"]
    console = run(
        [*machine, *boot, "-append", "console=ttyAMA0 quiet panic=-1"], timeout=600
    ).stdout
    results = re.findall(r"<job>\n(.*?)</job status=(\d+)>", console, re.DOTALL)
    assert len(results) == len(jobs), console
    return {job: (int(status), output) for job, (output, status) in zip(jobs, results, strict=True)}
