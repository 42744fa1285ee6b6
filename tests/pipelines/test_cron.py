from datetime import UTC, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
from croniter import croniter

from sluiceway.errors import Invalid
from sluiceway.pipelines import cron

at = datetime.fromisoformat


def slots(expression, timezone, after, count):
    found = cron.preview(expression, timezone, at(after), count)
    return [slot.astimezone(ZoneInfo(timezone)).isoformat(timespec="minutes") for slot in found]


def test_a_daily_time_stays_on_the_clock_across_a_change():
    assert slots("0 20 * * *", "Europe/Paris", "2027-10-31T00:00+02:00", 3) == [
        "2027-10-31T20:00+01:00",
        "2027-11-01T20:00+01:00",
        "2027-11-02T20:00+01:00",
    ]


@pytest.mark.parametrize("asked", ["01:58:55", "01:59:55"])
def test_a_time_that_the_clock_skips_fires_right_after_the_gap(asked):
    assert slots("1 2 * * *", "Europe/Berlin", f"2027-03-28T{asked}+01:00", 2) == [
        "2027-03-28T03:00+02:00",
        "2027-03-29T02:01+02:00",
    ]


def test_several_times_in_one_gap_fire_once():
    assert slots("0,30 2,3 * * *", "Europe/Berlin", "2027-03-28T00:00+01:00", 3) == [
        "2027-03-28T03:00+02:00",
        "2027-03-28T03:30+02:00",
        "2027-03-29T02:00+02:00",
    ]


def test_a_gap_that_ends_at_midnight_gives_that_midnight_once():
    assert slots("0 0,23 * * *", "America/Nuuk", "2027-03-27T12:00-02:00", 2) == [
        "2027-03-28T00:00-01:00",
        "2027-03-28T23:00-01:00",
    ]
    assert cron.overdue("0 0,23 * * *", "America/Nuuk", at("2027-03-27T00:00-02:00"), at("2027-03-28T00:05-01:00")) == (
        cron.Slots(at("2027-03-27T00:00-02:00"), at("2027-03-27T00:00-02:00"), 1),
        at("2027-03-28T00:00-01:00"),
    )


def test_a_time_that_the_clock_repeats_fires_the_first_time_only():
    assert slots("30 1 * * *", "Europe/London", "2027-10-30T12:00+01:00", 2) == [
        "2027-10-31T01:30+01:00",
        "2027-11-01T01:30+00:00",
    ]
    assert slots("30 1 * * *", "Europe/London", "2027-10-31T01:10+00:00", 1) == ["2027-11-01T01:30+00:00"]


@pytest.mark.parametrize("expression", ["*/15 * * * *", "*/15 0-23 * * *", "0,15,30,45 */1 * * *"])
@pytest.mark.parametrize(
    ("timezone", "eve"),
    [
        ("Europe/Berlin", "2027-03-27"),
        ("Europe/Berlin", "2027-10-30"),
        ("America/Santiago", "2024-04-06"),
        ("America/Havana", "2024-03-09"),
        ("Australia/Lord_Howe", "2024-04-06"),
    ],
)
def test_a_wildcard_hour_keeps_its_pace_through_a_clock_change(expression, timezone, eve):
    found = cron.preview(expression, timezone, at(f"{eve}T12:00Z"), 100)
    assert len({slot.astimezone(ZoneInfo(timezone)).utcoffset() for slot in found}) == 2
    assert {later - earlier for earlier, later in pairwise(found)} == {timedelta(minutes=15)}


@pytest.mark.parametrize(
    "expression",
    ["*/7 9-17 * * MON-FRI", "0 0 L * *", "0 6 * * 5#2", "0 6 * * L5", "0 6 15W * *", "5 4 13 * 5", "0 0 29 2 *",
     "0 22-2 * * *", "0 0 * * 0-7", "0 0 * * sun-7",
     "@hourly", "@daily", "@midnight", "@weekly", "@monthly", "@yearly", "@annually"],
)  # fmt: skip
def test_without_clock_changes_the_slots_are_those_of_croniter(expression):
    after = at("2027-01-04T09:07:30Z")
    reference = croniter(expression, after)
    assert cron.preview(expression, "UTC", after, 30) == [reference.get_next(datetime) for _ in range(30)]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("5-5 * * * *", "5 * * * *"),
        ("05-5/2,9 * * * *", "5,9 * * * *"),
        ("0 0 1 1-JAN *", "0 0 1 1 *"),
        ("0 0 31-L * *", "0 0 31 * *"),
        ("0 0 * * 7-7", "0 0 * * 0"),
        ("0 0 * * mon-mon", "0 0 * * 1"),
    ],
)
def test_a_range_of_one_value_means_that_value(written, meant):
    assert slots(written, "UTC", "2027-01-04T09:00Z", 5) == slots(meant, "UTC", "2027-01-04T09:00Z", 5)


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("0 0 30 2 *", "never fires"),
        ("0 0 31 4,6 *", "never fires"),
        ("* * * * * *", "has 6; seconds"),
        ("0 0 1 1 * 0 2030", "has 7; seconds"),
        ("* * *", "has 3"),
        ("", "has 0"),
        ("R * * * *", "random minute"),
        ("0 1,r(2-5) * * *", "random hour"),
        ("H/5 * * * *", "random minute"),
        ("60 * * * *", "0 to 59"),
        ("*/90 * * * *", "a step counts only within 0 to 59, so the most is 60"),
        ("0 1,2-20/36 * * *", "the most is 24"),
        ("*/0 * * * *", "minute '*/0'"),
        ("0 0 * * funday", "SUN to SAT"),
        ("0 0 * * 1,5#2", "day of the week"),
        ("0 \0 * * *", "hour"),
        ("٣ * * * *", "not ASCII"),
        ("@reboot", "the names are @hourly"),
        ("1," * 60 + "1 * * * *", "the most is 120"),
    ],
)
def test_a_bad_expression_is_refused_with_its_cause(expression, cause):
    assert cause in cron.schedule_faults(expression, "UTC")["scheduleCron"]


@pytest.mark.parametrize("timezone", ["", "Mars/Olympus", "+02:00", "localtime", "Europe", "../UTC", "UTC\0"])
def test_only_an_iana_name_is_a_time_zone(timezone):
    assert list(cron.schedule_faults(None, timezone)) == ["scheduleTimezone"]


def test_a_misspelt_time_zone_gets_a_suggestion():
    assert "Europe/Paris?" in cron.schedule_faults("@daily", "europe/paris")["scheduleTimezone"]


def test_a_preview_names_every_fault_at_once():
    with pytest.raises(Invalid) as refusal:
        cron.preview("soon", "Nowhere", datetime.max.replace(tzinfo=UTC), 0)
    assert set(refusal.value.fields) == {"cron", "timezone", "after", "count"}


def test_a_year_of_missed_slots_is_counted_exactly():
    due, now = at("2027-01-01T00:00Z"), at("2028-01-01T00:00:30Z")
    missed, latest = cron.overdue("* * * * *", "Europe/Berlin", due, now)
    assert missed == cron.Slots(due, at("2027-12-31T23:59Z"), 365 * 24 * 60)
    assert latest == at("2028-01-01T00:00Z")


def test_a_slot_that_is_served_before_the_next_has_missed_none():
    due = at("2027-01-01T00:00Z")
    assert cron.overdue("@daily", "UTC", due, at("2027-01-01T23:59:59Z")) == (None, due)
