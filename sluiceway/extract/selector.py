"""The CSS selector with which a user points at a page's content."""

from turbohtml import Element


def check_selector(selector: str) -> None:
    """Raise ValueError, naming the fault, unless pages can be searched with this selector."""
    try:
        Element("html").select(selector)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{selector!r} is not a CSS selector: {error}") from None
