"""Boilerplate inside the content that has no telling name, and is known by its shape."""

import re
from collections.abc import Iterator

from turbohtml import Element

from sluiceway.extract.html.sizes import HEADINGS, INLINE, Sizes, children, is_running_text

_BOXES = frozenset({"div", "section", "article", "header", "ul", "ol"})
# These are kept or dropped whole.
_INDIVISIBLE = INLINE | HEADINGS | {"p", "pre", "table", "dl", "blockquote"}

# No box with more than this share of the prose is clutter.
_SMALL_PART = 0.1
_MOSTLY_LINKS = 0.6
# Shorter texts repeat by chance, and longer ones would be slow to compare at every depth.
_COPY_LENGTHS = range(100, 5000)
# Signs that a box is shown only some of the time.
_ALTERNATIVE = (
    "[hidden], [aria-hidden=true], [class*=hid], [class*=none], [class*=mobile i], [class*=desktop i],"
    "[class*=clone], [class*=duplicate]"
)
_TRAILER_TITLE = re.compile(
    r"(related|similar|recommended|recent|latest|popular|more) (posts|articles|stories|products)\W*$"
    r"|you (may|might) also (like|enjoy)|about the authors?$|leave a (reply|comment)$|share this( \w+)?:?$"
    r"|recently viewed|was this (page |article )?helpful|on this page$",
    re.IGNORECASE,
)
# With a class such as md:block beside it, "hidden" holds for small screens only.
_HIDDEN = "[hidden], [style*='display:none'], [style*='display: none'], :is(.hidden, .hide):not([class*=':'])"
# Hidden text that is longer than this waits behind a tab or a "read more"; shorter, it is a message such as "Copied!".
_MESSAGE_LENGTH = 100


def remove_clutter(root: Element, sizes: Sizes) -> None:
    for element in [*_cluttering_boxes(root, sizes), *_hidden_messages(root, sizes)]:
        element.extract()


def _cluttering_boxes(root: Element, sizes: Sizes) -> Iterator[Element]:
    first_with_text: dict[str, Element] = {}
    pending = [(child, True) for child in reversed(children(root))]
    while pending:
        element, in_text = pending.pop()
        size = sizes[element]
        if not size.text or element.tag in _INDIVISIBLE:
            continue
        is_box = element.tag in _BOXES
        is_small_box = is_box and size.prose < _SMALL_PART * sizes[root].prose
        if is_small_box and _is_trailer(element):
            yield element
        elif is_small_box and size.linked > _MOSTLY_LINKS * size.text:
            # Among paragraphs, links are further reading, unless they are teasers with pictures.
            if not in_text or element.select_one("img"):
                yield element
        elif is_box and not in_text and size.text in _COPY_LENGTHS and _is_copy(element, first_with_text):
            yield element
        elif not (in_text and element.tag in ("ul", "ol")):  # an author's list is kept whole
            holds_text = is_running_text(element)
            pending += [(child, holds_text) for child in reversed(children(element))]


def _is_copy(box: Element, first_with_text: dict[str, Element]) -> bool:
    """Pages repeat a box for another screen size, or to make a carousel loop. Code in tabs may repeat on purpose."""
    first = first_with_text.setdefault("".join(box.stripped_strings), box)
    if first == box or first in box.ancestors or box.select_one("pre"):
        return False
    return bool(box.closest(_ALTERNATIVE) or first.closest(_ALTERNATIVE))


def _is_trailer(box: Element) -> bool:
    return _TRAILER_TITLE.match(next(box.stripped_strings, "")) is not None and not box.select_one("pre, h1")


def _hidden_messages(root: Element, sizes: Sizes) -> Iterator[Element]:
    for element in root.select(_HIDDEN):
        is_short = sizes[element].text < _MESSAGE_LENGTH
        if is_short and not element.closest("pre, table, [role=tabpanel]") and not element.select_one("pre, img"):
            yield element
