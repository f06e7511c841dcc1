"""What a release has stored opens, whole, in every later one. Add files to formats/; change none.

Version 1 is of `endings hold` on the two hosts of the cluster rig, counting page faults, and killed
whole. The HDF5 file is what `recover` then made of the journal.
"""

import shutil
from pathlib import Path

import pytest
from endings import barriers, planted

FORMATS = Path(__file__).parent / "formats"
TABLES = ["regions", "mpi", "peers", "ranks", "functions"]


@pytest.mark.parametrize("name", ["version-1.h5", "version-1.journal"])
def test_version_1_is_read_by_every_command(product, name):
    profile = shutil.copy(FORMATS / name, "old.h5" if name.endswith("h5") else "old.h5.journal")
    assert barriers(product, profile) == planted(range(4))
    ranks = product.table("ranks", profile)
    assert [(row["host"], row["state"]) for row in ranks] == [
        (host, "partial") for host in ("alpha", "alpha", "beta", "beta")
    ]
    assert [int(row["page-faults"]) for row in ranks] == [1074, 1078, 1070, 1075]
    assert {row["path"] for row in product.table("regions", profile)} == {"work", "last"}
    assert (product.report(profile)["ranks"], product.report(profile)["complete"]) == (4, False)
    assert "endings.c" in product.cli("report", profile, "--all").stdout
    assert "alpha" in product.cli("report", profile, "--format", "html").stdout


def test_a_version_1_journal_recovers_to_the_tables_that_it_did(product):
    shutil.copy(FORMATS / "version-1.journal", "old.h5.journal")
    product.cli("recover", "old.h5")
    for table in TABLES:
        assert product.table(table, "old.h5") == product.table(table, FORMATS / "version-1.h5")
