"""When a schedule fires.

croniter reads the expression and finds the days. It never sees a time zone, because it fires twice in a repeated hour:
the times of day become moments here.
"""

import difflib
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from functools import cache, lru_cache
from importlib.resources import files
from zoneinfo import ZoneInfo

from croniter import CroniterBadDateError, croniter

from sluiceway.infra.inputs import Faults, refuse

MAX_CRON_LENGTH = 120
MAX_PREVIEW = 100

_NAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_FIELDS = {
    "minute": "0 to 59",
    "hour": "0 to 23",
    "day of the month": "1 to 31",
    "month": "1 to 12, or JAN to DEC",
    "day of the week": "0 to 7, or SUN to SAT",
}
# How many values each field has. A step starts again with each hour, day, month, year or week.
_LONGEST_STEPS = (60, 24, 31, 12, 7)
_WEEKDAY = 4
_RANDOM = re.compile(r"[rh]([(/].*)?")
_RANGE = re.compile(r"(\w+)-(\w+)(/0*[1-9]\d*)?")
# The rarest day that can be named, such as February's fifth Monday, comes at least every 40 years.
_HORIZON_YEARS = 41
_PREVIEW_YEARS = range(1970, 3000)
_NEVER = "never fires: no date matches its day, month and day of the week"


class BadSchedule(ValueError):
    """The message says what is wrong, worded to follow the name of the field."""


@dataclass(frozen=True)
class Slots:
    """Consecutive slots of one schedule."""

    first: datetime
    last: datetime
    count: int


def schedule_faults(cron: str | None, timezone: str) -> Faults:
    return _faults(cron, timezone, "scheduleCron", "scheduleTimezone")


def preview(cron: str, timezone: str, after: datetime, count: int) -> list[datetime]:
    faults = _faults(cron, timezone, "cron", "timezone")
    if not 1 <= count <= MAX_PREVIEW:
        faults["count"] = f"must be from 1 to {MAX_PREVIEW}"
    if after.year not in _PREVIEW_YEARS:
        faults["after"] = f"must lie in the years {_PREVIEW_YEARS[0]} to {_PREVIEW_YEARS[-1]}"
    refuse(faults)
    slots = []
    try:
        for _ in range(count):
            after = next_slot(cron, timezone, after)
            slots.append(after)
    except BadSchedule as fault:
        refuse({"cron": str(fault)})
    return slots


def next_slot(cron: str, timezone: str, after: datetime) -> datetime:
    """The first slot that is later than `after`, in UTC."""
    start, offsets = next(_days(cron, timezone, after))
    return _moment(start + offsets[0])


def overdue(cron: str, timezone: str, due: datetime, now: datetime) -> tuple[Slots | None, datetime]:
    """Of the slots from `due` to `now`: those before the latest, and the latest. Counted by the day, not one by one."""
    count, last_two = 0, [due]
    for start, offsets in _days(cron, timezone, due):
        passed = offsets[: bisect_right(offsets, now.timestamp() - start)]
        count += len(passed)
        last_two = [*last_two, *(_moment(start + offset) for offset in passed[-2:])][-2:]
        if len(passed) < len(offsets):
            break
    return Slots(due, last_two[0], count) if count else None, last_two[-1]


def _faults(cron: str | None, timezone: str, cron_field: str, timezone_field: str) -> Faults:
    faults = {}
    try:
        _zone(timezone)
    except BadSchedule as fault:
        faults[timezone_field], timezone = str(fault), "UTC"
    try:
        if cron is not None:
            next_slot(cron, timezone, datetime.now(UTC))
    except BadSchedule as fault:
        faults[cron_field] = str(fault)
    return faults


@cache
def _zone_names() -> frozenset[str]:
    # Not the machine's own list, which differs between machines and has names such as "localtime".
    return frozenset(files("tzdata").joinpath("zones").read_text().split())


# ZoneInfo itself keeps only eight zones.
@cache
def _zone(name: str) -> ZoneInfo:
    if name in _zone_names():
        return ZoneInfo(name)
    close = difflib.get_close_matches(name[:64], _zone_names(), n=1, cutoff=0.75)
    advice = f"did you mean {close[0]}?" if close else "use a name such as Europe/Paris or UTC"
    raise BadSchedule(f"is not an IANA time zone; {advice}")


@dataclass(frozen=True)
class _Cron:
    # An expression that matches the midnight of each day with slots.
    days: str
    # Seconds after midnight on the clock, in order.
    times: tuple[int, ...]
    keeps_pace: bool


