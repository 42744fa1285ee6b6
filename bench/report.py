"""The lines of the report."""

import math
from collections.abc import Sequence


def figure(label: str, value: float, unit: str, note: str = "") -> None:
    print(f"  {label:<52}{_number(value):>9} {unit:<9}{note}".rstrip(), flush=True)


def target(label: str, value: float, unit: str = "×", *, at_least: float = 0, at_most: float = math.inf) -> None:
    bounds = [f"≥ {at_least:g}"] * (at_least > 0) + [f"≤ {at_most:g}"] * (at_most < math.inf)
    figure(label, value, unit, f"target {' and '.join(bounds)}: {'met' if at_least <= value <= at_most else 'MISSED'}")


def p95(samples: Sequence[float]) -> float:
    return sorted(samples)[math.ceil(0.95 * len(samples)) - 1]


def _number(value: float) -> str:
    return f"{value:,.{0 if value >= 100 or isinstance(value, int) else 1 if value >= 10 else 2}f}"
