"""Every way of installing must end in a profile. One slow test builds the whole product."""

import os
import re
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
from harness import MPICH, OPENMPI, PROGRAMS, SOURCE, Product, run
from test_project import PAGES, links

BUILD_LIMIT = 1800
NOT_SOURCE = ("build", "build-*", ".git", "node_modules", "__pycache__", ".*_cache", "*.egg-info")
NOBODY = {"user": 65534, "group": 65534, "extra_groups": []} if os.getuid() == 0 else {}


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


def write_project(folder, getting, mpi):
    """Gives the command that configures it."""
    folder.mkdir()
    folder.chmod(0o777)
    shutil.copy(PROGRAMS / "installed.c", folder)
    for name in ("Dependencies", "Package"):
        (folder / f"{name}.cmake").write_text('message(FATAL_ERROR "a module of the project ran")')
    (folder / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.22)
        project(app C)
        set(CMAKE_MODULE_PATH "{folder}")
        find_package(MPI REQUIRED)
        set(PACKAGE_VERSION ours)
        {getting}
        if(NOT PACKAGE_VERSION STREQUAL ours)
          message(FATAL_ERROR "mpitally changed a variable of the project")
        endif()
        add_executable(app installed.c)
        target_link_libraries(app PRIVATE MPI::MPI_C mpitally::{mpi.name})
        install(TARGETS app)
    """)
    compiler = f"-DMPI_C_COMPILER={mpi.tool('mpicc')}"
    return ["cmake", "-S", folder, "-B", folder / "build", "-GNinja", compiler]


def commit_all(folder):
    """Makes the folder a repository, and gives its URL."""
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for command in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "all"]):
        run([*git, *command], {"GIT_CONFIG_GLOBAL": os.devnull})
    return folder.resolve().as_uri()


def pack(product, configuration, folder):
    """Runs CPack on the build that the product was installed from."""
    path = product.prefix.parent / configuration
    if not path.exists():
        pytest.skip("the product is not installed in its build folder")
    run(["cpack", "--config", path, "-B", folder], timeout=600)
    shutil.rmtree(folder / "_CPack_Packages")


def test_a_moved_install_serves_an_ordinary_user(product, shared_folder):
    prefix = shutil.copytree(product.prefix, shared_folder / "moved", symlinks=True)
    assert_prefix_profiles(prefix, OPENMPI, shared_folder, **NOBODY)

    configure = write_project(shared_folder / "app", "find_package(mpitally 0.1 REQUIRED)", OPENMPI)
    run([*configure, f"-DCMAKE_PREFIX_PATH={prefix}"])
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
        if line.startswith("["):
            patterns = listed[line.strip("[]")] = []
        elif line and not line.startswith("#"):
            patterns += line.split()
    libraries = sorted((product.prefix / "lib").glob("*.so"))
    assert len(libraries) >= 3
    for library in libraries:
        assert f"soname: [{library.name}.0]" in run(["readelf", "-d", library]).stdout
        rows = run(["nm", "--dynamic", "--defined-only", "--demangle", library]).stdout.splitlines()
        names = {row.split(" ", 2)[2].split("@")[0] for row in rows if row.split()[1] != "A"}
        patterns = listed[library.stem]
        assert not {name for name in names if not re.fullmatch("|".join(patterns), name)}
        assert not [each for each in patterns if not any(re.fullmatch(each, n) for n in names)]


def test_regions_and_wrappers_find_their_thread_without_calling_the_loader(product, mpi):
    for library in (product.prefix / "lib/libmpitally.so", product.wrappers(mpi)):
        assert "__tls_get_addr" not in run(["nm", "--dynamic", "--undefined-only", library]).stdout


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


def test_the_licence_and_the_notices_are_installed(product):
    folder = product.prefix / "share/doc/mpitally"
    assert "Permission is hereby granted" in (folder / "copyright").read_text()
    if not Path("/usr/share/doc/libpfm4-dev/copyright").exists():
        pytest.skip("the notices come from Debian's packages")
    for name in ("libpfm4-dev", "nlohmann-json3-dev", "libfmt-dev"):
        assert "Permission is hereby granted" in (folder / "third-party" / name).read_text()


def test_the_installed_manual_has_all_that_it_links_to(product):
    folder = product.prefix / "share/doc/mpitally"
    pages = [folder / page.relative_to(SOURCE) for page in PAGES]
    linked = {file for page in pages for file, _ in links(page)}
    assert folder / "examples/lammps/in.slab" in linked
    assert [file for file in linked if not file.exists()] == []


@pytest.mark.slow
def test_the_source_archive_holds_no_earlier_package_or_profile():
    source = shutil.copytree(SOURCE, "source", ignore=shutil.ignore_patterns(*NOT_SOURCE))
    run(["cmake", "-B", "build", "-GNinja", "-DBUILD_TESTING=OFF"], cwd=source)
    Path(source, "job.h5").touch()
    before = {str(path.relative_to(source)) for path in Path(source).rglob("*")}
    for _ in range(2):
        run(["cpack", "--config", "build/CPackSourceConfig.cmake"], cwd=source)
    (archive,) = Path(source, "build").glob("mpitally-*.tar.gz")
    names = run(["tar", "tf", archive]).stdout.splitlines()
    packed = {name.partition("/")[2].rstrip("/") for name in names}
    assert packed <= before - {"job.h5", "build"}
    assert {"CMakeLists.txt", "tests/jobs/formats/version-1.h5"} <= packed


@pytest.mark.slow
def test_the_store_compiles_with_a_parallel_hdf5():
    require("h5pcc")
    options = ["-DBUILD_TESTING=OFF", "-DHDF5_PREFER_PARALLEL=ON", "-DCMAKE_BUILD_TYPE=None"]
    run(["cmake", "-S", SOURCE, "-B", "build", "-GNinja", *options])
    assert re.search(r"HDF5_C_COMPILER_EXEC.*h5pcc", Path("build/CMakeCache.txt").read_text())
    run(["ninja", "-C", "build", f"{SOURCE}/collector/store/hdf5_library.cpp^"])


def test_all_missing_dependencies_are_named_at_once_with_their_packages():
    hidden = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("HDF5", "fmt")]
    env = {"PKG_CONFIG_LIBDIR": Path.cwd(), "PKG_CONFIG_PATH": None}
    result = run(["cmake", "-S", SOURCE, "-B", "build", "-GNinja", *hidden], env, check=False)
    assert result.returncode != 0
    assert "HDF5\n" in result.stderr
    packages = "libhdf5-dev libfmt-dev libhwloc-dev libdw-dev libelf-dev nettle-dev"
    assert f"apt-get install {packages}\n" in result.stderr


@pytest.mark.slow
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_python_package_installs(product, origin):
    require("git")
    for module in ("pip", "wheel", "pandas"):
        pytest.importorskip(module)
    source = Path("source")
    shutil.copytree(SOURCE / "analysis/python", source / "analysis/python")
    pip = [sys.executable, "-m", "pip", "--isolated", "--disable-pip-version-check"]
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir"]
    if origin == "wheel":
        run([*pip, "wheel", *offline, source / "analysis/python"])
        package = next(Path().glob("mpitally-*-py3-none-any.whl"))
    else:
        package = f"git+{commit_all(source)}#subdirectory=analysis/python"
    run([*pip, "install", *offline, "--target", "site", package])
    shutil.rmtree(source)

    version = product.cli("--version").stdout.split()[1]
    assert Path(f"site/mpitally-{version}.dist-info").is_dir()
    assert Path("site/mpitally/py.typed").exists()
    product.profile([*OPENMPI.launch(2), product.build("installed.c")])
    script = "import mpitally; print(list(mpitally.open('profile.h5').regions['path']))"
    assert run([sys.executable, "-c", script], {"PYTHONPATH": "site"}).stdout == f"{['step'] * 2}\n"


@pytest.mark.slow
def test_the_deb_profiles_a_job(product, shared_folder):
    require("dpkg-shlibdeps", "file")
    pack(product, "CPackConfig.cmake", shared_folder)
    deb = next(shared_folder.glob("mpitally_*.deb"))
    assert "libhwloc" in run(["dpkg-deb", "--field", deb, "Depends"]).stdout
    assert "Inst mpitally" in run(["apt-get", "install", "--simulate", deb]).stdout
    run(["dpkg-deb", "--extract", deb, shared_folder / "root"])
    prefix = shared_folder / "root/usr"
    assert (prefix / "lib/python3/dist-packages/mpitally/__init__.py").exists()
    assert_prefix_profiles(prefix, OPENMPI, shared_folder, **NOBODY)


@pytest.mark.slow
def test_the_source_archive_is_fetched_and_built_by_clang_with_one_mpi_and_no_fortran_or_root(
    product, shared_folder
):
    """A build takes minutes, so this one differs from the usual in every way at once."""
    require("clang++", "git", "mpicc.mpich")
    folder = shared_folder
    pack(product, "CPackSourceConfig.cmake", folder)
    archive = next(folder.glob("mpitally-*.tar.gz"))
    assert not re.search(r"/(\.git|build|node_modules)/", run(["tar", "tf", archive]).stdout)
    source = folder / archive.name.removesuffix(".tar.gz")
    run(["tar", "xf", archive, "-C", folder])
    getting = f"""include(FetchContent)
        FetchContent_Declare(mpitally GIT_REPOSITORY "{commit_all(source)}" GIT_TAG main)
        FetchContent_MakeAvailable(mpitally)"""
    if NOBODY:
        run(["chown", "-R", f"{NOBODY['user']}:{NOBODY['group']}", source])

    def as_user(*command):
        env = {"HOME": folder, "TMPDIR": folder, "CC": "clang", "CXX": "clang++"}
        run(command, env, timeout=BUILD_LIMIT, cwd=folder, **NOBODY)

    as_user(
        *write_project(folder / "app", getting, MPICH),
        "-DCMAKE_BUILD_TYPE=None",
        "-DCMAKE_UNITY_BUILD=ON",
        "-DCMAKE_UNITY_BUILD_BATCH_SIZE=0",
        "-DCMAKE_INSTALL_RPATH=$ORIGIN/../lib",
        "-DMPITALLY_MPICC=mpicc.mpich",
        "-DMPITALLY_FORTRAN=OFF",
    )
    build = folder / "app/build"
    as_user("cmake", "--build", build, "--parallel", 2, "--", "-k", 0)
    in_build = Product(build / "_deps/mpitally-build", folder)
    assert_profiles(in_build, build / "app", MPICH, build, **NOBODY)

    as_user("cmake", "--install", build, "--prefix", folder / "first")
    shutil.rmtree(build)
    shutil.rmtree(source)
    prefix = (folder / "first").rename(folder / "second")
    assert not (prefix / "lib/libmpitally-openmpi.so").exists()
    assert not list(prefix.rglob("*.mod"))
    assert_profiles(Product(prefix, folder), prefix / "bin/app", MPICH, folder, **NOBODY)
    assert_prefix_profiles(prefix, MPICH, folder, **NOBODY)
