"""Tables as plain grids, which is all that Markdown has."""

from turbohtml import Element

from sluiceway.extract.html.sizes import children

# Markdown has no way to put these in a cell.
_BLOCKS = "pre, table, h1, h2, h3, h4, h5, h6"
# Without headers to say that it is data, a table with such cells is there to place them side by side.
_COLUMNS_OF_TEXT = "p + p, li, blockquote"
# Gaps are filled with empty cells only up to this many for each real one, so a few bytes can't make a huge table.
_FILLING_PER_CELL = 20


def tidy_tables(root: Element) -> None:
    for table in root.select("table"):
        groups = children(table)
        rows = [row for group in groups for row in children(group) if row.tag == "tr"]
        cells = [cell for row in rows for cell in children(row)]
        allowance = _FILLING_PER_CELL * len(cells)
        if _is_layout(table, cells) or not _make_grid(rows, allowance):
            for part in (table, *groups, *rows, *(cell for row in rows for cell in children(row))):
                part.tag = "div"


def _is_layout(table: Element, cells: list[Element]) -> bool:
    data_cells = [cell for cell in cells if cell.tag == "td"]
    blocks = _BLOCKS if len(data_cells) < len(cells) else f"{_BLOCKS}, {_COLUMNS_OF_TEXT}"
    return (
        len(cells) < 2
        or table.attr("role") == "presentation"
        or table.select_one("pre, table") is not None
        or any(cell.select_one(blocks) for cell in data_cells)
    )


def _make_grid(rows: list[Element], allowance: int) -> bool:
    """Give every row the same number of cells, unless the table is too ragged for that."""
    _fill_spans(rows, allowance)
    widths = [len(children(row)) for row in rows]
    widest = max(widths)
    if widest * len(rows) - sum(widths) > allowance:
        return False
    for row, width in zip(rows, widths, strict=True):
        row.extend(Element("td") for _ in range(widest - width))
    return True


def _fill_spans(rows: list[Element], allowance: int) -> None:
    """Put empty cells where a spanning cell reached, so that every value stays under its header."""
    covered_until: dict[int, int] = {}  # for a column, the first row that no cell above reaches into
    for number, row in enumerate(rows):
        column = 0
        for cell in children(row):
            while allowance and covered_until.get(column, 0) > number:
                cell.insert_before(Element(cell.tag))
                column, allowance = column + 1, allowance - 1
            width, height = min(_take_span(cell, "colspan"), allowance + 1), _take_span(cell, "rowspan")
            for _ in range(width - 1):
                cell.insert_after(Element(cell.tag))
            if height > 1:
                covered_until.update(dict.fromkeys(range(column, column + width), number + height))
            column, allowance = column + width, allowance - (width - 1)


def _take_span(cell: Element, attribute: str) -> int:
    if (span := cell.attr(attribute)) is None:
        return 1
    del cell.attrs[attribute]
    digits = span.strip()
    return max(int(digits), 1) if digits.isdecimal() and len(digits) < 5 else 1
