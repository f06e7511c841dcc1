"""Every way of installing must end in a profile. The slow tests each build the whole product."""

import os
import re
import shlex
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import MPICH, OPENMPI, PROGRAMS, SOURCE, Product, run

BUILD_LIMIT = 1800
NOBODY = {"user": 65534, "group": 65534, "extra_groups": []} if os.getuid() == 0 else {}
QUICK_BUILD = ["-GNinja", "-DCMAKE_UNITY_BUILD=ON"]


def require(*tools):
    if missing := [tool for tool in tools if not shutil.which(tool)]:
        pytest.skip(f"needs {' and '.join(missing)}")


@pytest.fixture
def shared_folder():
    """A folder that an ordinary user can write to."""
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o777)
        yield Path(name)


def assert_profiles(product, program, mpi, folder, **user):
    output = folder / "profile.h5"
    env = {"MPITALLY_OUTPUT": output, "HOME": folder, "TMPDIR": folder}
    run([*mpi.launch(2), program], env, cwd=folder, **user)
    barriers = [row for row in product.table("mpi", output) if row["function"] == "MPI_Barrier"]
    assert [(row["path"], row["calls"]) for row in barriers] == [("step", "7")] * 2


def assert_prefix_profiles(prefix, mpi, folder, **user):
    work = Path(tempfile.mkdtemp(dir=folder))
    work.chmod(0o777)
    product = Product(prefix, work)
    program = product.build("installed.c", mpi)
    ours = re.findall(r"libmpitally\S* => (.*) \(", run(["ldd", program]).stdout)
    assert {Path(path).resolve().parent for path in ours} == {(prefix / "lib").resolve()}
    assert_profiles(product, program, mpi, work, **user)


