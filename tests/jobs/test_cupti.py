"""CUDA's kernels and copies without a GPU, through a stand-in built with NVIDIA's headers."""

import os
from pathlib import Path

import pytest
from endings import await_collectors
from harness import OPENMPI, our_lines
from machine import has_nvidia_driver
from pytest import approx
from scenes import notes

# By region, device and name: calls, timed calls, bytes and seconds.
PLANTED = {
    ("step", "0", "solve"): (2, 2, 0, 0.025),
    ("step", "0", "copy to device"): (1, 1, 100, 0.01),
    ("step", "0", "copy to host"): (1, 1, 200, 0.001),
    ("step", "0", "copy between devices"): (1, 1, 300, 0.002),
    ("step", "0", "fill memory"): (1, 1, 400, 0.003),
    ("", "1", "tiny"): (40000, 40000, 0, 0.04),
    ("", "0", "unfinished"): (1, 0, 0, -1),
    ("", "-1", "(dropped by CUPTI)"): (3, 0, 0, -1),
}


@pytest.fixture
def toolkit():
    if not os.environ.get("MPITALLY_TEST_CUPTI"):
        pytest.skip("MPITALLY_TEST_CUPTI names no folder with CUPTI")
    return Path(os.environ["MPITALLY_TEST_CUPTI"])


@pytest.fixture
def stand_in(product, toolkit):
    flags = ("-shared", "-fPIC", "-Wall", "-Werror", f"-I{toolkit}/include")
    flags += ("-Wl,-soname,libcuda.so.1",)
    library = product.build("gpus/cupti_stand_in.c", None, None, flags)
    Path("libcuda.so.1").symlink_to(library)
    return library


def profile_commands(product, stand_in, env, *arguments, ranks=1, **options):
    program = product.build("gpus/cupti_commands.c", flags=(str(stand_in),))
    command = [*OPENMPI.launch(ranks), program, *arguments]
    return product.profile(
        command, {"MPITALLY_CUPTI": stand_in, "LD_LIBRARY_PATH": Path.cwd(), **env}, **options
    )


@pytest.mark.parametrize("arguments", [(), ("killed",)])
def test_kernels_and_copies_are_exact_by_region(product, stand_in, arguments):
    profile_commands(product, stand_in, {}, *arguments, check=not arguments)
    await_collectors()
    rows = product.table("gpu_commands")
    # Only the end of the run asks for the records of unfinished commands.
    planted = {key for key in PLANTED if not (arguments and key[2] == "unfinished")}
    assert {(row["path"], row["device"] or "-1", row["name"]) for row in rows} == planted
    for row in rows:
        *counts, seconds = PLANTED[row["path"], row["device"] or "-1", row["name"]]
        assert [int(row[name]) for name in ("calls", "timed_calls", "bytes")] == counts
        assert float(row["seconds"] or -1) == approx(seconds, rel=0.01)
    assert ("may be missing" in notes("gpu")) == bool(arguments)
    first = product.table("gpu_devices")[0]
    assert first["name"] == f"Model 0 [{16 * 'a0'}]"
    assert (first["calls"], first["timed_calls"]) == ("9" if arguments else "10", "6")
    assert float(first["kernel_seconds"]) == approx(0.02, rel=0.01)
    assert float(first["busy_seconds"]) == approx(0.031, rel=0.01)


@pytest.mark.parametrize(("when", "calls"), [("before", ["1"]), ("after", [])])
def test_a_program_that_uses_cupti_itself_shares_no_memory_with_us(product, stand_in, when, calls):
    profile_commands(product, stand_in, {}, when)
    assert [row["calls"] for row in product.table("gpu_commands")] == calls
    assert ("the program took CUPTI over" in notes("gpu")) == (when == "after")


@pytest.mark.parametrize(
    "env", [{"MPITALLY_CUPTI": None}, {"MPITALLY_CUPTI": " Off\r"}, {"MPITALLY_PROBES": "-gpu"}]
)
def test_cupti_is_left_alone_unless_it_is_asked_for(product, stand_in, env):
    job = profile_commands(product, stand_in, env)
    assert product.table("gpu_commands") == []
    assert "CUPTI" not in job.stderr + notes("gpu")


@pytest.mark.parametrize(
    ("env", "cause"),
    [
        ({"TAKEN": "1"}, "another tool"),
        ({"CUDA_INJECTION64_PATH": "/nsight.so"}, "another tool"),
        ({"VERSION": "140000"}, "Set MPITALLY_CUPTI to its path"),
        ({"MPITALLY_CUPTI": "/no/libcupti.so"}, "Set MPITALLY_CUPTI to its path"),
        ({"STUB": "1"}, "no GPU driver"),
    ],
)
def test_a_job_is_told_once_why_cupti_cannot_be_used(product, stand_in, env, cause):
    job = profile_commands(product, stand_in, env, ranks=2)
    (line,) = (line for line in our_lines(job.stderr) if "CUDA's kernels" in line)
    assert cause in line and cause in notes("gpu")
    assert product.table("gpu_commands") == [] and product.report()["complete"]


def test_the_real_cupti_fails_harmlessly_without_a_driver(product, toolkit):
    if has_nvidia_driver():
        pytest.skip("needs a machine without NVIDIA's driver")
    env = {"MPITALLY_CUPTI": "1", "LD_LIBRARY_PATH": toolkit / "lib"}
    Path("go").touch()
    job = product.profile([*OPENMPI.launch(1), product.build("after_finalize.c")], env)
    assert "no GPU driver" in job.stderr
    assert product.report()["complete"]
