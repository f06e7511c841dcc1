"""The HTML pages, in a real browser."""

import json
import math
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from browser import chromium
from harness import OPENMPI, SOURCE
from synthetic import stencil

UNITS = {"s": 1, "ms": 1e-3, "µs": 1e-6, "ns": 1e-9}
MARKUP = '</script><!--<b id="bold">&amp;'


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


def seconds(text):
    number, unit = text.split()
    return pytest.approx(float(number) * UNITS[unit], rel=0.006, abs=1e-9)


def open_report(product, browser, profile):
    product.cli("report", profile, "--format", "html", "-o", "page.html")
    browser.open("page.html")


def press(browser, selector, *keys):
    from selenium.webdriver import Keys

    browser.one(selector).send_keys(*(getattr(Keys, key) for key in keys))


def test_a_real_jobs_page_shows_the_numbers_of_its_json(product, browser):
    product.profile([*OPENMPI.launch(2), product.build("paced.c"), 50, 100])
    open_report(product, browser, "profile.h5")
    report = product.report()
    tiles = browser.definitions("#verdict")
    assert browser.texts("#verdict .headline") == [report["verdict"]]
    assert report["efficiency"]["seconds"] == seconds(tiles["Run time"])
    assert tiles["Parallel efficiency"] == f"{report['efficiency']['parallel']:.2f}"
    for selector, rows, title, key in [
        ("#regions-table", report["regions"], "Region", "region"),
        ("#calls-table", report["mpi_calls"], "Function", "function"),
    ]:
        shown = browser.table(selector)
        assert [row[title] for row in shown] == [row[key] for row in rows]
        for cells, row in zip(shown, rows):
            assert row["calls"] == int(cells["Calls"].replace(",", ""))
            assert row["seconds"]["mean"] == seconds(cells["Mean"])
            assert row["seconds"]["max"] == seconds(cells["Most"])


def test_clicks_and_keys_work(product, browser):
    open_report(product, browser, stencil("profile.h5", work=[4.0, 4.0, 8.0, 4.0]))
    finding = product.report()["findings"][0]
    assert browser.texts(".headline") == [finding["message"]]
    assert browser.texts(".findings .advice")[0] == "Next: " + finding["advice"]
    browser.click(browser.one(".findings a"))
    assert browser.one(":target").get_attribute("id") == "regions"
    assert browser.texts("#regions-table tr.marked td")[0] == "compute"
    assert [flag.is_displayed() for flag in browser.all(".flag")] == [False, False, True, False]

    browser.click(browser.button(".icicle", "halo"))
    assert browser.texts(".icicle button") == ["Whole job", "step", "halo", "MPI_Sendrecv"]
    press(browser, ".icicle :focus", "ESCAPE")
    assert "MPI_Allreduce" in browser.texts(".icicle button")

    for expected in (["step", "step/compute", "step/halo"], ["step/halo", "step/compute", "step"]):
        browser.click(browser.button("#regions-table", "Mean"))
        assert [row["Region"] for row in browser.table("#regions-table")] == expected

    press(browser, "#timeline svg", "DOWN", "DOWN")
    assert browser.one("#timeline .readout").text == "Rank 2, 0 s to 450 ms: 11%"
    browser.click(browser.button("#timeline", "Resident memory"))
    press(browser, "#timeline svg", "DOWN")
    assert browser.one("#timeline .readout").text.endswith(": 1.07 GB")
    press(browser, "#matrix svg", "RIGHT")
    assert browser.one("#matrix .readout").text == "Rank 0 to rank 1: 410 kB in 100 messages"
    press(browser, "#sizes svg", *["RIGHT"] * 13)
    assert browser.one("#sizes .readout").text == "4 KiB to under 8 KiB: 400 messages, 50%"
    assert browser.table("#functions-table")[0]["Function"] == "compute_kernel"
    assert browser.table("#counters-table")[0]["Whole job"] == "20,000"
    browser.assert_quiet()


def test_dark_and_print(product, browser):
    def paper_and_menu():
        return browser.one("#verdict").value_of_css_property("background-color"), browser.one(
            "nav"
        ).is_displayed()

    white = "rgba(255, 255, 255, 1)"
    with browser.emulating(features=[{"name": "prefers-color-scheme", "value": "dark"}]):
        open_report(product, browser, stencil("profile.h5"))
        assert paper_and_menu() == ("rgba(24, 31, 41, 1)", True)
        with browser.emulating(media="print"):
            assert paper_and_menu() == (white, False)
    browser.open("page.html")
    assert paper_and_menu() == (white, True)
    press(browser, "#theme", "ENTER")
    assert paper_and_menu()[0] != white


