"""Time in the kernel or asleep, and a kill for lack of memory, are traced to the user's line.

tests/unit/analysis/causes_test.cpp checks the savings on constructed profiles.
"""

import contextlib
import os
from pathlib import Path

import pytest
from endings import await_collectors
from harness import OPENMPI, remove_control_group
from marked_lines import frame_at

KINDS = ("kernel_time", "allocation", "sleeping", "lock_wait", "child_process", "out_of_memory")


def solver(product, fault, state, steps):
    return [product.build("causes.c", flags=["-pthread"]), fault, state, steps]


def causes(product):
    return [each for each in product.report()["findings"] if each["kind"] in KINDS]


@pytest.mark.parametrize(
    ("fault", "steps", "kind", "words"),
    [
        ("fresh_grid", 30, "kernel_time", "page faults"),
        ("system_calls", 80, "kernel_time", "getrusage"),
        ("child", 50, "child_process", "waits for a child process"),
    ],
)
def test_a_cause_is_named_with_its_line(product, counters, fault, steps, kind, words):
    product.profile([*OPENMPI.launch(1), *solver(product, fault, "slow", steps)])
    (finding,) = causes(product)
    assert finding["kind"] == kind
    assert words in finding["message"]
    assert frame_at(fault, "causes.c", fault) in finding["message"]
    assert fault in finding["stack"].split(";")


def test_ranks_that_wait_for_a_sleeper_are_a_part_of_its_finding(product):
    product.profile([*OPENMPI.launch(2), *solver(product, "napping", "slow", 50)])
    findings = product.report()["findings"]
    (finding,) = [each for each in findings if each["kind"] != "placement"]
    assert (finding["kind"], finding["ranks"]) == ("sleeping", [1])
    assert frame_at("napping", "causes.c", "napping") in finding["message"]


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
def test_a_wait_for_a_lock_names_the_file(product):
    product.profile([*OPENMPI.launch(2), *solver(product, "file_lock", "slow", 50)])
    (finding,) = causes(product)
    assert (finding["kind"], Path(finding["file"]).name) == ("lock_wait", "table.lock")
    assert frame_at("file_lock", "causes.c", "file_lock") in finding["message"]


def test_threads_that_only_sleep_or_wait_for_workers_are_nobodys_fault(product):
    product.profile([*OPENMPI.launch(1), *solver(product, "resting_threads", "slow", 30)])
    assert sum(float(row["seconds"]) for row in product.table("sleeps")) > 0.5
    assert causes(product) == []


@contextlib.contextmanager
def memory_limit(limit):
    """The words that run a command in a new control group, within the limits of the present one."""
    is_unified = Path("/sys/fs/cgroup/cgroup.controllers").exists()
    lines = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
    own = next((path for _, controller, path in lines if controller == "memory"), "")
    parent = Path("/sys/fs/cgroup") if is_unified else Path(f"/sys/fs/cgroup/memory{own}")
    group = parent / f"mpitally-test-{os.getpid()}"
    with contextlib.ExitStack() as stack:
        try:
            group.mkdir()
            stack.callback(remove_control_group, group)
            (group / ("memory.max" if is_unified else "memory.limit_in_bytes")).write_text(limit)
            swap = group / ("memory.swap.max" if is_unified else "memory.swappiness")
            if swap.exists():
                swap.write_text("0")
        except OSError as error:
            pytest.skip(f"no control group may be made: {error}")
        stack.callback(await_collectors)
        yield ["sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', group]


def test_a_kill_for_lack_of_memory_names_the_rank_and_the_region_that_grew(product):
    with memory_limit("400M") as limited:
        job = [*limited, *OPENMPI.launch(2), *solver(product, "leak", "slow", 100)]
        assert product.profile(job, check=False).returncode != 0
    findings = product.report()["findings"]
    top = findings[0]
    assert (top["kind"], top["ranks"], top["path"]) == ("out_of_memory", [1], "history")
    assert "probably" not in top["message"]
    assert "The job's control group may use 419 MB." in top["evidence"]
    assert "crash" not in [each["kind"] for each in findings]
