"""The manual agrees with the code, and the folder rule can fail."""

import re
import sys
from pathlib import Path

from harness import SOURCE, run

PAGES = [SOURCE / "README.md", *sorted((SOURCE / "docs").glob("*.md"))]


def links(page):
    """(file, heading) for each link within the project."""
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text())
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", prose):
        path, _, heading = target.partition("#")
        yield (page.parent / path).resolve() if path else page, heading


def headings(page):
    titles = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_every_link_leads_somewhere_and_the_readme_has_every_page():
    broken = [
        f"{page.name}: {file.name}#{heading}"
        for page in PAGES
        for file, heading in links(page)
        if not file.exists() or (heading and heading not in headings(file))
    ]
    assert broken == []
    assert set(PAGES[1:]) <= {file for file, _ in links(PAGES[0])}


def test_the_page_of_settings_lists_exactly_those_that_are_read():
    code = (SOURCE / "libcore/settings/settings.cpp").read_text()
    page = (SOURCE / "docs/settings.md").read_text()
    read = set(re.findall(r'\{"(MPITALLY_\w+)",', code))
    assert read and read == set(re.findall(r"(?m)^\| `(MPITALLY_\w+)`", page))


def test_the_folder_rule_names_each_breach():
    breaches = {
        "libcore/a.cpp": "<boost/asio.hpp>",
        "libcore/b.cpp": "<mpi.h>",
        "pmpi/a.cpp": '"../collector/root/root.hpp"',
        "collector/a.cpp": "<hdf5.h>",
        "analysis/a.cpp": '"collector/journal/journal.hpp"',
        "cli/a.cpp": '"pmpi/call.hpp"',
    }
    allowed = {"collector/store/a.cpp": "<hdf5.h>", "analysis/b.cpp": '"collector/store/rows.hpp"'}
    for file, header in {**breaches, **allowed}.items():
        Path(file).parent.mkdir(parents=True, exist_ok=True)
        Path(file).write_text(f"#include {header}\n")
    result = run([sys.executable, SOURCE / ".ci/layers.py", "."], check=False)
    assert result.returncode == 1
    assert {line.split(":")[0] for line in result.stderr.splitlines()} == set(breaches)
