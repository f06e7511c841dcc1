"""The HTML pages, in a real browser."""

import json
import math
import re
import shutil
from pathlib import Path

import page_jobs
import pytest
from browser import chromium
from harness import OPENMPI, SOURCE
from page_cells import assert_diff, assert_jobs, assert_report, assert_scale, assert_text
from synthetic import add_stacks, stencil

MARKUP = '</script><!--<b id="bold">&amp;'
HOSTILE = MARKUP.rstrip(";") + "W" * 400
ALL_ROWS = "#" + "&".join(
    f"{name}-table-all=1"
    for name in ("ranks", "calls", "waiting", "functions", "charged", "files", "changes")
)
JOBS = {
    "hosts": lambda path: page_jobs.straggling(path, 130),
    "thousand": lambda path: page_jobs.straggling(path, 1000),
    "counters": page_jobs.counted,
    "hang": page_jobs.hung,
    "crash": page_jobs.crashed,
}
# What is cut off or too small to read. It waits for a frame, in which charts are drawn anew.
MISFITS = """
const done = arguments[0], room = document.documentElement.clientWidth;
const all = (selector) => [...document.querySelectorAll(selector)];
const isOut = (each) => each.getBoundingClientRect().right > room;
const zoom = ({ a, b }) => Math.hypot(a, b);
const size = (text) => parseFloat(getComputedStyle(text).fontSize) * zoom(text.getCTM());
requestAnimationFrame(() => done([
  ...all("html, section, .scroller").filter((each) => each.scrollWidth > each.clientWidth),
  ...all("nav a, button, select").filter(isOut),
  ...all("svg text").filter((text) => size(text) < 10.5),
].map((each) => each.outerHTML.slice(0, 100))));
"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


def open_report(product, browser, profile, state=""):
    product.cli("report", profile, "--format", "html", "-o", "page.html")
    browser.open("page.html", state)


def open_comparison(product, browser, *arguments):
    """Gives its JSON."""
    product.cli(*arguments, "--format", "html", "-o", "page.html", check=False)
    browser.open("page.html", ALL_ROWS)
    return json.loads(product.cli(*arguments, "--format", "json", check=False).stdout)


def sections(browser):
    return browser.run("return [...document.querySelectorAll('section')].map(({id}) => id)")


def assert_fits(browser):
    with browser.window(800):
        assert browser.driver.execute_async_script(MISFITS) == []
    with browser.window(720), browser.emulating(media="print"):
        assert browser.driver.execute_async_script(MISFITS) == []


def assert_charts_take_keys(browser):
    """Each chart can take the focus, answers an arrow, and leaves Alt+Left to the browser."""
    script = """
    const press = (target, altKey) => !target.dispatchEvent(new KeyboardEvent("keydown",
        {key: "ArrowLeft", altKey, bubbles: true, cancelable: true}));
    const charts = "svg, :is(.flame, .icicle, #cpu-map) [tabindex='0']";
    return [...document.querySelectorAll(charts)].map((chart) => {
      chart.focus();
      return [document.activeElement === chart, press(chart, true), press(chart, false)];
    })"""
    assert {tuple(chart) for chart in browser.run(script)} == {(True, False, True)}


def follow_every_link(browser):
    """From other views and orders, kept through a reload. Gives {link: what it marked}."""
    disorder = """
    for (const table of document.querySelectorAll("table"))
      for (const _ of [1, 2]) table.querySelector("th:not(.text) button").click();
    for (const each of document.querySelectorAll(".controls button:last-of-type")) each.click();
    [...document.querySelectorAll(".icicle button")].pop()?.click();"""
    arrival = """
    const place = document.getElementById(arguments[0]), {top} = place.getBoundingClientRect();
    const marks = [...place.querySelectorAll(".marked")].filter((each) => each.checkVisibility());
    return [place === document.activeElement && top >= 0 && top < innerHeight - 100,
      place.querySelector(".caption.chosen").textContent,
      marks.map((each) => (each.querySelector("td") ?? each).textContent).filter(Boolean)];"""
    found = {}
    browser.run(disorder)
    browser.driver.refresh()
    for link in browser.all(".findings a"):
        place, finding = re.search(r"#([\w-]+)&finding=(\d+)", link.get_attribute("href")).groups()
        link.send_keys("\n")
        is_in_view, caption, marks = browser.run(arrival, place)
        assert is_in_view and caption.startswith(f"Evidence for finding {finding}, ")
        found.setdefault(link.text, marks)
    browser.assert_quiet()
    return found


def press(browser, selector, *keys):
    from selenium.webdriver import Keys

    browser.one(selector).send_keys(*(getattr(Keys, key) for key in keys))


def test_the_page_writes_quantities_as_the_terminal_does(browser):
    lines = (SOURCE / "tests/unit/analysis/quantities.txt").read_text().splitlines()[1:]
    cases = [line.split(" ", 2) for line in lines]
    script = (SOURCE / "analysis/html/page/format.js").read_text()
    script += "const formats = { seconds: duration, bytes, percent, ratio };"
    script += "return arguments[0].map(([kind, value]) => formats[kind](Number(value)));"
    texts = browser.driver.execute_script(script, cases)
    assert [text.replace("µ", "u").replace("\N{EN DASH}", "-") for text in texts] == [
        text for _, _, text in cases
    ]


def test_a_real_jobs_page_shows_the_numbers_of_its_json_and_its_text(product, browser):
    product.profile([*OPENMPI.launch(2), product.build("paced.c"), 50, 100])
    open_report(product, browser, "profile.h5", ALL_ROWS)
    report = product.report(with_outsiders=True)
    assert_report(browser, report)
    assert_text(browser, product.cli("report", "profile.h5", "--all").stdout)
    whole_job = re.search(r"took (.*?s)\.", browser.one("#outside").text)[1]
    assert report["outcome"]["summary"].endswith(f" {whole_job}.")
    assert_charts_take_keys(browser)
    assert_fits(browser)


def test_without_samples_the_text_still_has_the_pages_table_of_functions(product, browser):
    job = [*OPENMPI.launch(2), product.build("paced.c"), 1, 100]
    product.profile(job, {"MPITALLY_SAMPLE_RATE": 0})
    open_report(product, browser, "profile.h5", ALL_ROWS)
    assert [row["Function"] for row in browser.table("#charged-table")] == ["main"]
    text = product.cli("report", "profile.h5", "--all").stdout
    assert_text(browser, text)
    assert "Each function by itself" not in text


STRAGGLER = {"The code": ["compute_cells"], "The region": ["step/compute"], "The ranks": ["2"]}
EVIDENCE = {
    "hosts": STRAGGLER,
    "thousand": STRAGGLER,
    "counters": {"The function": ["compute_kernel"]},
    "hang": {"When it stopped": []},
    "crash": {"Where it stopped": ["1"]},
}


@pytest.mark.parametrize("job", JOBS)
def test_cells_agree_with_the_json_and_links_lead_to_the_evidence(product, browser, job):
    open_report(product, browser, JOBS[job]("profile.h5"), ALL_ROWS)
    assert_report(browser, product.report(with_outsiders=True))
    assert_text(browser, product.cli("report", "profile.h5", "--all").stdout)
    browser.run("location.hash = 'rank-list=1'")
    assert_charts_take_keys(browser)
    assert_fits(browser)
    assert follow_every_link(browser).items() >= EVIDENCE[job].items()


def test_the_evidence_comes_first_and_what_has_no_data_is_left_out(product, browser):
    open_report(product, browser, page_jobs.straggling("profile.h5", 4))
    assert sections(browser)[:5] == ["verdict", "time", "stacks", "regions", "ranks"]
    assert "sprintf" in browser.texts(".flame button")
    assert {"places", "openmp", "gpus", "critical-path", "hosts"}.isdisjoint(sections(browser))
    assert len(browser.all("nav a")) == len(sections(browser)) - 1  # one for both on messages


def test_calls_are_means_estimates_are_marked_and_a_wait_is_that_of_one_thread(product, browser):
    open_report(product, browser, page_jobs.counted("profile.h5"))
    assert {row["CPU wait"] for row in browser.table("#ranks-table")} == {"2.00 s"}
    assert {row["Calls"] for row in browser.table("#regions-table")} == {"100"}
    assert browser.table("#counters-table")[0]["All ranks"] == "~40,000"
    assert browser.table("#waiting-table")[0]["Waiting"].startswith("~5.9")


def test_the_address_keeps_the_state_through_reload_back_and_sharing(product, browser):
    def state():
        shown = ".marked, [aria-pressed=true], [aria-sort$=ing], .flame button, details[open] td"
        return browser.texts(shown), browser.texts("#theme")

    open_report(product, browser, page_jobs.straggling("profile.h5", 4))
    browser.click(browser.button("#mpi", "By function"))
    browser.click(browser.button("#regions-table", "Self"))
    browser.one("#stacks [type=search]").send_keys("dump")
    before = state()
    browser.click(browser.one(".findings a[href^='#stacks']"))
    press(browser, "#theme", "ENTER")
    after = state()
    assert after[0] != before[0] and after[1] == ["Light"]
    browser.driver.refresh()
    assert state() == after
    shared = "#" + browser.driver.current_url.partition("#")[2]
    browser.driver.back()
    assert state() == (before[0], ["Light"])
    browser.open("page.html", shared)
    assert state() == after
    assert browser.driver.switch_to.active_element.get_attribute("id") == "stacks"

    browser.open("page.html")
    plain = state()
    odd = "regions-table=99&mpi=7&zoom=x.-1&icicle=1e9&flame-ranks=0.5&timeline=length&sizes=%"
    browser.open("page.html", "#nowhere&" + odd)
    assert state() == plain


def test_clicks_and_keys_work(product, browser):
    open_report(product, browser, stencil("profile.h5", work=[4.0, 4.0, 8.0, 4.0]))
    finding = product.report()["findings"][0]
    assert browser.texts(".headline") == [finding["message"]]
    assert browser.texts(".findings .advice")[0] == "Next: " + finding["advice"]
    assert [flag.is_displayed() for flag in browser.all(".flag")] == [False, False, True, False]

    browser.click(browser.button(".icicle", "halo"))
    assert browser.texts(".icicle button") == ["Whole run", "step", "halo", "MPI_Sendrecv"]
    press(browser, ".icicle :focus", "ESCAPE")
    assert "MPI_Allreduce" in browser.texts(".icicle button")

    for expected in (["step", "step/compute", "step/halo"], ["step/halo", "step/compute", "step"]):
        browser.click(browser.button("#regions-table", "Time"))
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
    assert browser.table("#counters-table")[0]["All ranks"] == "20,000"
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


def test_print_has_every_row(product, browser):
    stacks = {f"main;part{number}": 0.4 for number in range(20)}
    open_report(product, browser, add_stacks(stencil("profile.h5"), stacks, "main"))
    rows = len(product.report()["call_tree"]["functions"])
    assert len(browser.table("#charged-table")) == 8 < rows
    count = "window.printed = document.querySelectorAll('#charged-table tbody tr').length"
    browser.run(f"addEventListener('beforeprint', () => {count})")
    browser.driver.print_page()
    assert browser.run("return printed") == rows
    assert len(browser.table("#charged-table")) == 8


def test_a_hung_jobs_page_opens_with_where_and_since_when(product, browser):
    open_report(product, browser, page_jobs.hung("profile.h5"))
    assert sections(browser)[:2] == ["verdict", "places"]
    assert not any(tiles.is_displayed() for tiles in browser.all(".tiles"))
    rows = browser.table("#places-table")
    places = {row["Ranks"]: row["Where at the last reading"] for row in rows}
    assert "MPI_Sendrecv" in places["rank 2"] and "MPI_Allreduce" in places["ranks 0-1, 3"]
    width = float(browser.one("#timeline image").get_attribute("width"))
    stall = float(browser.one("#timeline .stall").get_attribute("x"))
    assert stall == pytest.approx(width / 4, abs=7)


def test_a_page_of_one_rank_or_region_says_so_and_draws_no_mixed_tree(product, browser):
    profile = stencil("profile.h5", work=[4.0, 4.0, 8.0, 4.0])
    narrowed = ["--rank", 2, "--region", "compute"]
    product.cli("report", profile, *narrowed, "--format", "html", "-o", "page.html")
    browser.open("page.html")
    assert "only region compute on rank 2" in browser.one("#verdict .warning").text
    assert [row["Time"] for row in browser.table("#regions-table")] == ["8.00 s"]
    assert browser.table("#counters-table")[0]["Rank 2"] == "8,000"
    assert browser.all(".icicle, #functions") == []
    browser.assert_quiet()


def test_a_crash_opens_with_its_place_and_is_given_no_cost(product, browser):
    open_report(product, browser, page_jobs.crashed("profile.h5"))
    assert sections(browser)[:2] == ["verdict", "places"]
    assert browser.texts(".findings li > div")[0] == "1. Crash"


def test_names_stay_text_and_long_ones_fit(product, browser):
    open_report(product, browser, stencil("profile.h5", name=MARKUP + "\x07"))
    assert browser.table("#regions-table")[1]["Region"] == MARKUP + "\\x07"
    assert browser.definitions("#job")["Hosts"] == MARKUP + "\\x070"
    for profile in (
        page_jobs.hung("hung.h5", HOSTILE),
        page_jobs.straggling("slow.h5", 4, HOSTILE),
    ):
        open_report(product, browser, profile, "#rank-list=1")
        assert browser.all("#bold") == []
        assert_fits(browser)
    assert browser.table("#files-table")[0]["File"].startswith("/" + HOSTILE[:40])
    assert HOSTILE[:40] in browser.one(".flame .marked").get_attribute("aria-label")


def test_the_page_of_diff_says_what_became_slower(product, browser):
    def run(path, seconds, noise):
        stacks = {"main;steady": 4.0, f"main;solve;{HOSTILE}": seconds}
        return add_stacks(stencil(path, work=4 + seconds + noise, name=HOSTILE), stacks, "main")

    base = [run(f"base{number}.h5", 4.0, number / 50) for number in range(3)]
    new = [run(f"new{number}.h5", 6.0, number / 50) for number in range(3)]
    diff = open_comparison(product, browser, "diff", "--base", *base, "--new", *new)
    assert diff["verdict"] == "regression" and "solve > </script>" in diff["headline"]
    assert_diff(browser, diff)
    changes = {row["Kind"]: row["Change"] for row in browser.table("#changes-table")}
    assert (changes["region"], changes["call path"]) == ("+2.00 s", "~+2.00 s")
    assert "~+2.00 s" in product.cli("diff", "--base", *base, "--new", *new, check=False).stdout
    assert browser.all("#bold") == []
    press(browser, "#runs svg", *["RIGHT"] * 3)
    assert browser.one("#runs .readout").text == "New, new0.h5: 11.0 s"
    assert_charts_take_keys(browser)
    assert_fits(browser)


def test_a_long_name_of_wide_letters_stays_within_the_chart_of_changes(product, browser):
    base, new = (stencil(f"{work}.h5", work=work, name="W" * 240) for work in (4.0, 8.0))
    open_comparison(product, browser, "diff", "--base", base, "--new", new)
    (label, *_) = (each for each in browser.all("#changes svg text") if "WWW" in each.text)
    assert label.rect["x"] >= browser.one("#changes svg").rect["x"]


def test_a_page_that_is_asked_for_only_by_its_name_gets_a_warning(product):
    command = ["report", stencil("profile.h5"), "-o", "page.HTML"]
    assert "Add --format html" in product.cli(*command).stderr
    assert product.cli(*command, "--format", "text").stderr == ""


def test_the_page_of_scale(product, browser):
    runs = [stencil(f"{p}.h5", p, halo=math.log2(p), name=HOSTILE) for p in (4, 16, 64, 256)]
    assert_scale(browser, open_comparison(product, browser, "scale", *runs, "--weak"))
    efficiencies = [row["Efficiency"] for row in browser.table("#steps-table")]
    assert (
        efficiencies == ["1.00", "0.83", "0.71", "0.62"]
        and "is 0.62," in browser.one(".headline").text
    )
    assert "8 + 1 log2(p)" in browser.one("#prediction").text
    press(browser, "#verdict svg", "RIGHT")
    assert browser.one("#verdict .readout").text == "16.h5, on 16 cores: 12.0 s"
    assert_charts_take_keys(browser)
    assert_fits(browser)
    browser.click(browser.button("#steps-table", "Time"))
    browser.driver.refresh()
    assert [row["Cores"] for row in browser.table("#steps-table")] == ["256", "64", "16", "4"]


def test_the_page_of_jobs(product, browser):
    Path("spool").mkdir()
    for job in ("hosts", "counters", "hang", "crash"):
        JOBS[job](f"spool/{job}.h5")
    jobs = open_comparison(product, browser, "jobs", "spool", "--no-cache")
    assert len(jobs) == 4
    assert_jobs(browser, jobs)
    assert_charts_take_keys(browser)
    assert_fits(browser)


@pytest.mark.slow
def test_lammps_has_no_regions_but_its_finding_leads_to_its_code(product, browser):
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
    assert "regions" not in sections(browser)
    assert_fits(browser)
    assert follow_every_link(browser)["The code"] == ["PairLJCut::compute"]


@pytest.mark.slow
def test_a_hundred_thousand_ranks_are_grouped_into_a_small_page(product, browser):
    open_report(product, browser, page_jobs.huge("profile.h5"))
    assert Path("page.html").stat().st_size < 5e6
    assert {"stacks", "regions", "files", "openmp", "gpus", "hosts"} <= set(sections(browser))
    assert_fits(browser)
    browser.click(browser.button("#timeline", "Least share in each group"))
    press(browser, "#timeline svg", "DOWN")
    assert browser.one("#timeline .readout").text == "Ranks 782–1,563, 0 s to 267 ms: 6.2%"
    press(browser, "#matrix svg", "RIGHT")
    assert browser.one("#matrix .readout").text.startswith("Ranks 0–781 to ranks 782–1,563: 410 kB")
