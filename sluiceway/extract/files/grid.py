"""Rows of cells as a Markdown table."""

import re
from collections.abc import Iterable, Sequence
from itertools import compress
from statistics import median_high

_MARKUP = re.compile(r"[\\|*`]|<(?=[A-Za-z/!])|(?<=\])\(")
_OPENING_ROWS = 50


def escape(text: str) -> str:
    """The text on one line, where it stays text."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def paragraph(escaped: str) -> str:
    return f"\\{escaped}" if escaped.startswith(("#", ">", "~~~")) else escaped


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """From escaped cells. No row may be longer than the header."""
    lines = (" | ".join([*row, *[""] * (len(header) - len(row))]) for row in (header, ["---"] * len(header), *rows))
    return "\n".join(f"| {line} |" for line in lines)


def sheet(cells: Iterable[Iterable[str]]) -> str:
    """A sheet as people lay it out: empty rows and columns go, and what stands above the header becomes paragraphs."""
    rows = [row for written in cells if any(row := [escape(cell) for cell in written])]
    if not rows:
        return ""
    start = _header_index(rows[:_OPENING_ROWS])
    filled = {column for row in rows[start:] for column, cell in enumerate(row) if cell}
    kept = [column in filled for column in range(max(filled) + 1)]
    header, *body = (list(compress(row, kept)) for row in rows[start:])
    above = (paragraph(" ".join(filter(None, row))) for row in rows[:start])
    return "\n\n".join([*above, table(header + [""] * (len(filled) - len(header)), body)])


def _header_index(rows: list[list[str]]) -> int:
    """The first row that is more than half as full as a usual one, or reaches as far to the right."""
    columns = [[column for column, cell in enumerate(row) if cell] for row in rows]
    usual = [filled for filled in columns if len(filled) > 1] or columns
    count, reach = median_high(map(len, usual)), median_high(filled[-1] for filled in usual)
    return next(index for index, filled in enumerate(columns) if len(filled) > count / 2 or filled[-1] >= reach)
