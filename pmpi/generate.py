"""Writes the wrappers for one MPI: a few lines for each symbol that it exports, from calls.txt.

Parameter lists come from the MPI's preprocessed header, and symbols from its libraries.
"""

from __future__ import annotations

import argparse
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

PROTOTYPE = re.compile(r"\bP(MPIX?_\w+)\s*\(([^()]*)\)")
# Passed on for a variadic function: as many words as every ABI keeps in registers.
VARIADIC_WORDS = 6


@dataclass(frozen=True)
class Row:
    pattern: str
    kind: str
    form: str
    rule: str
    quick: bool


@dataclass(frozen=True)
class Binding:
    """How a language spells a function. The first spelling is the usual one."""

    language: str
    spellings: tuple[str, ...]
    large: bool = False

    def is_quick(self, row: Row) -> bool:
        return row.quick and not self.large


BINDINGS = (
    Binding("c", ("{name}",)),
    Binding("c", ("{name}_c",), large=True),
    Binding("fortran", ("{lower}_", "{lower}__", "{lower}", "{upper}")),
    Binding("fortran", ("{lower}_cptr_", "{lower}_cptr__", "{lower}_cptr", "{upper}_CPTR")),
    Binding("fortran", ("{lower}_f08_",)),
    # MPICH's mpi_f08 drops the X from the names of some extensions.
    Binding("fortran", ("{without_x}_f08_",)),
    Binding("fortran", ("{lower}_f08_large_",), large=True),
    Binding("fortran_descriptors", ("{lower}_f08ts_",)),
    Binding("fortran_descriptors", ("{lower}_f08ts_large_",), large=True),
)


def read_table(path: Path) -> list[Row]:
    lines = (line.split() for line in path.read_text().splitlines())
    return [
        Row(words[0], words[1], words[2], words[3], words[4:] == ["quick"])
        for words in lines
        if words and not words[0].startswith("#")
    ]


def read_prototypes(header: Path) -> dict[str, list[str]]:
    found = PROTOTYPE.findall(header.read_text(errors="replace"))
    return {
        name: [part.strip() for part in text.split(",") if part.strip() != "void"]
        for name, text in found
    }


def read_symbols(nm: str, libraries: list[str]) -> set[str]:
    command = [nm, "-D", "--defined-only", *libraries]
    lines = subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()
    return {line.split()[-1].split("@")[0] for line in lines if line.strip()}


def position(parameters: list[str], pattern: str) -> int:
    return next((at for at, text in enumerate(parameters) if re.fullmatch(pattern, text)), 0)


def word_count(parameters: list[str], binding: Binding) -> int:
    if "..." in parameters:
        return VARIADIC_WORDS
    if binding.language == "c":
        return len(parameters)
    # Fortran adds ierror, and then the length of each string.
    return len(parameters) + 1 + sum(bool(re.search(r"\bchar\b", text)) for text in parameters)


def wrapper(
    name: str, number: int, row: Row, binding: Binding, symbols: list[str], parameters: list[str]
) -> Iterator[str]:
    symbol = symbols[0]
    words = [f"w{at}" for at in range(word_count(parameters, binding))]
    signature = ", ".join(f"Word {word}" for word in words)
    communicator = position(parameters, r"MPI_Comm\b\s*\w*")
    created = position(parameters, r"MPI_Comm\s*\*\s*\w*")
    datatype = position(parameters, r"MPI_Datatype\b\s*\w*")
    yield (
        f'constexpr Entry entry_{symbol}{{{{"{name}", {number}, CallKind::{row.kind}, '
        f'moves_data(Form::{row.form})}}, "{symbol}", Language::{binding.language}, '
        f"{str(binding.large).lower()}, Form::{row.form}, {len(words)}, {len(parameters)}, "
        f"{communicator}, {created}, {datatype}}};"
    )
    yield f"static constinit Next next_{symbol};"
    # The C++ names differ from the symbols, which mpi.h declares with other types.
    yield f'MPITALLY_WRAPPER Word wrap_{symbol}({signature}) asm("{symbol}");'
    inlining = "[[gnu::flatten]] " if binding.is_quick(row) else ""
    yield f"{inlining}Word wrap_{symbol}({signature}) {{"
    rule, known = f"rules::{row.rule}", f"entry_{symbol}, next_{symbol}"
    arguments = ", ".join(["__builtin_return_address(0)", *words])
    if binding.is_quick(row):
        yield f"  return enter_quickly<{rule}, {rule}_body, {known}>({arguments});"
    else:
        yield f"  return enter<{rule}, CallKind::{row.kind}>({known}, {arguments});"
    yield "}"
    for alias in symbols[1:]:
        yield f'MPITALLY_WRAPPER Word wrap_{alias}({signature}) asm("{alias}")'
        yield f'    __attribute__((alias("{symbol}")));'


def source(
    table: list[Row], prototypes: dict[str, list[str]], exported: set[str], quick: bool
) -> Iterator[str]:
    """The quick wrappers are a file of their own, since only they depend on the rules' text."""
    yield "// Written by generate.py from calls.txt."
    yield '#include "pmpi/rules/quick.hpp"' if quick else '#include "pmpi/entry.hpp"'
    yield "namespace mpitally::pmpi {"
    for rule in sorted({row.rule for row in table if row.kind != "-"}):
        yield f"namespace rules {{ Word {rule}(Invocation&); }}"
    names = sorted(name for name in prototypes if not name.endswith("_c"))
    for number, name in enumerate(names, start=1):
        row = next(row for row in table if re.fullmatch(row.pattern, name.split("_", 1)[1]))
        standard = name.replace("MPIX_", "MPI_")
        without_x = "" if standard in prototypes else standard.lower()
        forms = {"name": name, "lower": name.lower(), "upper": name.upper(), "without_x": without_x}
        for binding in BINDINGS if row.kind != "-" else ():
            spellings = (spelling.format(**forms) for spelling in binding.spellings)
            symbols = [symbol for symbol in spellings if symbol in exported]
            parameters = prototypes.get(f"{name}_c" if binding.large else name)
            if symbols and parameters is not None and binding.is_quick(row) == quick:
                yield from wrapper(name, number, row, binding, symbols, parameters)
    yield "}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--table", type=Path, required=True)
    parser.add_argument("--header", type=Path, required=True, help="mpi.h, preprocessed")
    parser.add_argument("--nm", default="nm")
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--quick-output", type=Path, required=True)
    parser.add_argument("libraries", nargs="+", help="the MPI's C and Fortran libraries")
    options = parser.parse_args()
    table, prototypes = read_table(options.table), read_prototypes(options.header)
    exported = read_symbols(options.nm, options.libraries)
    for path, quick in ((options.output, False), (options.quick_output, True)):
        path.write_text("\n".join(source(table, prototypes, exported, quick)) + "\n")


if __name__ == "__main__":
    main()
