from dataclasses import replace
from uuid import uuid4

import pytest

from sluiceway.document import Document
from sluiceway.errors import ItemFailure
from sluiceway.nodes import patterns
from sluiceway.nodes.node import Drop, Emit
from sluiceway.nodes.registry import node_types

PAGE = Document(
    key="https://example.com/guide",
    title="Die Straße",
    markdown="# One two\n\n- three 4",
    tags=("email", "News"),
    metadata={"score": 7, "draft": False, "published": "2030-05-17T08:00:00Z", "llm": {"topic": "Kırmızı"}, "a.b": 1}
    | {"llm.triage": {"team": "sales"}, "id": 1234567890123456789},
)


async def process(type, params, document=PAGE):
    node_type = node_types()[type]
    return await node_type.build(node_type.revise({}, params).params, {}).process(document, None)


@pytest.mark.parametrize(
    ("field", "operator", "value", "met"),
    [
        ("title", "contains", "STRASSE", True),
        ("key", "contains", "/blog", False),
        ("tags", "contains", "news", True),
        ("tags", "contains", "ai", False),
        ("title", "equals", "Die Straße", True),
        ("title", "equals", "die straße", False),
        ("wordCount", "equals", 4.0, True),
        ("metadata.score", "equals", "7", True),
        ("metadata.draft", "equals", False, True),
        ("metadata.draft", "equals", 0, False),
        ("metadata.a.b", "equals", 1, True),
        ("metadata.llm.triage.team", "equals", "sales", True),
        ("metadata.id", "greaterThan", "1234567890123456788", True),
        ("markdown", "matches", r"(?m)^- \w+ \d$", True),
        ("tags", "matches", "^N", True),
        ("metadata.llm.topic", "matches", "^x", False),
        ("wordCount", "greaterThan", 4, False),
        ("wordCount", "lessThan", "10", True),
        ("metadata.published", "greaterThan", "2030-05-17", True),
        ("metadata.published", "lessThan", "2030-05-17T09:00:00+02:00", False),
        ("title", "greaterThan", 0, False),
        ("metadata.missing", "lessThan", 1, False),
        ("metadata.missing", "contains", "null", False),
        ("metadata.score.deeper", "matches", ".*", False),
    ],
)
@pytest.mark.parametrize("negate", [False, True])
async def test_a_filter_passes_what_meets_its_test(field, operator, value, met, negate):
    result = await process("Filter", {"field": field, "operator": operator, "value": value, "negate": negate})
    assert result == Emit(PAGE) if met != negate else field in result.reason


@pytest.mark.parametrize(
    ("params", "output"),
    [
        ({"field": "markdown", "keywords": ["none", "THREE", "one"]}, "output_1"),
        ({"field": "title", "keywords": ["straße"]}, "output_0"),
        ({"field": "metadata.llm.topic", "keywords": ["kırmızı"]}, "output_0"),
        ({"field": "tags", "keywords": ["ai", "news"]}, "output_1"),
        ({"field": "metadata.missing", "keywords": ["a", "b"], "defaultKeywordIndex": 0}, "output_0"),
    ],
)
async def test_a_router_takes_the_first_keyword_that_is_there_or_else_the_default(params, output):
    assert await process("Router", params) == Emit(PAGE, output)


async def test_a_router_with_no_default_drops_the_rest():
    assert isinstance(await process("Router", {"field": "title", "keywords": ["none"]}), Drop)


@pytest.mark.parametrize(
    ("pattern", "replacement", "text", "rewritten"),
    [
        (r"\S+@\S+", "[скрыто]", "Écris à editor@example.com vite", "Écris à [скрыто] vite"),
        (r"(?P<year>\d{4})-(\d\d)(x)?", r"\2/\g<year>\3\n\\", "2030-05", "05/2030\n\\"),
        (r"\b", "|", "ab cd", "|ab| |cd|"),
        ("$", "!", "done", "done!"),
        ("(a+)+$", "", "a" * 50_000 + "b", "a" * 50_000 + "b"),
    ],
    ids=["other scripts", "groups", "empty matches", "the end", "no backtracking"],
)
async def test_replace_rewrites_the_title_and_the_text(pattern, replacement, text, rewritten):
    document = replace(PAGE, title=text, markdown=text)
    result = await process("Replace", {"pattern": pattern, "replacement": replacement}, document)
    assert result.document == replace(PAGE, title=rewritten, markdown=rewritten)


async def test_a_replacement_that_would_swell_or_drag_fails_the_document(monkeypatch):
    long = replace(PAGE, markdown="a" * 200_000)
    with pytest.raises(ItemFailure, match="would add more than"):
        await process("Replace", {"pattern": "a", "replacement": "b" * 10_000}, long)
    monkeypatch.setattr(patterns, "MAX_SECONDS", 0.01)
    with pytest.raises(ItemFailure, match="more specific"):
        await process("Replace", {"pattern": "a.*b|a"}, long)


async def test_a_label_adds_to_what_the_document_has():
    folder_id = uuid4()
    first = await process("Label", {"tags": ["News", "new"], "metadata": {"score": 9}, "folderId": str(folder_id)})
    labelled = (await process("Label", {}, first.document)).document
    assert (labelled.tags, labelled.folder_id) == (("email", "News", "new"), folder_id)
    assert (labelled.metadata, PAGE.metadata["score"]) == (PAGE.metadata | {"score": 9}, 7)


@pytest.mark.parametrize(
    ("type", "params", "param", "words"),
    [
        ("Filter", {"field": "title", "operator": "matches", "value": "(?=x)"}, "value", "RE2"),
        ("Filter", {"field": "title", "operator": "lessThan", "value": "many"}, "value", "a number, or a date"),
        ("Filter", {"field": "wordCount", "operator": "lessThan", "value": "2030-05-17"}, "value", "a number"),
        ("Filter", {"field": "title", "operator": "equals", "value": ["a"]}, "value", "a text"),
        ("Filter", {"field": "metadata.", "operator": "equals", "value": 1}, "field", "metadata.<key>"),
        ("Router", {"field": "key", "keywords": ["a"], "defaultKeywordIndex": 1}, "defaultKeywordIndex", "0 to 0"),
        ("Router", {"field": "key", "keywords": ["a", "A"]}, "keywords", "unique"),
        ("Replace", {"pattern": "("}, "pattern", "missing )"),
        ("Replace", {"pattern": "(a)", "replacement": r"\2"}, "replacement", "group 2"),
        ("Replace", {"pattern": "a", "replacement": "\\"}, "replacement", "unknown escape"),
        ("Label", {"tags": ["fine", " "]}, "tags", "at 1"),
    ],
)
def test_a_wrong_value_is_explained_under_its_parameter(type, params, param, words):
    [(reported, message)] = node_types()[type].inspect(params).faults
    assert reported == param
    assert words in message