@lru_cache(maxsize=4096)
def _parse(cron: str) -> _Cron:
    if len(cron) > MAX_CRON_LENGTH:
        raise BadSchedule(f"has {len(cron)} characters; the most is {MAX_CRON_LENGTH}")
    if not cron.isascii():
        raise BadSchedule("has a character that is not ASCII")
    text = cron.strip().lower()
    if text.startswith("@") and text not in _NAMES:
        raise BadSchedule(f"is not a known name; the names are {', '.join(_NAMES)}")
    fields = _NAMES.get(text, text).split()
    if len(fields) != len(_FIELDS):
        extra = "; seconds and years are not supported" if len(fields) > len(_FIELDS) else ""
        raise BadSchedule(f"needs five fields ({', '.join(_FIELDS)}) and has {len(fields)}{extra}")

    minute, hour, *day = (_checked(place, field) for place, field in enumerate(fields))
    minutes = range(60) if "*" in (values := _values(0, minute)) else map(int, values)
    hours = range(24) if "*" in (values := _values(1, hour)) else [int(value) for value in values]
    times = sorted(3600 * h + 60 * m for m in minutes for h in hours)
    return _Cron(" ".join(["0", "0", *day]), tuple(times), keeps_pace=hour.startswith("*") or len(hours) == 24)


def _checked(place: int, field: str) -> str:
    name, allowed = list(_FIELDS.items())[place]
    parts = field.split(",")
    if any(_RANDOM.fullmatch(part) for part in parts):
        raise BadSchedule(f"has a random {name}, {field!r}, which would differ each time it is read; choose a value")
    try:
        checked = ",".join(_without_range_of_one(place, part) for part in parts)
        _values(place, checked)
    except ValueError:
        raise BadSchedule(f"has the {name} {field!r}; use *, or values, ranges and steps within {allowed}") from None
    longest = _LONGEST_STEPS[place]
    if any(int(step) > longest for step in re.findall(r"/(\d+)", field)):
        raise BadSchedule(f"has the {name} {field!r}; a step counts only within {allowed}, so the most is {longest}")
    return checked


def _without_range_of_one(place: int, part: str) -> str:
    """croniter reads `5-5` as every value, where cron reads it as 5."""
    if not (match := _RANGE.fullmatch(part)):
        return part
    low, high = match[1], match[2]
    # Sunday is both 0 and 7, so 0-7 is the whole week.
    whole_week = place == _WEEKDAY and high == "7" and low != "7"
    same = _values(place, low) == _values(place, high) or (low, high) == ("31", "l")
    return low if same and not whole_week else part


def _values(place: int, field: str) -> Sequence[int | str]:
    alone = " ".join(field if other == place else "*" for other in range(len(_FIELDS)))
    return croniter.expand(alone)[0][place]


def _days(cron: str, timezone: str, after: datetime) -> Iterator[tuple[int, Sequence[int]]]:
    """Each day's slots that are later than `after`: a timestamp, and the seconds from it to each slot."""
    parsed, zone = _parse(cron), _zone(timezone)
    latest = after.timestamp()
    day = datetime.combine(after.astimezone(zone).date(), time()) - timedelta(days=1)
    last_year = day.year + _HORIZON_YEARS
    while (day := _next_day(parsed.days, day)).year <= last_year:
        midnight = day.replace(tzinfo=zone)
        start = int(midnight.timestamp())
        steady = midnight.utcoffset() == midnight.replace(hour=23, minute=59, fold=1).utcoffset()
        offsets = parsed.times if steady else _across_clock_change(parsed, zone, day)
        if offsets := offsets[bisect_right(offsets, latest - start) :]:
            yield start, offsets
            latest, last_year = start + offsets[-1], day.year + _HORIZON_YEARS
    raise BadSchedule("never fires: a clock change skips every time that it names")


@lru_cache(maxsize=4096)
def _next_day(days: str, day: datetime) -> datetime:
    try:
        return croniter(days, day, max_years_between_matches=_HORIZON_YEARS).get_next(datetime)
    except CroniterBadDateError:
        raise BadSchedule(_NEVER) from None


@lru_cache(maxsize=256)
def _across_clock_change(cron: _Cron, zone: ZoneInfo, day: datetime) -> tuple[int, ...]:
    midnight = day.replace(tzinfo=zone)
    moments: set[int] = set()
    for seconds in cron.times:
        clock = midnight + timedelta(seconds=seconds)
        by_old_offset, by_new_offset = int(clock.timestamp()), int(clock.replace(fold=1).timestamp())
        if by_old_offset <= by_new_offset:
            moments |= {by_old_offset, by_new_offset} if cron.keeps_pace else {by_old_offset}
        elif not cron.keeps_pace:
            moments.add(_end_of_gap(zone, range(by_new_offset, by_old_offset + 1)))
    start = int(midnight.timestamp())
    return tuple(sorted(moment - start for moment in moments))


def _end_of_gap(zone: ZoneInfo, around: range) -> int:
    def offset(timestamp: int) -> timedelta | None:
        return datetime.fromtimestamp(timestamp, zone).utcoffset()

    return around[bisect_left(around, True, key=lambda timestamp: offset(timestamp) != offset(around[0]))]


def _moment(timestamp: int) -> datetime:
    return datetime.fromtimestamp(timestamp, UTC)
