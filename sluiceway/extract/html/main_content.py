"""Finding the content among a page's furniture."""

from turbohtml import Element


def main_content(body: Element) -> Element:
    main = body.select_one("main, [role=main]") or body
    return main.remove("nav, [role=navigation], aside, footer")
