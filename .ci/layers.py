#!/usr/bin/env python3
"""layers.py [CHECKOUT]: holds the rule of docs/architecture.md on which folder may use which."""

from __future__ import annotations

import posixpath
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A file belongs to the longest of these folders that holds it, and may include from that folder
# and from those listed.
MAY_USE = {
    "libcore/": (),
    "pmpi/": ("libcore/",),
    "probes/": ("libcore/",),
    "collector/": ("libcore/", "analysis/summaries/"),
    "collector/store/": ("libcore/segment/call_kind.hpp", "libcore/tables/"),
    "analysis/": ("collector/store/",),
    "analysis/summaries/": ("analysis/account/", "collector/store/"),
    "launch/": ("libcore/",),
    "counters/": ("libcore/", "analysis/", "launch/"),
    "spool/": ("libcore/", "collector/", "analysis/"),
    "cli/": ("libcore/", "collector/", "analysis/", "launch/", "counters/", "spool/"),
}
# Only these folders may include a library's headers. Nothing that is loaded into a rank may bring
# in a library of which the application could have another version.
OUTSIDE_RANKS = ("collector/", "analysis/", "launch/", "counters/", "spool/", "cli/")
USERS_OF = {
    r"hdf5.*|H5.*": ("collector/store/",),
    r"hwloc.*": ("collector/sensors/",),
    r"mpi(-ext)?\.h": ("pmpi/",),
    r"perfmon/.*": ("libcore/events/libpfm/",),
    r"(boost|fmt|nlohmann|elfutils|nettle|otf2)/.*|(zlib|dwarf|libelf|gelf)\.h": OUTSIDE_RANKS,
}
FOLDERS = (*MAY_USE, "tests/", "examples/")
INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)[>"]')


def is_allowed(file: str, header: str) -> bool:
    if header.startswith("."):
        header = posixpath.normpath(posixpath.join(posixpath.dirname(file), header))
    if header.startswith(FOLDERS):
        layer = max((folder for folder in MAY_USE if file.startswith(folder)), key=len)
        return header.startswith((layer, *MAY_USE[layer]))
    return all(
        file.startswith(users) for name, users in USERS_OF.items() if re.fullmatch(name, header)
    )


def breaches(checkout: Path) -> Iterator[str]:
    for path in sorted({path for folder in MAY_USE for path in (checkout / folder).rglob("*")}):
        if path.suffix not in (".c", ".h", ".cpp", ".hpp", ".def") or "node_modules" in path.parts:
            continue
        file = path.relative_to(checkout).as_posix()
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
            if (include := INCLUDE.match(line)) and not is_allowed(file, include[1]):
                yield f"{file}:{number}: may not use {include[1]}; see docs/architecture.md"


if __name__ == "__main__":
    top = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parents[1]
    sys.exit("\n".join(breaches(top)) or 0)
