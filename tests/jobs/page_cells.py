"""What each cell of a page must show, worked out from the JSON."""

import re

FACTORS = {"": 1, "%": 0.01, "s": 1, "ms": 1e-3, "µs": 1e-6, "ns": 1e-9}
for power, prefix in enumerate(["", *"kMGTPE"]):
    FACTORS[prefix] = FACTORS[prefix + "B"] = 1000**power


def assert_shows(cell, expected):
    """`expected` is a text, a number, None, or a number and its marks, as (0.5, "~")."""
    value, marks = expected if isinstance(expected, tuple) else (expected, "")
    if isinstance(value, str) and len(value) > 160:
        assert cell in (value, f"{value[:79]}...{value[-78:]}"), (cell, value)
    elif value is None or isinstance(value, str):
        assert cell == ("\N{EN DASH}" if value is None else value), (cell, value)
    elif cell.startswith("<0.1%"):
        assert 0 < value < 0.0005 and cell[5:] == marks
    else:
        plain = cell.replace(",", "").replace("\N{MINUS SIGN}", "-")
        before, digits, unit, after = re.fullmatch(r"(~?)([-+\d.]+) ?([\w%]*)(.*)", plain).groups()
        last_place = 10.0 ** -len(digits.partition(".")[2])
        assert abs(value / FACTORS[unit] - float(digits)) <= 0.51 * last_place, (cell, value)
        assert before + after == marks, cell


def assert_table(browser, selector, rows, cells_of, but=None):
    """Every row is there, and every column that the page shows is accounted for."""
    shown = browser.table(selector)
    assert len(shown) == len(rows), selector
    for cells, row in zip(shown, rows):
        expected = cells_of(row)
        for title, cell in cells.items():
            if title != but:
                assert_shows(cell, expected[title])


def marked(value, is_estimate):
    return value, "~" if is_estimate and value else ""


def slowest(spread, is_estimate=False):
    value, mark = marked(spread["max"], is_estimate)
    return None if spread["max_rank"] is None else (value, f"{mark} ({spread['max_rank']})")


def share(row):
    return row["share"], "?" if row["few_samples"] else ""


def region_cells(row):
    time, efficiency = row["seconds"], row["efficiency"]
    assert row["mean_calls"] == row["calls"] / row["ranks"]
    return {
        "Region": row["region"],
        "Calls": row["mean_calls"],
        "Time": time["mean"],
        "Self": row["self_seconds"]["mean"],
        "In MPI": row["mpi_seconds"]["mean"] / time["mean"],
        "Ranks": row["ranks"],
        "Min": time["min"],
        "Max (rank)": slowest(time),
        "Balance": efficiency["load_balance"] if efficiency["communication"] >= 0.01 else None,
    }


def place_cells(row):
    return {"Function": row["function"], "Called from": row["site"], "Region": row["path"]}


def call_cells(row):
    assert row["mean_calls"] == row["calls"] / row["ranks"]
    return {
        **place_cells(row),
        "Calls": row["mean_calls"],
        "Time": row["seconds"]["mean"],
        "Of run": row["share"],
        "Size": max(row["bytes_sent"], row["bytes_received"]) / row["calls"] or None,
        "Max (rank)": slowest(row["seconds"]),
    }


def waiting_cells(row):
    return {
        **place_cells(row),
        "Waiting": marked(row["waiting_seconds"], row["estimated"]),
        "Transfer": marked(row["transfer_seconds"], row["estimated"]),
        "Sampled": row["coverage"],
        "Late": f"rank {row['late_ranks'][0]}" if row["late_ranks"] else None,
    }


def rank_cells(row):
    keys = {"Rank": "rank", "Host": "host", "Threads": "threads", "Useful": "useful_seconds"}
    keys |= {"In MPI": "run_mpi_seconds", "On CPU": "cpu_seconds", "CPU wait": "cpu_wait_seconds"}
    keys |= {"Memory": "peak_resident_bytes", "CPUs": "affinity"}
    return {title: row[key] for title, key in keys.items()}


def function_cells(row):
    return {
        "Function": row["function"],
        "Share": share(row),
        "Mean": marked(row["seconds"]["mean"], True),
        "Max (rank)": slowest(row["seconds"], True),
        "Hottest line": row["hottest_line"],
        "Library or program": row["module"].rpartition("/")[2],
    }


def charged_cells(row):
    return {
        "Function": row["name"],
        "Share": share(row),
        "Time": marked(row["seconds"], row["estimated"]),
        "Max (rank)": slowest({**row, "max": row["max_seconds"]}, row["estimated"]),
        "Line": row["line"] or "",
    }


def file_cells(row):
    keys = {"File": "file", "Layer": "layer", "Max time": "most_seconds", "Opens": "opens"}
    keys |= {"Written": "bytes_written", "Writes": "writes", "Read": "bytes_read", "Reads": "reads"}
    return {title: row[key] for title, key in keys.items()}


def metric_cells(row):
    def cell(metric):
        value = metric["value"] / (1e9 if metric["unit"] == "ns" else 1)
        return value, "~" if metric["coverage"] < 0.9995 else ""

    values = {
        each["name"]: cell(each) if each["value"] is not None else "not counted"
        for each in row["metrics"]
    }
    return {"Region": row["region"], **values}


