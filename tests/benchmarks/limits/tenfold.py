"""tenfold.py PREFIX: what ten times the usual size costs, as ratios to the usual size."""

import resource
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parents[1] / "jobs"))
from harness import Product  # noqa: E402

USUAL = {"name": 20, "depth": 10, "regions": 200, "threads": 8}
# Counters that every machine has. Each can be counted in both modes, or in user mode alone.
KINDS = ("page-faults", "minor-faults", "major-faults", "alignment-faults", "emulation-faults")
TEN_EVENTS = ",".join(kind + mode for kind in KINDS for mode in ("", ":u"))


def children_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def costs(product, folder, shape, events):
    """The least of five runs: a pair's time, the file's size, and the report's time."""
    program = product.build(HERE / "shapes.c", mpi=None, flags=("-O2", "-pthread"))
    pairs = (4_000_000 if events == "none" else 200_000) // shape["threads"]
    runs = []
    for _ in range(5):
        command = [program, *shape.values(), pairs]
        pair = float(product.profile(command, {"MPITALLY_EVENTS": events}, cwd=folder).stdout)
        began = children_seconds()
        product.cli("report", "profile.h5", cwd=folder)
        runs.append((pair, (folder / "profile.h5").stat().st_size, children_seconds() - began))
    return [min(column) for column in zip(*runs)]


def show(label, large, usual):
    print(f"| {label} |", *(f"{a / b:.2f} |" for a, b in zip(large, usual)), flush=True)


def main(prefix):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        product = Product(Path(prefix).resolve(), folder)
        usual = costs(product, folder, USUAL, "none")
        print(f"Usual: {usual[0]:.0f} ns, {usual[1] / 1000:.0f} kB, {usual[2] * 1000:.0f} ms")
        print("| Ten times the | Region pair | File | Report |\n|---|---|---|---|")
        for key, size in USUAL.items():
            show(key, costs(product, folder, {**USUAL, key: 10 * size}, "none"), usual)
        one, ten = (costs(product, folder, USUAL, events) for events in (KINDS[0], TEN_EVENTS))
        show("events", ten, one)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
