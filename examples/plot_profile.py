"""Plots where each rank's time went, and who sent to whom.

PYTHONPATH=PREFIX/lib/python python3 plot_profile.py job.h5 job.png
"""

import argparse

import matplotlib.pyplot as plt
import mpitally


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("profile")
    parser.add_argument("picture")
    arguments = parser.parse_args()
    with mpitally.open(arguments.profile) as profile:
        ranks, peers = profile.ranks, profile.peers

    figure, (times, traffic) = plt.subplots(1, 2, figsize=(11, 4.5), constrained_layout=True)
    useful = ranks["run_seconds"] - ranks["run_mpi_seconds"]
    times.bar(ranks["rank"], useful, label="outside MPI")
    times.bar(ranks["rank"], ranks["run_mpi_seconds"], bottom=useful, label="in MPI")
    times.set(xlabel="rank", ylabel="seconds")
    times.legend()

    dots = traffic.scatter(peers["peer"], peers["rank"], c=peers["bytes"], marker="s")
    traffic.set(xlabel="receiver", ylabel="sender")
    figure.colorbar(dots, label="bytes")
    figure.savefig(arguments.picture)


if __name__ == "__main__":
    main()
