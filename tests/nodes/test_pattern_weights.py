import pytest
import re2

from sluiceway.nodes.patterns import Pattern
from tests.flow.documents import chain, node

SAVE = """mutation ($id: ID!, $flow: JSON!, $base: Int!) {
    saveFlow(pipelineId: $id, flow: $flow, baseRevision: $base) { valid }
}"""
ADD = """mutation ($id: ID!, $params: JSON) {
    addNode(pipelineId: $id, input: {type: "Replace", params: $params}) { node { id } }
}"""


def flow_of(pattern, count=498):
    return chain(*(node(f"n{number}", "Replace", pattern=f"{pattern}{number}") for number in range(count)))


@pytest.mark.parametrize("pattern", [r"\pL{100}", r"\pL{1000}", "a{0,1000}" * 6, "a{0,1000}" * 60, r"[\pL\pN]" * 100])
async def test_a_flow_of_heavy_patterns_is_refused_after_compiling_a_few(api, monkeypatch, pattern):
    pipeline, compiled, compile = await api.pipeline(), set(), re2.compile
    monkeypatch.setattr(re2, "compile", lambda source, options: compiled.add(source) or compile(source, options))
    # What the first try compiled is remembered, and must count again.
    for _ in range(2):
        refusal = await api.refused(SAVE, id=pipeline.id, flow=flow_of(pattern), base=pipeline.editRevision)
        assert refusal.extensions == {"code": "LIMIT", "limit": "flowPatterns"}
    assert len(compiled) < 25


async def test_heavy_patterns_cannot_be_added_one_at_a_time(api):
    pipeline = await api.pipeline()
    answers = [await api.raw(ADD, id=pipeline.id, params={"pattern": rf"\pL{{100}}{number}"}) for number in range(10)]
    assert "errors" not in answers[0]
    assert answers[-1].errors[0].extensions.limit == "flowPatterns"


async def test_the_largest_flow_of_ordinary_patterns_is_saved(api):
    pipeline = await api.pipeline()
    flow = flow_of(r"(?i)\b[\w.+-]+@[\w-]+(\.[a-z]{2,10})+\b")
    assert (await api(SAVE, id=pipeline.id, flow=flow, base=pipeline.editRevision)).valid


def test_a_pattern_that_takes_seconds_to_compile_is_too_large():
    with pytest.raises(ValueError, match="too large"):
        Pattern("a{0,1000}" * 60)


def test_a_wrong_pattern_is_quoted_as_it_was_written():
    with pytest.raises(ValueError, match=r"\(\\pL"):
        Pattern(r"(\pL")
