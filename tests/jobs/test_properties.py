"""What must hold for any program, tried on seeded random trees of regions."""

import csv
import io
import random
from collections import Counter, defaultdict

import pytest
from endings import await_collectors, files, kill, processes
from harness import started, wait_until
from scenes import calls, regions
from tallies import stored

pytestmark = pytest.mark.usefixtures("counters")

THREADS = 12
SETTINGS = {
    "MPITALLY_OUTPUT": "profile.h5",
    "MPITALLY_EVENTS": "page-faults,task-clock",
    "MPITALLY_INTERVAL": "10ms",
    "OMPI_MCA_ess_singleton_isolated": 1,
}


class RandomProgram:
    """Unless parents are busy, only leaves touch pages, so that a parent has no slack to hide a
    loss in. If they are, the sum of its children cannot stand in for a parent's own count."""

    def __init__(self, seed, busy_parents=False):
        self.dice, self.busy_parents = random.Random(seed), busy_parents
        self.steps, self.calls, self.pages = [], Counter(), Counter()
        while len(self.steps) < 60:
            self._visit([])

    def _visit(self, parents):
        names = [*parents, self.dice.choice("abc")]
        paths = ["/".join(names[: depth + 1]) for depth in range(len(names))]
        self.calls[paths[-1]] += 1
        self.steps.append(f"+{names[-1]}")
        if self.dice.random() < 0.5:
            self.steps.append("mpi")
        is_leaf = self.dice.random() < len(parents) / 6
        if is_leaf or self.busy_parents:
            self.steps.append(self.dice.randint(1, 4))
            self.pages.update(dict.fromkeys(paths, self.steps[-1]))
        if not is_leaf:
            for _ in range(self.dice.choice([1, 1, 2])):
                self._visit(names)
        self.steps.append(f"-{names[-1]}")

    def command(self, product, microseconds):
        program = product.build("scripted.c", flags=["-pthread"])
        return [program, THREADS, microseconds, *self.steps]


def assert_children_fit():
    """The stored self and MPI times are clamped, so the sums are made anew."""
    rows, paths = regions(), stored("paths")
    seconds, events = defaultdict(float), defaultdict(float)
    for (rank, thread, path), row in rows.items():
        if parent := path.rpartition("/")[0]:
            seconds[rank, thread, parent] += row["seconds"]
            events[rank, thread, parent] += row["events"]
    for row in stored("mpi"):
        if row["region_id"] >= 0:
            seconds[row["rank"], row["thread"], paths[row["region_id"]]["path"]] += row["seconds"]
    assert len(events) >= THREADS
    assert [key for key, total in seconds.items() if total > rows[key]["seconds"] + 1e-9] == []
    assert {
        key: (total, rows[key]["events"])
        for key, total in events.items()
        if not all(total <= rows[key]["events"])
    } == {}
    (rank,) = stored("ranks")
    outermost = [row["events"][0] for (_, _, path), row in rows.items() if "/" not in path]
    assert sum(outermost) <= rank["events"][0]
    assert max(row["seconds"] for row in rows.values()) <= rank["seconds"]


@pytest.mark.parametrize("seed", range(3))
def test_a_random_program_gives_its_counts_and_children_fit_their_parents(product, seed):
    program = RandomProgram(seed, busy_parents=True)
    product.profile(program.command(product, 0), SETTINGS)
    assert calls() == {path: THREADS * count for path, count in program.calls.items()}
    for (_, _, path), row in regions().items():
        assert program.pages[path] <= row["events"][0] <= program.pages[path] + 50
    assert_children_fit()


def seeds(quick, slow):
    return [*range(quick), *(pytest.param(n, marks=pytest.mark.slow) for n in range(quick, slow))]


@pytest.mark.parametrize("seed", seeds(5, 20))
def test_children_fit_their_parents_wherever_a_kill_finds_the_threads(product, seed):
    program = RandomProgram(seed)
    command = program.command(product, program.dice.randint(10_000, 50_000))
    assert product.profile(command, SETTINGS, check=False).returncode == -9
    await_collectors()
    assert any(row["open"] for row in regions().values())
    assert_children_fit()


@pytest.mark.parametrize("seed", seeds(2, 8))
def test_a_snapshot_of_running_threads_is_sound_and_recovering_it_loses_nothing(product, seed):
    table = ["export", "--format", "csv", "--table", "regions"]

    def all_threads_are_seen():
        text = product.cli(*table, "profile.h5", check=False).stdout
        return len({row["thread"] for row in csv.DictReader(io.StringIO(text))}) == THREADS

    def outputs():
        commands = [table, ["export", "--format", "json"], ["report", "--format", "json"]]
        return [product.cli(*command, "profile.h5").stdout for command in commands]

    with started(RandomProgram(seed).command(product, 60_000_000), SETTINGS):
        wait_until(all_threads_are_seen, "a snapshot")
        kill(processes())
    await_collectors()
    from_journal = outputs()
    assert "profile.h5" not in files()
    product.cli("recover", "profile.h5")
    assert files() == {"profile.h5"}
    assert outputs() == from_journal
    assert_children_fit()
