"""Reads a cron expression with croniter, and refuses what croniter would take in a sense that nobody means."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from croniter import croniter

MAX_CRON_LENGTH = 120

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


@dataclass(frozen=True)
class Expression:
    # An expression that matches the midnight of each day with slots.
    days: str
    # Seconds after midnight on the clock, in order.
    times: tuple[int, ...]
    # Whether it follows elapsed time, and not the clock, through a clock change.
    keeps_pace: bool


@lru_cache(maxsize=4096)
def read_expression(cron: str) -> Expression:
    """Raises ValueError, with the cause worded to follow the name of the field."""
    if len(cron) > MAX_CRON_LENGTH:
        raise ValueError(f"has {len(cron)} characters; the most is {MAX_CRON_LENGTH}")
    if not cron.isascii():
        raise ValueError("has a character that is not ASCII")
    text = cron.strip().lower()
    if text.startswith("@") and text not in _NAMES:
        raise ValueError(f"is not a known name; the names are {', '.join(_NAMES)}")
    fields = _NAMES.get(text, text).split()
    if len(fields) != len(_FIELDS):
        extra = "; seconds and years are not supported" if len(fields) > len(_FIELDS) else ""
        raise ValueError(f"needs five fields ({', '.join(_FIELDS)}) and has {len(fields)}{extra}")

    minute, hour, *day = (_checked(place, field) for place, field in enumerate(fields))
    minutes = range(60) if "*" in (values := _values(0, minute)) else map(int, values)
    hours = range(24) if "*" in (values := _values(1, hour)) else [int(value) for value in values]
    times = sorted(3600 * h + 60 * m for m in minutes for h in hours)
    return Expression(" ".join(["0", "0", *day]), tuple(times), keeps_pace=hour.startswith("*") or len(hours) == 24)


def _checked(place: int, field: str) -> str:
    name, allowed = list(_FIELDS.items())[place]
    parts = field.split(",")
    if any(_RANDOM.fullmatch(part) for part in parts):
        raise ValueError(f"has a random {name}, {field!r}, which would differ each time it is read; choose a value")
    try:
        checked = ",".join(_without_range_of_one(place, part) for part in parts)
        _values(place, checked)
    except ValueError:
        raise ValueError(f"has the {name} {field!r}; use *, or values, ranges and steps within {allowed}") from None
    longest = _LONGEST_STEPS[place]
    if any(int(step) > longest for step in re.findall(r"/(\d+)", field)):
        raise ValueError(f"has the {name} {field!r}; a step counts only within {allowed}, so the most is {longest}")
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
