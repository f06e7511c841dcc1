"""The limits of docs/limits.md that concern events, each at the limit and past it."""

from pathlib import Path

import pytest
from capped import CAP, profile
from harness import our_lines, run
from scenes import regions, serial
from tallies import stored

pytestmark = pytest.mark.usefixtures("counters")


def count(product, names, definitions=()):
    """For each stored event, its multiple of the first one's count or else why it has none."""
    Path("events").write_text("".join(f"EVENT,{line}\n" for line in definitions))
    variables = {"MPITALLY_EVENTS": ",".join(names), "PAPI_USER_EVENTS_FILE": "events"}
    said = profile(product, serial(product, "pages"), variables).stderr
    values = regions()[0, 0, "outer"]["events"]
    assert values[0] >= 1500
    assert all(row["reason"] in said for row in stored("events") if not row["measured"])
    return [
        round(value / values[0]) if row["measured"] else row["reason"]
        for row, value in zip(stored("events"), values)
    ]


def test_a_list_may_have_256_events(product):
    names = [f"E{number}" for number in range(1, 258)]
    *counts, refusal = count(
        product, names, [f"{n},DERIVED_INFIX,{n[1:]}*N0,faults" for n in names]
    )
    assert counts == list(range(1, 257)) and "at most 256 events" in refusal


def test_a_list_is_cut_after_256_events_in_a_few_lines(product):
    names = ["page-faults", "x" * 20_000, *(f"unknown{number}" for number in range(5000))]
    job = profile(product, serial(product, "pages"), {"MPITALLY_EVENTS": ",".join(names)})
    events = stored("events")
    assert len(events) == 257 and "at most 256 events" in events[-1]["reason"]
    assert regions()[0, 0, "outer"]["events"][0] >= 1500
    assert len(our_lines(job.stderr)) <= 20 and len(job.stderr) < 8000


def test_a_file_of_user_events_has_limits_too(product):
    rows = [f"EVENT,E{number},NOT_DERIVED,page-faults\n" for number in range(1025)]
    Path("events").write_text("".join(rows))
    variables = {"MPITALLY_EVENTS": "E1023,E1024", "PAPI_USER_EVENTS_FILE": "events"}
    job = profile(product, serial(product, "pages"), variables)
    assert [row["measured"] for row in stored("events")] == [True, False]
    assert "1024" in job.stderr.replace("E1024", "").replace(",", "")

    variables = {"MPITALLY_EVENTS": "page-faults", "PAPI_USER_EVENTS_FILE": "/dev/zero"}
    job = profile(product, serial(product, "pages"), variables)
    assert "/dev/zero" in job.stderr and stored("events")[0]["measured"]


def test_a_file_of_user_events_must_be_smaller_than_a_mebibyte(product):
    line = "A,NOT_DERIVED,faults #"
    room = (1 << 20) - len(f"EVENT,{line}\n")
    assert count(product, ["faults", "A"], [line + "x" * (room - 1)]) == [1, 1]
    assert "unknown event" in count(product, ["faults", "A"], [line + "x" * room])[1]
    listing = product.cli("avail", env={"PAPI_USER_EVENTS_FILE": "events"})
    assert "events: it must be smaller than 1 MiB" in listing.stderr


def test_an_events_name_may_have_1000_bytes(product):
    names = ["N" * 1000, "N" * 1001]
    first, second = count(product, names, [f"{name},NOT_DERIVED,faults" for name in names])
    assert first == 1 and "at most 1000 bytes" in second


def faults_counters(number):
    """The kernel ignores config1 here, but each name needs a counter of its own."""
    return [f"software/config=2,config1={index}/" for index in range(number)]


def test_events_may_need_64_counters(product):
    names = [*faults_counters(65), "SHARED"]
    *counts, refusal, shared = count(product, names, [f'SHARED,NOT_DERIVED,"{names[3]}"'])
    assert counts == [1] * 64 and "more than 64 counters" in refusal and shared == 1


def test_a_formula_may_have_512_steps_64_levels_and_64_bases(product):
    def nested(levels):
        return "N0+(" * (levels - 1) + "N0" + ")" * (levels - 1)

    # A formula has an odd number of steps.
    cases = [
        ("LONG,DERIVED_INFIX," + "+".join(["N0"] * 256) + ",faults", 256),
        ("LONGER,DERIVED_INFIX," + "+".join(["N0"] * 257) + ",faults", "more than 512 steps"),
        ("ON_LONG,DERIVED_ADD,LONG,faults", "more than 512 steps"),
        (f"DEEP,DERIVED_INFIX,{nested(64)},faults", 64),
        (f"DEEPER,DERIVED_INFIX,{nested(65)},faults", "more than 64 deep"),
        ("ON_DEEP,DERIVED_ADD,faults,DEEP", "more than 64 deep"),
        ("WIDE,DERIVED_ADD" + ",faults" * 64, 64),
        ("WIDER,DERIVED_ADD" + ",faults" * 65, "more than 64 base events"),
    ]
    lines = [line for line, _ in cases]
    _, *results = count(product, ["faults", *(line.split(",")[0] for line in lines)], lines)
    for (line, expected), result in zip(cases, results, strict=True):
        assert expected == result or str(expected) in result, line


@pytest.mark.parametrize(("letters", "terms"), [(1, 256), (999, 1)], ids=["formulas", "names"])
def test_a_list_too_bulky_to_send_loses_its_tail_and_not_the_profile(product, letters, terms):
    names = [f"E{number:0{letters}}" for number in range(120)]
    formula = "+".join(["N0"] * terms)
    lines = [f"{name},DERIVED_INFIX,{formula},faults" for name in names]
    *counts, refusal = count(product, names, lines)
    assert len(counts) >= 8 and set(counts) == {1} and "at most 96 kB" in refusal


def test_there_may_be_65_536_event_sets(product):
    program = product.build("many_sets.c", None, "mpitally-papi")
    assert run([*CAP, program]).stdout == "65536: there can be at most 65,536 event sets\n"
