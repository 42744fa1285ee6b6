from collections import Counter, defaultdict, deque
from typing import Annotated

from pydantic import Field, StrictInt, ValidationInfo, field_validator

from models import Json
from sluiceway.flow.limits import MAX_EDGES
from sluiceway.nodes.fields import FieldName, as_text, contents, fold, read_field
from sluiceway.nodes.node import Document, Drop, Emit, Handle, Io, JsonModel, Node, Revision

_KEYWORDS = "keywords"
_DEFAULT = "defaultKeywordIndex"


class RouterParams(JsonModel):
    field: FieldName
    """Where to look: key, title, markdown, tags, wordCount or metadata.<key>."""
    keywords: Annotated[list[str], Field(max_length=MAX_EDGES)]
    """One output each, tried in this order. They are stored upper-cased, and must be unique."""
    default_keyword_index: Annotated[StrictInt, Field(ge=0)] | None = None
    """The keyword, counted from 0, whose branch takes the documents that contain none. Without it they are dropped."""

    @field_validator("keywords")
    @classmethod
    def _distinct(cls, keywords: list[str]) -> list[str]:
        if not keywords:
            raise ValueError("needs at least one keyword")
        if not all(keyword.strip() for keyword in keywords):
            raise ValueError("a keyword cannot be empty")
        if repeated := [keyword for keyword, count in Counter(map(str.upper, keywords)).items() if count > 1]:
            raise ValueError(f"must be unique, but these repeat: {', '.join(repeated)}")
        return keywords

    @field_validator("default_keyword_index")
    @classmethod
    def _names_a_keyword(cls, index: int | None, info: ValidationInfo) -> int | None:
        keywords = info.data.get("keywords")
        if index is not None and keywords and index >= len(keywords):
            raise ValueError(f"names no keyword; it must be from 0 to {len(keywords) - 1}")
        return index


class Router(Node[RouterParams]):
    """Sends a document down the branch of the first keyword that a field contains, in any letter case."""

    Params = RouterParams
    why_no_outputs = "it is a router with no keywords; give it some with updateNode"

    def __init__(self, params: RouterParams) -> None:
        super().__init__(params)
        self._keywords = [fold(keyword) for keyword in params.keywords]

    @staticmethod
    def outputs(params: Json) -> list[Handle]:
        return [Handle(_output(index), label) for index, label in enumerate(_labels(params) or ())]

    @staticmethod
    def revise(before: Json, changes: Json) -> Revision:
        params = Node.revise(before, changes).params
        if isinstance(keywords := params.get(_KEYWORDS), list):
            params[_KEYWORDS] = [keyword.upper() if isinstance(keyword, str) else keyword for keyword in keywords]
        old, new = _labels(before), _labels(params)
        if old is None or new is None:
            # A slip such as a text in place of the list should not cost the router its edges.
            return Revision(params)
        places = _new_places(old, new)
        default = params.get(_DEFAULT)
        if _DEFAULT not in changes and type(default) is int and default in places:
            params[_DEFAULT] = places[default]
        return Revision(params, {_output(was): None if now is None else _output(now) for was, now in places.items()})

    async def process(self, document: Document, io: Io) -> Emit | Drop:
        found = contents(read_field(document, self.params.field))
        matches = (index for index, keyword in enumerate(self._keywords) if keyword in found)
        branch = next(matches, self.params.default_keyword_index)
        if branch is None:
            return Drop(f"{self.params.field} contains none of the keywords, and there is no default")
        return Emit(document, _output(branch))


def _output(index: int) -> str:
    return f"output_{index}"


def _labels(params: Json) -> list[str] | None:
    """None where the keywords are no list."""
    keywords = params.get(_KEYWORDS, [])
    return [as_text(keyword).upper() for keyword in keywords[:MAX_EDGES]] if isinstance(keywords, list) else None


def _new_places(old: list[str], new: list[str]) -> dict[int, int | None]:
    """Where each old keyword stands now, or None where it is gone."""
    at_most_one_renamed = len(old) == len(new) and sum(was != now for was, now in zip(old, new, strict=True)) <= 1
    if at_most_one_renamed:
        return {index: index for index in range(len(old))}
    # A flow that is being edited may hold a keyword twice. The first stays the first.
    places: defaultdict[str, deque[int]] = defaultdict(deque)
    for index, keyword in enumerate(new):
        places[keyword].append(index)
    return {index: places[keyword].popleft() if places[keyword] else None for index, keyword in enumerate(old)}
