import asyncio
from dataclasses import replace

from pydantic import Field, ValidationInfo, field_validator

from sluiceway.nodes.node import Document, Emit, Io, JsonModel, Node
from sluiceway.nodes.patterns import Pattern


class ReplaceParams(JsonModel):
    pattern: str
    """An RE2 pattern. `(?i)` ignores letter case, and `(?m)` makes `^` and `$` match at each line."""
    replacement: str = Field(default="", max_length=10_000)
    r"""What takes the place of each match. `\1` and `\g<name>` stand for the pattern's groups."""

    @field_validator("pattern")
    @classmethod
    def _compiles(cls, pattern: str) -> str:
        Pattern(pattern)
        return pattern

    @field_validator("replacement")
    @classmethod
    def _suits_the_pattern(cls, replacement: str, info: ValidationInfo) -> str:
        if "pattern" in info.data:
            Pattern(info.data["pattern"]).template(replacement)
        return replacement


class Replace(Node[ReplaceParams]):
    """Rewrites every match of a pattern in the title and the text, to clean or to redact."""

    Params = ReplaceParams

    def __init__(self, params: ReplaceParams) -> None:
        super().__init__(params)
        self._pattern = Pattern(params.pattern)
        self._template = self._pattern.template(params.replacement)

    async def process(self, document: Document, io: Io) -> Emit:
        # RE2 lets go of the GIL, so in a thread a long text holds up nothing else.
        return Emit(await asyncio.to_thread(self._rewrite, document))

    def _rewrite(self, document: Document) -> Document:
        title, markdown = (self._pattern.replace(self._template, text) for text in (document.title, document.markdown))
        return replace(document, title=title, markdown=markdown)
