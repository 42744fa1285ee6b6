"""The parts of a site that surround its content, known by their tags, their roles and the names that authors give."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache, lru_cache

from turbohtml import Element, Text

from sluiceway.extract.html.sizes import HEADINGS, INLINE, Sizes, children, discard, is_running_text, kind_of, word_set

# These go whatever their size: a legal notice may well be longer than the page that it stands under.
_SURE = "nav, [role=navigation], footer:not(blockquote *, figure *), [role=contentinfo], dialog, [role$=dialog]"
_CONTENT_LANDMARKS = "main, [role=main], article, h1"

_LIKELY = (
    "[role=menu], [role=search], [role=banner], header:not(main *, article *, section *), aside, [role=complementary],"
    "form, fieldset, label, .btn, .button, [role=button]:not([aria-expanded])"
)
_WAYFINDING_NAMES = word_set("nav navbar navigation menu dropdown breadcrumb breadcrumbs pagination pager toc filters")
_FURNITURE_NAMES = (
    _WAYFINDING_NAMES
    | word_set("masthead sidebar drawer footer disclaimer")  # the frame
    | word_set("toolbar actions controls buttons facets form login signup")  # things to operate
    | word_set("cookie cookies consent gdpr modal popup newsletter subscribe")  # interruptions
    | word_set("ad ads advertisement promo related recommended recommendations")  # enticements
    | word_set("byline bio share sharing social feedback respond reviews")  # who wrote it, and what others think
)
# Comments trail an article, but they are what a discussion is made of. A signature trails a post, but on other pages
# it is a function's.
_NAMES_ON_A_PAGE = _FURNITURE_NAMES | {"comments"}
_NAMES_IN_A_DISCUSSION = _FURNITURE_NAMES | {"signature"}
_DISCUSSION_URL = re.compile(r"forum|community|/(threads?|discussions?|comments|questions|issues)/")
_DISCUSSION_TYPE = "[itemtype$=DiscussionForumPosting], [itemtype$=QAPage]"

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# Classes such as has-sidebar, tag-cookies and md:pt-nav don't say what the element is.
_NOT_A_NAME = re.compile(r"(has|with|no|is|tag|category|language|highlight)[-_]|.*[:\[]")
# A lone "comment" is also what API references call a description.
_COMMENT_AREA = re.compile(r"comment[-_]*(list|area|section|thread|wrap|container|body)", re.IGNORECASE)
# A sentence, a title, a link or a piece of code is kept or dropped whole.
_INDIVISIBLE = HEADINGS | word_set("p a pre code dt math")

# Names mislead: a wrapper of the whole page may be called "sidebar-layout". So an element stays when it holds most of
# the page's prose, or some of it and the title too.
_MOST = 0.5
_SOME = 0.1
# The least prose that makes an article, and a passage of one.
_ARTICLE_LENGTH = 1000
_PASSAGE_LENGTH = 200


def remove_sure_furniture(body: Element) -> None:
    for element in body.select(_SURE):
        if not element.select_one(_CONTENT_LANDMARKS):
            element.extract()


def remove_likely_furniture(body: Element, sizes: Sizes, url: str) -> None:
    total = sizes[body].prose
    is_discussion = _DISCUSSION_URL.search(url) or body.select_one(_DISCUSSION_TYPE)
    suspects = list(_suspects(body, sizes, _NAMES_IN_A_DISCUSSION if is_discussion else _NAMES_ON_A_PAGE))
    prose_by_kind: Counter[tuple[str, str | None]] = Counter()
    for suspect in suspects:
        prose_by_kind[kind_of(suspect)] += sizes[suspect].prose
    # When next to nothing would be left, the content is among the suspects: a page of reviews, say.
    is_overdone = total - prose_by_kind.total() < min(_ARTICLE_LENGTH, 2 * _SOME * total)
    for suspect in suspects:
        if not (is_overdone and prose_by_kind[kind_of(suspect)] > _SOME * total):
            discard(suspect, sizes)


def _suspects(body: Element, sizes: Sizes, telling_names: frozenset[str]) -> Iterator[Element]:
    """The outermost elements that look like furniture and are small enough to be."""
    likely = set(body.select(_LIKELY))
    title = body.select_one("h1")
    around_title = {title, *title.ancestors} if title else set()
    in_text = cache(is_running_text)

    def is_small(element: Element) -> bool:
        return sizes[element].prose <= (_SOME if element in around_title else _MOST) * sizes[body].prose

    parents = [body]
    while parents:
        parent = parents.pop()
        for element in children(parent):
            size = sizes[element]
            if not size.text:
                continue
            names = _names_of(element) & telling_names
            if (names or element in likely) and is_small(element):
                if not _is_authors(element, sizes, names, in_text=in_text(parent)):
                    yield element
                    continue
                if element.tag == "aside":
                    continue
            if element.tag not in _INDIVISIBLE:
                parents.append(element)


def _is_authors(element: Element, sizes: Sizes, names: frozenset[str], *, in_text: bool) -> bool:
    """Whether this is content that only shares a name or a tag with furniture."""
    size, tag = sizes[element], element.tag
    if tag in INLINE:  # words in a sentence
        return any(
            type(node) is Text and node.data.strip() for node in (element.previous_sibling, element.next_sibling)
        )
    if tag == "aside" and (in_text or element.matches("[role=note], [class*=footnote]")):  # a tip or a note
        return True
    if size.linked > size.text / 2:
        return False
    if tag in ("td", "th", "tr", "dl", "dt", "dd", "pre"):  # data
        return True
    if names and names <= _WAYFINDING_NAMES and size.prose > _PASSAGE_LENGTH and size.linked < _SOME * size.text:
        return True  # what a menu leads to, or what a dropdown holds
    return "comments" not in names and element.select_one("pre") is not None


def _names_of(element: Element) -> frozenset[str]:
    """The words in an element's classes and id."""
    names = element.attr("class") or ""
    # The id of a section or a heading is made from its title, and "Cookie objects" is no cookie banner.
    if (id := element.attr("id")) and element.tag in ("div", "ul", "td") and not element.has_class("section"):
        names = f"{names} {id}"
    return _words(names)


@lru_cache(maxsize=8192)
def _words(names: str) -> frozenset[str]:
    telling = " ".join(name for name in names.split() if not _NOT_A_NAME.match(name))
    return frozenset(map(str.lower, _WORD.findall(_COMMENT_AREA.sub(" comments ", telling))))
