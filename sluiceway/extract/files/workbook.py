"""XLSX: each visible sheet as a heading and a table."""

from collections.abc import Iterator, Sequence
from datetime import datetime, time
from io import BytesIO

from sluiceway.extract.content import Content, Unreadable
from sluiceway.extract.files import grid, package, percentages
from sluiceway.extract.files.finishing import finish
from sluiceway.extract.raw import Raw


def read(raw: Raw) -> Content:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    sections = []
    in_percent = percentages.by_sheet(raw.body)
    try:
        with CalamineWorkbook.from_filelike(BytesIO(raw.body)) as workbook:
            for sheet in workbook.sheets_metadata:
                if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible:
                    cells = workbook.get_sheet_by_name(sheet.name, load_merged_cells=False)
                    rows = _rows(cells.to_python(), cells.start or (0, 0), in_percent.get(sheet.name, set()))
                    if table := grid.sheet(rows):
                        sections.append(f"## {grid.escape(sheet.name)}\n\n{table}")
    except (CalamineError, OSError) as error:
        if "Cell limit exceeded" in str(error):
            raise Unreadable("a sheet spans over 100 million cells; clear any that lie far from the rest") from None
        raise Unreadable(f"the XLSX file is damaged: {error}") from None
    return finish(raw, "\n\n".join(sections), package.properties(raw.body), titled_by_heading=False)


def _rows(
    values: Sequence[Sequence[object]], start: percentages.Place, in_percent: set[percentages.Place]
) -> Iterator[list[str]]:
    top, left = start
    for row, cells in enumerate(values, top):
        yield [_shown(value, is_percentage=(row, column) in in_percent) for column, value in enumerate(cells, left)]


def _shown(value: object, *, is_percentage: bool) -> str:
    match value:
        case str():
            return value
        case bool():
            return str(value).upper()
        case int() | float() if is_percentage:
            return f"{value * 100:.15g}%"
        case float() if value.is_integer() and abs(value) < 2**53:
            return str(int(value))
        case float():
            return f"{value:.15g}"  # as many digits as Excel keeps, so 0.1 + 0.2 is 0.3
        case datetime() if value.time() == time.min:
            return str(value.date())
        case _:
            return str(value)
