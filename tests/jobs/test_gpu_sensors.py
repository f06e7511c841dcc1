"""NVIDIA's GPUs through a stand-in that is built with the real header, and AMD's through sysfs."""

import os
import re
from pathlib import Path

import pytest
from endings import await_collectors
from harness import PROGRAMS, run, wait_until
from made_host import await_reading, held_job, plant, readings, rows_so_far
from pytest import approx

FIRST, SECOND = "GPU-00000000-aaaa", "GPU-10000000-aaaa"


@pytest.fixture
def nvml():
    """The variables with which a job finds the stand-in. Its state is in the folder `state`."""
    header = os.environ.get("MPITALLY_TEST_NVML")
    if not header:
        pytest.skip("MPITALLY_TEST_NVML names no nvml.h")
    options = ["-shared", "-fPIC", "-Wall", "-Werror", f'-DSTATE="{Path.cwd()}/state"']
    source = PROGRAMS / "nvml_stand_in.c"
    run(["cc", *options, "-I", Path(header).parent, source, "-o", "libnvidia-ml.so.1"])
    return {"LD_LIBRARY_PATH": Path.cwd()}


def await_watch(product, users):
    """Until so many ranks were seen on a GPU, and for long enough to judge."""

    def is_long():
        rows = [row for row in rows_so_far(product, "sensors") if row["name"] == "utilisation"]
        used = [row for row in rows_so_far(product, "rank_gpus") if row["used"] == "1"]
        return rows and float(rows[0]["seconds"]) > 1.1 and len(used) == users

    wait_until(is_long, "the GPUs to be watched", pause=0.2)


def idle_gpus(product):
    return [each for each in product.report()["findings"] if each["kind"] == "idle_gpu"]


def test_ranks_that_crowd_onto_one_gpu_are_found_with_all_that_nvml_tells(product, nvml):
    plant({"millijoules0": 5000, "percent0": 80}, "state")
    with held_job(product, 2, nvml) as (_, pids):
        await_reading(product, FIRST, "gpu_energy", "stuck")
        plant({"millijoules0": 255_000, "processes0": f"{pids[0]} {pids[1]}"}, "state")
        await_watch(product, 2)
    report = product.report()
    busy, idle = report["gpus"]
    assert (busy["device"], busy["model"], busy["used_by"]) == (FIRST, "Stand-in 0", [0, 1])
    assert (busy["joules"], busy["utilisation"]) == (250, approx(0.8))
    assert (busy["peak_bytes"], busy["size_bytes"]) == (3 << 30, 80 << 30)
    seconds = {(r["device"], r["name"]): float(r["seconds"]) for r in product.table("sensors")}
    assert busy["throttled_seconds"] == approx(seconds[FIRST, "throttled_seconds"])
    # The second has no counter of energy, and draws 100 W.
    assert idle["joules"] == approx(100 * seconds[SECOND, "gpu_energy"])
    assert (idle["used_by"], idle["throttled_seconds"]) == ([], 0)
    assert [int(row["peak_bytes"]) for row in product.table("rank_gpus")] == [1 << 30, 2 << 30]
    assert report["energy"]["joules"] == approx(250 + idle["joules"])
    assert report["energy"]["estimated"]
    (finding,) = idle_gpus(product)
    assert finding["ranks"] == [0, 1] and "share one GPU" in finding["message"]
    assert finding["saving_joules"] == approx(
        finding["saving_seconds"] * report["energy"]["mean_watts"]
    )
    text = product.cli("report", "profile.h5", "--all").stdout
    assert re.search(r"GPU-00000000 .* ranks 0.1 +80% +3.22 GB +250 J", text)


def test_a_costly_driver_still_tells_who_uses_a_gpu_and_how_much_between_readings(product, nvml):
    plant({"one_in0": 5, "percent0": 100}, "state")
    with held_job(product, env={**nvml, "MPITALLY_INTERVAL": "0.5"}) as (_, (pid,)):
        plant({"processes0": pid}, "state")
        await_watch(product, 1)
    # The budget alone would allow a reading in 15 intervals.
    moments = [row for row in product.table("sensor_timeline") if row["device"] == FIRST]
    times = sorted(float(row["time"]) for row in moments if row["name"] == "utilisation")
    assert times[1] - times[0] < 5
    assert product.report()["gpus"][0]["utilisation"] == approx(0.2, abs=0.04)
    (finding,) = idle_gpus(product)
    assert "mostly waits for its host" in finding["message"]


def test_a_gpu_that_was_allotted_and_not_used_is_found_and_no_other_is_billed(product, nvml):
    with held_job(product, env={**nvml, "CUDA_VISIBLE_DEVICES": "1"}):
        await_watch(product, 0)
    (finding,) = idle_gpus(product)
    assert finding["ranks"] == [0] and "GPU-10000000" in finding["evidence"][0]
    assert product.report()["energy"]["mean_watts"] == approx(100)


def test_a_driver_that_hangs_does_not_hold_up_the_job(product, nvml):
    plant({"hang0": 1}, "state")
    with held_job(product, env={**nvml, "MPITALLY_WAIT": "1h"}):
        await_reading(product, "nvml", "readings", "no answer")
    await_collectors()
    assert product.report()["complete"]


def test_a_driver_that_refuses_is_not_measured_and_one_that_is_off_is_not_asked(product, nvml):
    plant({"forbid0": 1}, "state")
    with held_job(product, env=nvml):
        await_reading(product, "driver", "gpus", "forbidden")
    assert product.report()["energy"] is None
    assert re.search(
        r"warning +nvml +forbidden", product.cli("doctor", env=nvml, check=False).stdout
    )
    with held_job(product, env={**nvml, "MPITALLY_PROBES": "-gpu"}):
        pass
    assert readings(product) == {}


def test_an_amd_gpu_that_mostly_waits_for_its_host_is_found(product):
    card = {"vendor": "0x1002", "product_name": "MI250X", "drm/renderD129/dev": ""}
    card |= {"gpu_busy_percent": 10, "mem_info_vram_used": 1000, "mem_info_vram_total": 4000}
    meter = {"name": "amdgpu", "energy1_input": 0, "power1_average": 90, "power1_cap": 500}
    plant(card, "root/sys/class/drm/card1/device")
    for folder in ("drm/card1/device/hwmon/hwmon2", "hwmon/hwmon2"):
        plant(meter, f"root/sys/class/{folder}")
    kfd = "root/sys/class/kfd/kfd"
    nodes = {"0/gpu_id": 0, "1/gpu_id": 4242, "1/properties": "drm_render_minor 129"}
    plant(nodes, f"{kfd}/topology/nodes")
    with held_job(product, env={"ROCR_VISIBLE_DEVICES": "0"}) as (_, (pid,)):
        await_reading(product, "card1", "gpu_energy", "stuck")
        plant({"vram_4242": 600, "queues/0/gpuid": 4242}, f"{kfd}/proc/{pid}")
        plant({"energy1_input": 70 * 10**6}, "root/sys/class/drm/card1/device/hwmon/hwmon2")
        await_watch(product, 1)
    assert {name: value for (_, name), value in readings(product).items()} == {
        "gpu_energy": 70,
        "utilisation": approx(0.1),
        "memory_used": 1000,
        "memory_size": 4000,
        "throttled_seconds": 0,
        "processes": 1,
    }
    assert [tuple(row.values()) for row in product.table("rank_gpus")] == [
        ("0", "card1", "1", "1", "600")
    ]
    (finding,) = idle_gpus(product)
    assert "mostly waits for its host" in finding["message"]
