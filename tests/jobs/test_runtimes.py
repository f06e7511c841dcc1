"""A job may bring any C++ runtime, unwinder, HDF5 or zlib, or none."""

import re
import shutil
import sys
from pathlib import Path

import pytest
from harness import OPENMPI, PROGRAMS, our_lines, run

C_LIBRARY = r"lib(c|m|dl|pthread|rt)\.so\.\d|ld-linux.*"


def needed_by(path):
    return re.findall(r"\(NEEDED\).*\[(.*)\]", run(["readelf", "-d", path]).stdout)


def symbols_of(path, which):
    return [row.split()[-2:] for row in run(["nm", "-D", which, path]).stdout.splitlines()]


def test_what_is_loaded_into_a_rank_needs_only_the_c_library(product):
    libraries = [*product.prefix.glob("lib/*.so"), *product.prefix.glob("lib/mpitally/*.so")]
    assert len(libraries) >= 4
    for library in libraries:
        allowed = rf"{C_LIBRARY}|libmpitally.*|libpfm\.so\.4"
        assert [name for name in needed_by(library) if not re.fullmatch(allowed, name)] == []
        # A weak reference would bind to the program's runtime, where it has one.
        ours_or_c = r".*@(GLIBC_[\d.]+|MPITALLY_\w+)|__gmon_start__|_ITM_\w+|pfm_\w+"
        wanted = [name for _, name in symbols_of(library, "--undefined-only")]
        assert [name for name in wanted if not re.fullmatch(ours_or_c, name)] == [], library
        runtime = r"_Z(?!NK?8mpitally4rank).*|_Unwind.*|__(cxa|gxx|wrap)_.*"
        for kind, name in symbols_of(library, "--defined-only"):
            assert kind != "u" and not re.fullmatch(runtime, name), library


def stand_in(folder, soname, version="ANOTHER_1"):
    """A library of that name with one function, and none of the real one's."""
    folder.mkdir(exist_ok=True)
    Path("other.c").write_text("int other_release(void) { return 42; }")
    Path("other.map").write_text(f"{version} {{ other_release; }};")
    options = f"-Wl,-soname,{soname},--version-script=other.map"
    run(["cc", "-shared", "-fPIC", "other.c", options, "-o", folder / soname])
    return folder / soname


def assert_complete(product, result):
    assert len(our_lines(result.stderr)) == 1, result.stderr
    assert product.report()["complete"]


@pytest.mark.parametrize("soname", ["libstdc++.so.6", "libgcc_s.so.1"])
def test_a_plugin_gets_the_newer_runtime_that_it_brings(product, soname):
    newer = stand_in(Path("newer").resolve(), soname)
    Path("plugin.c").write_text(
        "int other_release(void); int ask(void) { return other_release(); }"
    )
    linking = [newer, f"-Wl,-rpath,{newer.parent}"]
    run(["cc", "-shared", "-fPIC", "plugin.c", *linking, "-o", "plugin.so"])
    job = [*OPENMPI.launch(1), product.build("plugin_asker.c", package=None)]
    result = product.profile([product.command, "run", "--", *job])
    assert result.stdout == "42\n"
    assert_complete(product, result)


@pytest.mark.parametrize("way", ["run", "exec", "relinked"])
def test_a_job_is_profiled_whatever_its_library_path_holds(product, way):
    """The folder has a useless release of each library that our programs load and MPI does not."""
    bare = product.build("plugin_asker.c", package=None)

    def loaded(*programs):
        return set(re.findall(r"(\S+) => /", run(["ldd", *programs]).stdout))

    others = loaded(product.command, *product.prefix.glob("lib/mpitally/mpitally-*"))
    others -= loaded(bare, OPENMPI.tool("mpiexec"))
    assert any("libdw" in name for name in others)
    folder = Path("module").resolve()
    for name in others:
        if not re.fullmatch(C_LIBRARY, name):
            stand_in(folder, name)
    Path("plugin.c").write_text("int ask(void) { return 42; }")
    run(["cc", "-shared", "-fPIC", "plugin.c", "-o", "plugin.so"])
    job = {
        "run": [product.command, "run", "--", *OPENMPI.launch(2), bare],
        "exec": [*OPENMPI.launch(2), product.command, "exec", "--", bare],
        "relinked": [*OPENMPI.launch(2), product.build("plugin_asker.c")],
    }
    result = product.profile(job[way], {"LD_LIBRARY_PATH": folder})
    assert result.stdout == "42\n42\n"
    assert_complete(product, result)


LLVM = ["-stdlib=libc++", "--rtlib=compiler-rt", "--unwindlib=libunwind"]
HIDE = "-Wl,--exclude-libs,ALL"
# The compiler, its options, and whether such a program survives pthread_exit even unprofiled.
RUNTIMES = {
    "gcc": ("g++", [], True),
    "static_gcc": ("g++", ["-static-libstdc++", "-static-libgcc"], True),
    "llvm": ("clang++", LLVM, False),
    "static_llvm": ("clang++", [*LLVM, "-static-libstdc++", "-static-libgcc", HIDE], False),
    "python_module": ("g++", ["-shared", "-fPIC"], True),
}


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_exceptions_and_ending_threads_unwind_through_the_wrappers(product, runtime):
    compiler, options, threads = RUNTIMES[runtime]
    if compiler == "clang++":
        Path("probe.cpp").write_text("#include <new>\nint main() {}")
        if not shutil.which(compiler) or run([compiler, *options, "probe.cpp"], check=False).stderr:
            pytest.skip("needs clang++ with libc++ and LLVM's libunwind")
    source = PROGRAMS / "unwinding.cpp"
    build = [OPENMPI.tool("mpicc"), "-std=c++17", "-O1", source, *options, "-o", "unwinding"]
    run(build, {"OMPI_CC": compiler})
    program = ["./unwinding", int(threads)]
    if "-shared" in options:
        program = [sys.executable, "-c", "import ctypes; ctypes.CDLL('./unwinding').unwind(1)"]
    result = product.profile([product.command, "run", "--", *OPENMPI.launch(1), *program])
    guards = 5 if threads else 3
    assert result.stdout.splitlines() == [
        "allocations 0",
        *["caught planted, 0 in flight"] * 3,
        *(["exited 1", "cancelled 1"] if threads else []),
        f"destroyed {guards}",
    ]
    assert_complete(product, result)
    barriers = [row for row in product.table("mpi") if row["function"] == "MPI_Barrier"]
    assert sum(int(row["calls"]) for row in barriers) == 1 + guards
