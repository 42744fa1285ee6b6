"""Which cells of an XLSX are shown as percentages. The library that reads the values gives no number formats."""

import re
from collections.abc import Iterator
from io import BytesIO
from posixpath import join, normpath
from xml.etree.ElementTree import Element, iterparse, parse
from zipfile import ZipFile

# A row and a column, counted from 0.
Place = tuple[int, int]

_BUILT_IN = {"9": "0%", "10": "0.00%"}
# A sign that is quoted or escaped is only printed, and does not scale the value.
_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')


def by_sheet(body: bytes) -> dict[str, set[Place]]:
    """Empty for a workbook that keeps its parts in unusual places. Its values are then shown as they are stored."""
    try:
        with ZipFile(BytesIO(body)) as archive:
            if not (styles := _styles(archive)):
                return {}
            return {name: set(_places(archive, part, styles)) for name, part in _sheets(archive)}
    except (LookupError, SyntaxError, ValueError):
        return {}


def _styles(archive: ZipFile) -> set[str]:
    root = _tree(archive, "xl/styles.xml")
    own = {each.attrib["numFmtId"]: each.attrib["formatCode"] for each in root.iterfind("{*}numFmts/{*}numFmt")}
    formats = {id for id, code in (_BUILT_IN | own).items() if "%" in _LITERAL.sub("", code)}
    return {str(n) for n, style in enumerate(root.iterfind("{*}cellXfs/{*}xf")) if style.get("numFmtId") in formats}


def _sheets(archive: ZipFile) -> Iterator[tuple[str, str]]:
    targets = {each.get("Id"): each.attrib["Target"] for each in _tree(archive, "xl/_rels/workbook.xml.rels")}
    for sheet in _tree(archive, "xl/workbook.xml").iterfind("{*}sheets/{*}sheet"):
        (relation,) = (value for name, value in sheet.items() if name.endswith("}id"))
        yield sheet.attrib["name"], normpath(join("/xl", targets[relation])).lstrip("/")


def _places(archive: ZipFile, part: str, styles: set[str]) -> Iterator[Place]:
    """A row or a cell that does not give its place follows the one before it."""
    number = 0
    with archive.open(part) as sheet:
        for row in (element for _, element in iterparse(sheet) if element.tag.endswith("}row")):
            number, column = int(row.get("r", number + 1)), 0
            for cell in row:
                column = _column(cell.get("r", "")) or column + 1
                if cell.get("s", "0") in styles:
                    yield number - 1, column - 1
            row.clear()


def _column(reference: str) -> int:
    """28 for AB7."""
    letters = reference.rstrip("0123456789").upper()
    return sum((ord(letter) - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters)))


def _tree(archive: ZipFile, name: str) -> Element:
    with archive.open(name) as part:
        return parse(part).getroot()