def test_a_hung_jobs_page_says_where_and_since_when(product, browser):
    with h5py.File(stencil("profile.h5", work=80.0, halo=20.0), "r+") as file:
        file["job"].attrs["complete"] = False
        file["ranks/state"][:], file["ranks/ending"][:] = 1, 0
        file["ranks/progressed_at"] = [25.0] * 4
        where = {"rank": [0, 1, 2, 3], "region_id": [0, 0, 2, 0], "site_id": [1, 1, 0, 1]}
        for name, values in {**where, "in_call": [True] * 4, "entered_at": [25.0] * 4}.items():
            file[f"threads/{name}"] = values
    open_report(product, browser, "profile.h5")
    places = {row["Which"]: row["At the last reading"] for row in browser.table("#places-table")}
    assert "MPI_Sendrecv" in places["rank 2"] and "MPI_Allreduce" in places["ranks 0-1, 3"]
    browser.click(browser.one(".findings a[href='#timeline']"))
    assert float(browser.one(":target .stall").get_attribute("x")) == pytest.approx(930 / 4, abs=7)
    browser.assert_quiet()


def test_a_page_of_one_rank_or_region_says_so_and_draws_no_mixed_tree(product, browser):
    profile = stencil("profile.h5", work=[4.0, 4.0, 8.0, 4.0])
    narrowed = ["--rank", 2, "--region", "compute"]
    product.cli("report", profile, *narrowed, "--format", "html", "-o", "page.html")
    browser.open("page.html")
    assert "only region compute on rank 2" in browser.one("#verdict .warning").text
    assert [row["Mean"] for row in browser.table("#regions-table")] == ["8.00 s"]
    assert browser.table("#counters-table")[0]["Rank 2"] == "8,000"
    assert "not kept by region" in browser.one("#functions").text
    assert browser.all(".icicle") == []
    browser.assert_quiet()


def test_a_crash_is_given_no_cost(product, browser):
    with h5py.File(stencil("profile.h5"), "r+") as file:
        file["job"].attrs["complete"] = False
        file["ranks/state"][1], file["ranks/ending"][1] = 1, 3
        file.require_dataset("ranks/signal", (4,), "i4", exact=False)[1] = 11
    open_report(product, browser, "profile.h5")
    assert browser.texts(".findings li > div")[0] == "Crash"


def test_names_stay_text(product, browser):
    open_report(product, browser, stencil("profile.h5", name=MARKUP + "\x07"))
    assert browser.table("#regions-table")[1]["Region"] == MARKUP + "\\x07"
    assert browser.definitions("#job")["Hosts"] == MARKUP + "\\x070"
    assert browser.all("#bold") == []


def test_the_pages_of_diff_and_scale(product, browser):
    base = [stencil(f"base{run}.h5", work=8 + run / 50, name=MARKUP) for run in range(3)]
    new = [stencil(f"new{run}.h5", work=8 + run / 50, name=MARKUP, halo=3.0) for run in range(3)]
    diff = ["diff", "--base", *base, "--new", *new, "--format"]
    assert product.cli(*diff, "html", "-o", "diff.html", check=False).returncode == 3
    browser.open("diff.html")
    summary = json.loads(product.cli(*diff, "json", check=False).stdout)["summary"]
    assert browser.texts(".headline") == [summary]
    assert {row["Change"] for row in browser.table("#changes-table")} == {"+2.00 s"}
    assert len(browser.all("#verdict circle")) == 6

    runs = [stencil(f"{p}.h5", p, halo=math.log2(p)) for p in (4, 16, 64, 256)]
    product.cli("scale", *runs, "--weak", "--format", "html", "-o", "scale.html")
    browser.open("scale.html")
    efficiencies = [row["Efficiency"] for row in browser.table("#steps-table")]
    assert efficiencies == ["1.00", "0.83", "0.71", "0.63"]
    assert "8 + 1 log2(p)" in browser.one("#verdict").text


@pytest.mark.slow
def test_lammps_has_no_regions_but_a_tree_of_calls_and_functions(product, browser):
    if not shutil.which("lmp"):
        pytest.skip("needs LAMMPS")
    job = [
        *OPENMPI.launch(2),
        "lmp",
        "-in",
        SOURCE / "examples/lammps/in.slab",
        "-var",
        "steps",
        300,
    ]
    product.cli("run", "-o", "profile.h5", "--", *job)
    open_report(product, browser, "profile.h5")
    labels = [bar.get_attribute("aria-label") for bar in browser.all(".icicle button")]
    assert any(label.startswith("MPI_Allreduce / LAMMPS_NS::") for label in labels)
    useful = product.report()["efficiency"]["useful_seconds"]
    [outside] = [label for label in labels if label.startswith("Outside MPI:")]
    assert useful == seconds(" ".join(outside.split()[2:4]))


@pytest.mark.slow
def test_a_hundred_thousand_ranks_are_grouped_into_a_small_page(product, browser):
    work = np.random.default_rng(1).normal(8, 0.05, 100_000)
    work[1_000] = 15
    open_report(product, browser, stencil("profile.h5", 100_000, work, readings=30))
    assert Path("page.html").stat().st_size < 5e6
    browser.click(browser.button("#timeline", "Least share in each group"))
    press(browser, "#timeline svg", "DOWN")
    assert browser.one("#timeline .readout").text == "Ranks 782–1,563, 0 s to 267 ms: 6.3%"
    press(browser, "#matrix svg", "RIGHT")
    assert browser.one("#matrix .readout").text.startswith("Ranks 0–781 to ranks 782–1,563: 410 kB")
