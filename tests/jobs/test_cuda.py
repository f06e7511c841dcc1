"""CUDA on a real GPU: its runtime's time, its sensors, and kernels and copies through CUPTI."""

import os
import shutil
from pathlib import Path

import pytest
from endings import await_collectors
from harness import OPENMPI, PROGRAMS, our_lines, run
from machine import has_nvidia_driver
from pytest import approx
from scenes import notes


@pytest.fixture(scope="module")
def cuda(tmp_path_factory):
    if not has_nvidia_driver() or not shutil.which("nvcc"):
        pytest.skip("needs an NVIDIA GPU, and nvcc")
    program = tmp_path_factory.mktemp("cuda") / "cuda"
    compiler = ["nvcc", "-ccbin", OPENMPI.tool("mpicxx"), "-O1", "-g", "-arch=native"]
    run([*compiler, PROGRAMS / "gpus/cuda.cu", "-o", program])
    return program


@pytest.fixture
def cupti():
    folder = os.environ.get("MPITALLY_TEST_CUPTI")
    return {"MPITALLY_CUPTI": next(Path(folder).glob("lib*/libcupti.so.1?")) if folder else "1"}


def profile_cuda(product, cuda, mode, env=None, ranks=1, **options):
    command = [product.command, "run", "--", *OPENMPI.launch(ranks), cuda, mode]
    return product.profile(command, env, **options)


def commands(product):
    return {(row["path"], row["name"]): row for row in product.table("gpu_commands")}


def measured(job):
    """By the way of waiting: the seconds on the host, and by CUDA's own events."""
    lines = map(str.split, job.stdout.splitlines())
    return {name: (float(host), float(device)) for name, host, device in lines}


def test_waits_for_a_gpu_are_estimated_without_cupti(product, counters, cuda):
    waits = measured(profile_cuda(product, cuda, "waits"))
    report = product.report()
    for caller, name in ("spin_for_device", "spinning"), ("sleep_for_device", "sleeping"):
        calls = [call for call in report["gpu_calls"] if caller in call["stack"]]
        assert sum(call["seconds"] for call in calls) == approx(waits[name][0], rel=0.2)
        assert max(calls, key=lambda call: call["seconds"])["function"] == "cudaEventSynchronize"
    assert product.table("gpu_commands") == []
    (gpu,) = (gpu for gpu in report["gpus"] if gpu["used_by"] == [0])
    busy = gpu["utilisation"] * float(product.table("ranks")[0]["seconds"])
    assert busy == approx(3, rel=0.25)
    assert int(product.table("rank_gpus")[0]["peak_bytes"]) >= 1 << 30


@pytest.mark.parametrize(("mode", "words"), [("unused", "never used"), ("starved", "its host")])
def test_an_idle_gpu_is_found(product, cuda, mode, words):
    profile_cuda(product, cuda, mode, {"CUDA_VISIBLE_DEVICES": "0"})
    (finding,) = (each for each in product.report()["findings"] if each["kind"] == "idle_gpu")
    assert words in finding["message"]


def test_kernels_and_copies_are_exact_by_region(product, cuda, cupti):
    waits = measured(profile_cuda(product, cuda, "waits", cupti))
    rows = commands(product)
    assert {key: (int(row["calls"]), int(row["bytes"])) for key, row in rows.items()} == {
        ("", "nothing"): (1, 0),
        ("copies", "fill memory"): (1, 400),
        ("copies", "copy to device"): (3, 3000),
        ("copies", "copy on device"): (1, 700),
        ("copies", "copy to host"): (1, 5000),
        ("spinning", "spin"): (1, 0),
        ("sleeping", "spin"): (1, 0),
    }
    assert all(row["calls"] == row["timed_calls"] for row in rows.values())
    for name in waits:
        assert float(rows[name, "spin"]["seconds"]) == approx(1.5, rel=0.002)
        assert float(rows[name, "spin"]["seconds"]) == approx(waits[name][1], rel=0.02)
    (device,) = product.table("gpu_devices")
    (gpu,) = (row["device"] for row in product.table("rank_gpus") if row["used"] == "1")
    assert device["name"].endswith(f"[{gpu[4:].replace('-', '')}]")
    assert float(device["kernel_seconds"]) == approx(3, rel=0.002)


def test_a_graph_counts_where_it_is_launched(product, cuda, cupti):
    profile_cuda(product, cuda, "graph", cupti)
    calls = {key: int(row["calls"]) for key, row in commands(product).items()}
    assert calls == {("", "spin"): 1, ("graph", "nothing"): 15}


def test_threads_keep_their_regions_and_overlapping_kernels_count_once(product, cuda, cupti):
    profile_cuda(product, cuda, "together", cupti)
    rows = commands(product)
    assert {key: int(row["timed_calls"]) for key, row in rows.items()} == {
        ("main", "spin"): 50000,
        ("other", "spin"): 50000,
    }
    each = [float(row["seconds"]) for row in rows.values()]
    assert min(each) >= 1
    assert max(each) <= float(product.table("gpu_devices")[0]["kernel_seconds"]) < 0.8 * sum(each)


def test_cupti_does_not_start_the_driver(product, cuda, cupti):
    job = profile_cuda(product, cuda, "late", cupti)
    assert job.stdout == "child 0 devices 0\n"
    assert "CUDA" not in " ".join(our_lines(job.stderr))


def test_a_killed_rank_keeps_the_kernels_that_it_waited_for(product, cuda, cupti):
    profile_cuda(product, cuda, "killed", cupti, check=False)
    await_collectors()
    assert float(commands(product)["spinning", "spin"]["seconds"]) == approx(1.5, rel=0.002)


def test_a_reset_loses_nothing_and_an_unfinished_kernel_has_no_time(product, cuda, cupti):
    profile_cuda(product, cuda, "unfinished", cupti)
    rows = commands(product)
    assert rows["copies", "copy to device"]["timed_calls"] == "3"
    assert [rows["", "spin"][name] for name in ("calls", "timed_calls", "seconds")] == [
        "1",
        "0",
        "",
    ]
    assert "not timed" in notes("gpu")


def test_mpi_may_be_finalised_after_cuda_has_ended(product, cuda, cupti):
    profile_cuda(product, cuda, "at_exit", cupti)
    assert product.report()["complete"]
    is_counted = ("copies", "copy to host") in commands(product)
    assert is_counted != ("may be missing" in notes("gpu"))


def test_a_rank_that_exits_without_finalising_says_what_may_be_missing(product, cuda, cupti):
    profile_cuda(product, cuda, "exit", cupti, check=False)
    await_collectors()
    assert product.table("ranks")[0]["signal"] in ("", "0")
    assert "may be missing" in notes("gpu")