def write_project(folder, getting, family):
    folder.mkdir()
    shutil.copy(PROGRAMS / "installed.c", folder)
    (folder / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.22)
        project(app C)
        find_package(MPI REQUIRED)
        {getting}
        add_executable(app installed.c)
        target_link_libraries(app PRIVATE MPI::MPI_C mpitally::{family})
        install(TARGETS app)
    """)
    return [
        "cmake",
        "-S",
        folder,
        "-B",
        folder / "build",
        f"-DMPI_C_COMPILER={OPENMPI.tool('mpicc')}",
    ]


def test_a_moved_install_serves_an_ordinary_user(product, shared_folder):
    prefix = shutil.copytree(product.prefix, shared_folder / "moved", symlinks=True)
    assert_prefix_profiles(prefix, OPENMPI, shared_folder, **NOBODY)

    configure = write_project(
        shared_folder / "app", "find_package(mpitally 0.1 REQUIRED)", "openmpi"
    )
    run([*configure, "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}"])
    run(["cmake", "--build", shared_folder / "app/build"])
    moved = Product(prefix, shared_folder)
    assert_profiles(moved, shared_folder / "app/build/app", OPENMPI, shared_folder)


def test_no_installed_file_leads_back_to_the_build(product):
    for path in product.prefix.rglob("*"):
        if path.is_symlink():
            assert not os.readlink(path).startswith("/"), path
        elif path.suffix in (".pc", ".cmake"):
            assert str(product.prefix.parent) not in path.read_text(), path
        elif path.is_file() and path.read_bytes().startswith(b"\x7fELF"):
            assert str(product.prefix.parent) not in run(["readelf", "-d", path]).stdout, path


def test_libraries_have_sonames_and_export_only_what_is_listed(product):
    listed = {}
    for line in (PROGRAMS.parent / "exported_symbols.txt").read_text().splitlines():
        if line and not line.startswith("#"):
            libraries, pattern = line.split(maxsplit=1)
            for library in libraries.split(","):
                listed.setdefault(library, []).append(pattern)
    libraries = sorted((product.prefix / "lib").glob("*.so"))
    assert len(libraries) >= 3
    for library in libraries:
        assert f"soname: [{library.name}.0]" in run(["readelf", "-d", library]).stdout
        rows = run(["nm", "--dynamic", "--defined-only", "--demangle", library]).stdout.splitlines()
        names = {row.split(" ", 2)[2].split("@")[0] for row in rows if row.split()[1] != "A"}
        patterns = listed[library.stem]
        assert not {name for name in names if not re.fullmatch("|".join(patterns), name)}
        assert not [each for each in patterns if not any(re.fullmatch(each, n) for n in names)]


def commands_of(product):
    listing = product.cli("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    return [line.split()[0] for line in listing.splitlines()]


def test_every_command_has_a_manual_page_with_all_its_options(product):
    require("groff")
    assert re.fullmatch(r"mpitally \d+\.\d+\.\d+\n", product.cli("--version").stdout)
    for command in commands_of(product):
        page = product.prefix / "share/man/man1" / f"mpitally-{command}.1"
        shown = run(["groff", "-man", "-Tascii", "-P-cbou", "-ww", page])
        assert shown.stderr == ""
        options = set(re.findall(r"--[a-z][\w-]+", product.cli(command, "--help").stdout))
        assert "--help" in options
        assert options <= set(re.findall(r"--[a-z][\w-]+", shown.stdout)), command


def test_bash_completes_commands_options_and_choices(product):
    def offers(*words):
        script = product.prefix / "share/bash-completion/completions/mpitally"
        line = (
            f". {shlex.quote(str(script))}; COMP_WORDS=(mpitally {shlex.join(words)}); "
            f'COMP_CWORD={len(words)}; _mpitally; echo "${{COMPREPLY[@]}}"'
        )
        return run(["bash", "-c", line]).stdout.split()

    assert set(commands_of(product)) <= set(offers(""))
    assert offers("rep") == ["report"]
    assert offers("export", "--ta") == ["--table"]
    assert offers("export", "--table", "fu") == ["functions"]
    assert offers("export", "--format", "=", "cs") == ["csv"]
    assert offers("report", "prof") == []
    assert "bash" in offers("run", "--", "bas")


def test_a_missing_dependency_is_named_with_its_package():
    option = "-DCMAKE_DISABLE_FIND_PACKAGE_HDF5=ON"
    result = run(["cmake", "-S", SOURCE, "-B", "build", "-GNinja", option], check=False)
    assert result.returncode != 0
    assert "libhdf5-dev" in result.stderr


@pytest.mark.slow
def test_source_archive_built_by_clang_without_root_gives_an_install_and_a_deb(shared_folder):
    require("clang++", "dpkg-shlibdeps", "file", "mpicc.mpich")
    folder = shared_folder
    run(["cmake", "-S", SOURCE, "-B", "configured", "-GNinja", "-DBUILD_TESTING=OFF"])
    run(["cpack", "--config", "configured/CPackSourceConfig.cmake"])
    archive = shutil.move(next(Path().glob("mpitally-*.tar.gz")), folder)
    assert not re.search(r"/(\.git|build)/", run(["tar", "tf", archive]).stdout)

    def as_user(*command):
        env = {"HOME": folder, "TMPDIR": folder, "CC": "clang", "CXX": "clang++"}
        run(command, env, timeout=BUILD_LIMIT, cwd=folder, **NOBODY)

    as_user("mkdir", "source")
    as_user("tar", "xf", archive, "-C", "source", "--strip-components=1")
    options = ["-DBUILD_TESTING=OFF", "-DMPITALLY_MPICC=mpicc.mpich", "-DMPITALLY_FORTRAN=OFF"]
    as_user("cmake", "-S", "source", "-B", "build", *QUICK_BUILD, *options)
    as_user("cmake", "--build", "build")
    as_user("cmake", "--install", "build", "--prefix", folder / "first")
    as_user("cpack", "--config", "build/CPackConfig.cmake")
    as_user("rm", "-r", "source", "build", "_CPack_Packages")

    prefix = (folder / "first").rename(folder / "second")
    assert not (prefix / "lib/libmpitally-openmpi.so").exists()
    assert not list(prefix.rglob("*.mod"))
    assert_prefix_profiles(prefix, MPICH, folder, **NOBODY)

    deb = next(folder.glob("mpitally_*.deb"))
    assert "libhdf5" in run(["dpkg-deb", "--field", deb, "Depends"]).stdout
    assert "Inst mpitally" in run(["apt-get", "install", "--simulate", deb]).stdout
    run(["dpkg-deb", "--extract", deb, folder / "root"])
    assert_prefix_profiles(folder / "root/usr", MPICH, folder, **NOBODY)


@pytest.mark.slow
def test_fetch_content_from_a_git_url(tmp_path):
    require("git")
    if not (SOURCE / ".git").exists():
        pytest.skip("the source is not a git checkout")
    commit = run(["git", "-C", SOURCE, "rev-parse", "HEAD"]).stdout.strip()
    getting = f"""include(FetchContent)
        FetchContent_Declare(mpitally GIT_REPOSITORY "file://{SOURCE}" GIT_TAG {commit})
        FetchContent_MakeAvailable(mpitally)"""
    configure = write_project(tmp_path / "app", getting, "openmpi")
    options = [f"-DMPITALLY_MPICC={OPENMPI.tool('mpicc')}", "-DCMAKE_INSTALL_RPATH=$ORIGIN/../lib"]
    run([*configure, *QUICK_BUILD, *options])
    build = tmp_path / "app/build"
    run(["cmake", "--build", build], timeout=BUILD_LIMIT)
    assert_profiles(
        Product(build / "_deps/mpitally-build", tmp_path), build / "app", OPENMPI, build
    )

    prefix = tmp_path / "prefix"
    run(["cmake", "--install", build, "--prefix", prefix])
    shutil.rmtree(build)
    assert_profiles(Product(prefix, tmp_path), prefix / "bin/app", OPENMPI, tmp_path)
