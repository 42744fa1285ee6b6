"""When a schedule fires.

croniter finds the days. It never sees a time zone, because it fires twice in a repeated hour: the times of day
become moments here.
"""

import difflib
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from functools import cache, lru_cache
from importlib.resources import files
from zoneinfo import ZoneInfo

from croniter import CroniterBadDateError, croniter

from sluiceway.infra.inputs import Faults, refuse
from sluiceway.pipelines.cron_syntax import Expression, read_expression

MAX_PREVIEW = 100

# The rarest day that can be named, such as February's fifth Monday, comes at least every 40 years.
_HORIZON_YEARS = 41
_PREVIEW_YEARS = range(1970, 3000)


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


def _days(cron: str, timezone: str, after: datetime) -> Iterator[tuple[int, Sequence[int]]]:
    """Each day's slots that are later than `after`: a timestamp, and the seconds from it to each slot."""
    try:
        parsed = read_expression(cron)
    except ValueError as fault:
        raise BadSchedule(str(fault)) from None
    zone, latest = _zone(timezone), after.timestamp()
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
        raise BadSchedule("never fires: no date matches its day, month and day of the week") from None


@lru_cache(maxsize=256)
def _across_clock_change(cron: Expression, zone: ZoneInfo, day: datetime) -> tuple[int, ...]:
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
