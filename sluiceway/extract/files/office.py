"""DOCX, PPTX, ODT and EPUB, which one library turns into Markdown."""

from typing import Literal

from sluiceway.extract.content import Content, Unreadable
from sluiceway.extract.files import package
from sluiceway.extract.files.finishing import encrypted, finish, replace_outside_code
from sluiceway.extract.raw import Raw

# Bookmarks and the links to them lead nowhere outside the file, and would be indexed as words.
_BOOKMARK = r'^<a id="[^"\n]*"></a>\n\n|<a id="[^"\n]*"></a>'
_INNER_LINK = r"(?<!\\)\[(?P<label>(?:\\.|[^\[\]\\\n])*)\]\(#[^()\s]*\)"
_BREAK_IN_CELL = r"(?<!\\)(?P<break><br>)"


def read(kind: Literal["docx", "pptx", "odt", "epub"], raw: Raw) -> Content:
    import anydoc

    try:
        # The other setting would send files to a hosted service.
        markdown = anydoc.to_markdown_bytes(raw.body, kind, ocr="reject")
    except anydoc.EncryptedError:
        raise encrypted(kind.upper()) from None
    except anydoc.ResourceLimitError as error:
        raise Unreadable(f"the {kind.upper()} file is too large once unpacked; split it: {error}") from None
    except anydoc.ConvertError as error:
        raise Unreadable(f"the {kind.upper()} file is damaged: {error}") from None
    markdown = replace_outside_code(
        f"{_BOOKMARK}|{_INNER_LINK}|{_BREAK_IN_CELL}",
        lambda match: " " if match["break"] else match["label"] or "",
        markdown,
    )
    return finish(raw, markdown, package.properties(raw.body))
