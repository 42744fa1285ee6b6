"""A PDF's text layer. Headings, lists and tables are inferred from the layout, since few PDFs state them."""

import os
import re
import zlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

from sluiceway.extract.content import Content, Unreadable
from sluiceway.extract.files.finishing import encrypted, finish, replace_outside_code
from sluiceway.extract.raw import Raw

if TYPE_CHECKING:
    from pypdfium2 import PdfDocument, PdfPage

SIGNATURE = b"%PDF-"

# This bounds memory. Heading levels and running headers are worked out within each batch.
_PAGES_AT_ONCE = 500
# A scanner may stamp this many characters on a page.
_STAMP_LENGTH = 50
# Drawn lines come out as rules, and a line of prose in a font of its own as a heading.
_ORNAMENT = r"^-{3,}(?:\n+|\Z)|</?u>"
_FALSE_HEADING_MARK = r"^#{3,6} (?=[^\d\n].{79})"
# A compressed stream that says nothing else about itself, as a page's content does. Images and fonts say more.
_PAGE_DATA = re.compile(
    rb"obj\s*<<(?=[^>]{0,99}/FlateDecode)(?:\s*(?:/Length[\s\dR]++|/Filter[\s\[]*+/FlateDecode[\s\]]*+)){2}>>"
    rb"\s*stream\r?\n"
)
# This much unpacks to 16 MB at most.
_INFLATE_BYTES = 1 << 14


def read(raw: Raw) -> Content:
    import pypdfium2

    body = raw.body[max(raw.body.find(SIGNATURE), 0) :]
    _check_page_data(body)
    try:
        with pypdfium2.PdfDocument(body) as document:
            pages = _pages(body, len(document))
            scanned = [n + 1 for n, page in enumerate(pages) if len(page) < _STAMP_LENGTH and _is_picture(document[n])]
            properties = {"title": _stated(document, "Title"), "description": _stated(document, "Subject")}
    except pypdfium2.PdfiumError as error:
        # The code may be left over from an earlier file, so it isn't believed alone.
        is_locked = error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY)
        if is_locked and b"/Encrypt" in body:
            raise encrypted("PDF") from None
        raise Unreadable("the PDF file is damaged or cut short") from None
    if not any(page for number, page in enumerate(pages, 1) if number not in scanned):
        raise Unreadable("the PDF file has no text layer, as when it is scanned; run it through OCR first")
    markdown = "\n\n".join(filter(None, pages))
    return finish(raw, markdown, properties | {"scannedPages": ", ".join(map(str, scanned))})


def _check_page_data(body: bytes) -> None:
    """PDFium reads a damaged page as far as it can, and says nothing. Encrypted data cannot be checked here."""
    end = len(body) if b"/Encrypt" in body else 0
    while (stream := _PAGE_DATA.search(body, end)) and (end := body.find(b"endstream", stream.end())) > 0:
        data, inflater = body[stream.end() : end].rstrip(b"\r\n"), zlib.decompressobj()
        try:
            for start in range(0, len(data), _INFLATE_BYTES):
                inflater.decompress(data[start : start + _INFLATE_BYTES])
        except zlib.error:
            raise Unreadable("the PDF file is damaged: the content of a page cannot be unpacked") from None


def _pages(body: bytes, count: int) -> list[str]:
    # Its allocator would reserve 1 GB, and a thread for each core 64 MB more, out of a parser's limited address space.
    os.environ.setdefault("MIMALLOC_ARENA_RESERVE", "32MiB")
    os.environ.setdefault("TOKIO_WORKER_THREADS", "1")
    from liteparse import LiteParse, ParseError

    def parse(most: int) -> Iterator[tuple[str, str]]:
        """Each page's Markdown, and the first line that is printed on it."""
        # Left to itself it would run OCR, and stop after 1,000 pages.
        parser = LiteParse(
            ocr_enabled=False,
            max_pages=most,
            output_format="markdown",
            image_mode="off",
            extract_links=False,
            quiet=True,
        )
        for batch in parser.parse_batches(body, _PAGES_AT_ONCE):
            for page in batch.result.pages:
                yield _tidy(page.markdown), " ".join(page.text.lstrip().partition("\n")[0].split())

    try:
        parsed = list(parse(count))
        pages = [markdown for markdown, _ in parsed]
        # A title that later pages repeat as their running header is dropped with them. Read alone, its page keeps it.
        if len(parsed) > 1 and (top_line := parsed[0][1]) not in pages[0].partition("\n")[0]:
            heading = next(parse(1))[0].partition("\n")[0]
            if heading == f"# {top_line}":
                pages[0] = f"{heading}\n\n{pages[0]}".strip()
    except ParseError as error:
        raise Unreadable(f"the PDF file is damaged: {error}") from None
    return pages


def _tidy(markdown: str) -> str:
    text = replace_outside_code(f"{_ORNAMENT}|{_FALSE_HEADING_MARK}", lambda _match: "", markdown).strip()
    return text if text.removeprefix("```text").strip("`\n ") else ""  # an empty page comes as an empty code block


def _is_picture(page: "PdfPage") -> bool:
    """Whether images cover most of the page."""
    from pypdfium2.raw import FPDF_PAGEOBJ_IMAGE

    boxes = (image.get_bounds() for image in page.get_objects([FPDF_PAGEOBJ_IMAGE]))
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    return bool(covered > page.get_width() * page.get_height() / 2)


def _stated(document: "PdfDocument", key: str) -> str:
    try:
        return str(document.get_metadata_value(key))
    except UnicodeDecodeError:
        return ""
