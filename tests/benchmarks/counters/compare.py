"""What a region pair with software events costs, in mpitally and in an installed PAPI.

/usr/bin/python3 tests/benchmarks/counters/compare.py --prefix DIR [--papi DIR]
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "jobs"))
from harness import Product, run  # noqa: E402

SOURCE = Path(__file__).resolve().parent / "region_pair.c"
LISTS = ("perf::TASK-CLOCK", "perf::TASK-CLOCK,perf::PAGE-FAULTS")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--prefix", type=Path, required=True, help="where mpitally is installed")
    parser.add_argument("--papi", type=Path, help="where PAPI is installed")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        product = Product(options.prefix.resolve(), Path(name))
        programs = {"mpitally": product.build(SOURCE, None, "mpitally-papi")}
        if options.papi:
            papi = options.papi.resolve()
            flags = [f"-I{papi}/include", f"-L{papi}/lib", f"-Wl,-rpath,{papi}/lib", "-lpapi"]
            programs["PAPI"] = product.build(SOURCE, None, None, flags)
        for events in LISTS:
            times = {tool: [] for tool in programs}
            for _ in range(options.rounds):
                for tool, program in programs.items():
                    result = run([program], {"PAPI_EVENTS": events}, cwd=name)
                    times[tool].append(float(result.stdout))
            print(events)
            for tool, found in times.items():
                print(
                    f"  {tool:9} least {min(found):7.0f} ns, median {statistics.median(found):7.0f}"
                )
            if options.papi:
                print(f"  ratio of the least: {min(times['mpitally']) / min(times['PAPI']):.3f}")


if __name__ == "__main__":
    main()
