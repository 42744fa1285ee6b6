import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sluiceway.knowledge.sections import MAX_PASSAGE_LENGTH, cut


def test_a_passage_begins_at_each_heading_that_follows_text():
    markdown = "Lead.\r\n\r\n# One\n## [`two`](/2) a\\_b ##\nText.\n\nThree\n-----\nMore."
    assert list(cut(markdown)) == [
        ("", "Lead."),
        ("two a_b", "# One\n\n## [`two`](/2) a\\_b ##\n\nText."),
        ("Three", "Three\n-----\n\nMore."),
    ]


def test_a_code_block_stays_whole_and_its_comments_are_no_headings():
    prose, code = "Words. " * 200, "````sh\n# comment\n\n```\n" + "ls\n" * 100 + "````"
    assert list(cut(f"# Use\n\n{prose}\n\n{code}")) == [("Use", f"# Use\n\n{prose}"), ("Use", code)]


@pytest.mark.parametrize(
    ("unit", "ending"), [("| a | b |\n", "|"), ("One more sentence. ", "."), ("这是一句话。", "。")]
)
def test_a_long_block_is_cut_at_a_line_or_a_sentence(unit, ending):
    texts = [text for _, text in cut(unit * 1000)]
    assert len(texts) > 1
    assert all(text.rstrip().endswith(ending) for text in texts)


@settings(deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(["# ", "\n", "\n\n", "```", "---", " ", "word", "x" * 700, "[a](", ")"]), max_size=60))
def test_no_text_is_lost_and_no_passage_is_too_long(parts):
    markdown = "".join(parts)
    texts = [text for _, text in cut(markdown)]
    assert "".join("".join(texts).split()) == "".join(markdown.split())
    assert all(0 < len(text) <= MAX_PASSAGE_LENGTH for text in texts)
