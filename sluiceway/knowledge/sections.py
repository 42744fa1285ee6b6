"""Markdown as its blocks, and as the plain text that a reader sees."""

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass

_MAX_HEADING_LENGTH = 200

_FENCE = re.compile(r"[ \t]*(`{3,}(?=[^`]*$)|~{3,})")
_HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(\S.*)")
_UNDERLINE = re.compile(r" {0,3}(?:={3,}|-{3,})\s*")
_TABLE_RULE = re.compile(r"[ \t]*+(?=.*\|)[|:]?[ :]*+-[-|: \t]*+\r?$", re.MULTILINE)
# With `!?` in front, the engine would try every character instead of skipping to the next of these two.
_LINK = re.compile(
    r"(?:!\[|\[)((?:[^\[\]\\]|\\.|\[[^\[\]]{0,100}\]){0,500}+)\]"
    r"\((?:[^()\s]++|\([^()\s]{0,200}\)){0,20}+(?: \"[^\"\n]{0,300}\")?\)"
)
# Code is matched whole, since what looks like markup inside it is text. Each branch begins with a plain character,
# which lets the engine skip to the next of those.
_MARKUP = re.compile(
    r"```+[^\n`]*(?P<block>\n.*?)(?:```+|\Z)|~~~+[^\n]*(?P<tilde_block>\n.*?)(?:~~~+|\Z)"
    r"|`(?P<tick>`?)(?P<code>[^\n]{1,500}?)`(?P=tick)"
    r"|\\(?P<escaped>[^\w\s]|_)"
    r"|\n(?P<line>)[ \t]*+(?:#{1,6}[ \t]|>+|[-=|:][-=|: \t]{2,}+$|[-*+][ \t]|\|)|<br>(?P<break>)"
    r"|\*(?:(?<![\w*]\*)\*{0,2}(?=\S)|(?<=\S\*)\*{0,2}(?![\w*])|\*)|\|$|```+",
    re.MULTILINE | re.DOTALL,
)


@dataclass(slots=True)
class Block:
    """A paragraph, a list, a table, a whole code block or a heading."""

    start: int
    end: int
    # Of a heading, from 1, with its plain text.
    level: int = 0
    title: str = ""
    # Of a table, its first row.
    header: str = ""


def blocks(markdown: str, breaks: Container[int]) -> Iterator[Block]:
    """Outside code, a line that starts at one of `breaks` starts a block."""
    block: Block | None = None
    fence = header = previous = ""
    after = 0
    for line in markdown.split("\n"):
        start, after = after, after + len(line) + 1
        line = line.rstrip()
        end = start + len(line)
        if block and fence:
            block.end = end if line else block.end
            if (closing := line.lstrip()).startswith(fence) and not closing.strip(fence[0]):
                fence = ""
        elif block and block.start + len(previous) == block.end and _UNDERLINE.fullmatch(line):
            yield Block(block.start, end, 1 if "=" in line else 2, plain_heading(previous))
            block = None
        else:
            heading = _HEADING.match(line)
            opens_table = not header and "|" in line and _TABLE_RULE.match(markdown, after)
            if block and (heading or opens_table or not line or start in breaks):
                yield block
                block = None
            if heading or not line:
                header = ""
                if heading:
                    yield Block(start, end, len(heading[1]), plain_heading(heading[2]))
                continue
            header = line if opens_table else header
            block = block or Block(start, end, header=header)
            block.end = end
            if opening := _FENCE.match(line, 0, 200):
                fence = opening[1]
        previous = line
    if block:
        yield block


def without_addresses(markdown: str) -> str:
    """Links and images reduced to their text."""
    if "](" in markdown:
        markdown = "".join(_LINK.split(markdown))
    # An image may be a link's text.
    return "".join(_LINK.split(markdown)) if "](" in markdown else markdown


def mask_addresses(markdown: str) -> str:
    """As long as before. A link is an x for each character of its text, and a NUL for each of the others."""
    return _LINK.sub(lambda link: ("x" * len(link[1])).ljust(len(link[0]), "\0"), markdown)


def plain(markdown: str) -> str:
    """On one line, without markup."""
    return " ".join(_MARKUP.sub(_unmarked, "\n" + without_addresses(markdown)).split())


def plain_heading(markdown: str) -> str:
    text = markdown[: 20 * _MAX_HEADING_LENGTH].strip()
    if (unclosed := text.rstrip("#")).endswith(" "):
        text = unclosed
    return plain(text)[:_MAX_HEADING_LENGTH]


def _unmarked(markup: re.Match[str]) -> str:
    return (markup[markup.lastgroup] or " ") if markup.lastgroup else ""
