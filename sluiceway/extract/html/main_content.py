"""Finding a page's content: clear the furniture, close in on the prose, then weed what is left.

Losing content is worse than keeping some boilerplate, so each rule holds back where it is in doubt.
"""

from turbohtml import Element

from sluiceway.extract.html.clutter import remove_clutter
from sluiceway.extract.html.furniture import remove_likely_furniture, remove_sure_furniture
from sluiceway.extract.html.sizes import SENTENCE, Sizes, children, kind_of, measure

_MAIN = "main, [role=main]"
# Where authors say that the content is, outermost first, and the share of the prose that makes each believable.
_LANDMARKS = (
    (_MAIN, 0.3),
    ("article, [itemprop=articleBody], .entry-content, .post-content, .article-body, .article-content", 0.5),
)
_SHORT_PAGE = 1000  # characters of prose
_WRAPPERS = frozenset({"div", "section", "article", "main", "form", "center", "noscript"})
# A wrapper with this share of the prose is the content, and what lies around it is not.
_DOMINANT = 0.7
# Between the title and the body, this much prose is an introduction and less is a byline.
_INTRODUCTION = 300


def main_content(body: Element, url: str) -> Element:
    """The content, in an element of its own. The body is taken apart."""
    remove_sure_furniture(body)
    sizes = measure(body)
    remove_likely_furniture(body, sizes, url)
    title = body.select_one(f":is({_MAIN}) h1") or body.select_one("h1")
    landmark = _landmark(body, sizes)
    if sizes[landmark].linked > sizes[landmark].text / 2:
        return landmark  # an index, whose links are its content
    root = _close_in(landmark, sizes)
    opening = _opening(root, title, sizes) if title else []
    content = Element("div", children=[*opening, root])
    sizes[content] = sizes[root]
    remove_clutter(content, sizes)
    return content


def _landmark(root: Element, sizes: Sizes) -> Element:
    """The innermost element that the page marks as its content, if that can be believed."""
    for selector, share in _LANDMARKS:
        best = max(root.select(selector), key=lambda element: sizes[element].prose, default=None)
        if not best or not sizes[best].text or _is_one_of_several(best, sizes):
            continue
        # The content of a short page may be outweighed by a few lines around it.
        is_short_page = sizes[root].prose < _SHORT_PAGE and (best.matches(_MAIN) or best.select_one("h1"))
        if is_short_page or sizes[best].prose >= share * sizes[root].prose:
            root = best
    return root


def _close_in(root: Element, sizes: Sizes) -> Element:
    """Step into the wrapper that holds most of the prose, for as long as there is one."""
    enough = _DOMINANT * sizes[root].prose
    while inner := max(children(root), key=lambda element: sizes[element].prose, default=None):
        if not _is_wrapper(inner) or sizes[inner].prose <= enough or _is_one_of_several(inner, sizes):
            break
        if _has_text_of_its_own(root, sizes):
            break
        if (code := inner.select_one("pre")) and sizes[code].text == sizes[inner].text:
            break  # a code block, whose wrappers name its language
        root = inner
    return root


def _has_text_of_its_own(element: Element, sizes: Sizes) -> bool:
    """Whether a paragraph or a sentence stands directly in the element, and would be lost by stepping past it."""
    inner = children(element)
    boxed = sum(sizes[child].prose for child in inner if _is_wrapper(child) or child.tag in ("h1", "header"))
    has_paragraph = any(child.tag in ("p", "pre", "h2", "h3") and sizes[child].prose for child in inner)
    return has_paragraph or sizes[element].prose - boxed >= SENTENCE


def _is_wrapper(element: Element) -> bool:
    return element.tag in _WRAPPERS or "-" in element.tag  # a custom element


def _is_one_of_several(element: Element, sizes: Sizes) -> bool:
    """The longest chapter, or the longest post of a thread, has siblings of its own kind."""
    if not isinstance(element.parent, Element) or kind_of(element) == ("div", None):
        return False
    siblings = (sibling for sibling in children(element.parent) if sibling != element)
    return any(kind_of(sibling) == kind_of(element) and sizes[sibling].prose for sibling in siblings)


def _opening(root: Element, title: Element, sizes: Sizes) -> list[Element]:
    """The title and the introduction, where they stand before the root and not in it."""
    around_title = {title, *title.ancestors}
    if root in around_title:
        return []
    before: list[Element] = []
    for level in (root, *root.ancestors):
        for sibling in level.previous_siblings:
            if type(sibling) is Element and sibling in sizes:
                if sizes[sibling].prose >= _INTRODUCTION:
                    before.append(sibling)
                elif sibling in around_title and not root.select_one("h1"):
                    before.append(title)
                if sibling in around_title:
                    return before[::-1]
    return []
