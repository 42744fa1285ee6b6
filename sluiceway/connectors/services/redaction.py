"""A service may echo what it was sent, and its answers end up where every member can read them."""

import re
from collections.abc import Iterable

from sluiceway.errors import ItemFailure
from sluiceway.infra.inputs import MAX_JSON_DEPTH, storable

REDACTED = "[secret]"
# A shorter header value, such as a version number, is no secret, and would be found in ordinary text.
_MIN_SECRET_LENGTH = 8


def redact(answer: object, secret_texts: Iterable[str]) -> object:
    """The JSON value without the secrets, and without what Postgres cannot store."""
    # In `Bearer abc`, `T01/B02/abc` and `v=1&sig=abc`, the secret is also the last part alone.
    spellings = {part for text in secret_texts for part in (text, text.rpartition(" ")[2], re.split("[/=]", text)[-1])}
    secrets = sorted((part for part in spellings if len(part) >= _MIN_SECRET_LENGTH), key=len, reverse=True)

    def clean(value: object, depth: int) -> object:
        if depth > MAX_JSON_DEPTH:
            raise ItemFailure(f"the answer is nested more than {MAX_JSON_DEPTH} levels deep")
        match value:
            case dict():
                return {clean(key, depth): clean(member, depth + 1) for key, member in value.items()}
            case list():
                return [clean(member, depth + 1) for member in value]
            case str():
                text = storable(value)
                for secret in secrets:
                    text = text.replace(secret, REDACTED)
                return text
        return value

    return clean(answer, 0)
