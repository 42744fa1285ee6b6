"""What is no part of a page's text wherever it stands."""

from turbohtml import Element


def remove_unseen(root: Element) -> None:
    root.remove("script, style, template, svg, iframe, noscript, select, textarea, input, a.headerlink")