def assert_report(browser, report):
    """The page must be showing all its rows."""
    assert browser.texts(".headline") == [report["verdict"]]
    assert browser.texts("#verdict > p")[0].startswith(report["outcome"]["summary"])
    tiles, efficiency = browser.definitions("#time"), report["efficiency"]
    assert_shows(tiles["Parallel efficiency"], efficiency["parallel"])
    assert_shows(tiles["Load balance"], efficiency["load_balance"])
    assert_shows(tiles["Communication"], efficiency["communication"])
    for selector, rows, cells_of in [
        ("#regions-table", report["regions"], region_cells),
        ("#calls-table", report["mpi_calls"], call_cells),
        ("#waiting-table", report["waiting"], waiting_cells),
        ("#ranks-table", report["slowest_ranks"], rank_cells),
        (
            "#functions-table",
            [row for row in report["functions"] if row["samples"]],
            function_cells,
        ),
        ("#files-table", report["io"]["files"] if report["io"] else [], file_cells),
        ("#region-counters-table", report["regions"] if report["metrics"] else [], metric_cells),
    ]:
        assert_table(browser, selector, rows, cells_of)
    charged = report["call_tree"]["functions"] if report["call_tree"] else []
    assert_table(browser, "#charged-table", charged, charged_cells, but="Of that, in")


def assert_text(browser, text):
    """The first row of each table has the headings and the cells of a line of `report --all`."""
    text = re.sub(r"(\d) us\b", r"\1 µs", text).lower()
    lines = [set(re.split(r"  +", line.strip())) for line in text.splitlines()]
    for selector, titles in [
        ("#regions-table", ["Region", "Calls", "Time", "Self", "In MPI", "Min", "Max (rank)"]),
        ("#calls-table", ["Calls", "Time", "Of run", "Max (rank)"]),
        ("#waiting-table", ["Waiting", "Transfer", "Sampled"]),
        ("#charged-table", ["Function", "Share", "Time", "Max (rank)"]),
        ("#files-table", ["Max time", "Written", "Read"]),
        ("#ranks-table", ["Rank", "Useful", "In MPI", "On CPU", "CPU wait", "Memory"]),
    ]:
        for row in browser.table(selector)[:1]:
            for cells in (titles, [row[title].replace("\N{EN DASH}", "-") for title in titles]):
                assert any({cell.lower() for cell in cells} <= line for line in lines), cells
    for part in browser.texts("#account .legend span, .findings .cost"):
        said = " ".join(part.lower().removeprefix("for ").split())
        assert said in " ".join(text.split()), said


def parts_of(result, *keys):
    return [part for key in keys for part in result[key]]


def assert_diff(browser, diff):
    def change_cells(row):
        def from_to(key):
            both = [f"{row[side][key]:,.0f}" for side in ("base", "new")]
            return both[0] if both[0] == both[1] else "\xa0→ ".join(both)

        return {
            "Name": row["label"],
            "Kind": row["kind"].replace("_", " "),
            "Base": marked(row["base"]["seconds"], row["estimated"]),
            "Change": marked(row["seconds"]["estimate"], row["estimated"]),
            "Calls": None if row["base"]["calls"] is None else from_to("calls"),
            "How": row["message"],
        }

    assert browser.texts(".headline") == [diff["headline"]]
    rows = parts_of(diff, "outside", "activities", "changes", "call_paths", "files")
    rows.sort(key=lambda row: -abs(row["seconds"]["estimate"]))
    assert_table(browser, "#changes-table", rows, change_cells, but="Bytes")


def assert_scale(browser, scale):
    keys = {"Cores": "cores", "Ranks": "ranks", "Runs": "runs", "Time": "seconds"}
    keys |= {"Speed-up": "speedup", "Efficiency": "efficiency", "Balance": "load_balance"}
    keys |= {"Comm.": "communication", "Computation": "computation"}

    def lagging_cells(row):
        steps = zip(scale["steps"], row["seconds"])
        return {
            "Name": row["label"],
            "Kind": row["kind"].replace("_", " "),
            **{f"On {step['cores']} cores": marked(time, row["estimated"]) for step, time in steps},
            "Lost": marked(row["lost_seconds"], row["estimated"]),
            "Scales to": row["scales_to_cores"],
            "Seconds on p ranks": row["law"] and row["law"]["formula"],
        }

    assert browser.texts(".headline") == [scale["headline"]]
    assert_table(
        browser,
        "#steps-table",
        scale["steps"],
        lambda row: {title: row[key] for title, key in keys.items()},
    )
    rows = parts_of(scale, "activities", "lagging", "call_paths", "files")
    rows.sort(key=lambda row: -row["lost_seconds"])
    assert_table(browser, "#lagging-table", rows, lagging_cells)


def assert_jobs(browser, jobs):
    def job_cells(row):
        keys = {"Program": "program", "User": "user", "Ranks": "ranks", "Ending": "ending"}
        keys |= {"Efficiency": "parallel_efficiency", "Core-hours": "core_hours"}
        keys |= {"Lost": "lost_core_hours", "Cause": "cause", "File": "file", "Time": "seconds"}
        return {title: row[key] for title, key in keys.items()}

    assert_table(browser, "#jobs-table", jobs, job_cells, but="Started")
