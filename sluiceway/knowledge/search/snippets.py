"""The few lines of a passage that show why it was found."""

from collections.abc import Sequence

from sluiceway.knowledge import sections, words

_LENGTH = 280
_LEAD = 60
# How many words a snippet shows after its focus, about.
_REACH = 30


def snippet(passage: str, sightings: Sequence[tuple[float, Sequence[int]]]) -> str:
    """`sightings` has a weight for each thing sought, and the numbers of the passage's words at which it stands."""
    text = " ".join(sections.without_addresses(passage).split())
    focus = words.offset_of(text, _focus(sightings))
    start = max(min(focus - _LEAD, len(text) - _LENGTH), 0)
    if start:
        start = text.find(" ", start, focus) + 1 or start
    end = start + _LENGTH
    if end < len(text):
        end = max(text.rfind(" ", start, end), end - _LEAD)
    return f"{'…' * (start > 0)}{text[start:end]}{'…' * (end < len(text))}"


def _focus(sightings: Sequence[tuple[float, Sequence[int]]]) -> int:
    def weight_from(start: int) -> float:
        return sum(weight for weight, places in sightings if any(0 <= place - start < _REACH for place in places))

    return max(sorted({place for _, places in sightings for place in places}), key=weight_from, default=0)
