"""An element as Markdown."""

from turbohtml import Element, Markdown

_STYLE = Markdown(tables=Markdown.Tables(cell_blocks="text"))


def to_markdown(root: Element, base: str) -> str:
    root.resolve_links(base)
    return root.to_markdown(_STYLE).replace("&#160;", " ").strip()
