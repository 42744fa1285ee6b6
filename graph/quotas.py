"""How much of this process one token may take. Nothing is shared between processes, so nothing is waited for."""

import time
from collections import Counter, OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from uuid import UUID

from sluiceway.errors import Limit
from sluiceway.infra.settings import Settings

_MINUTE = 60


class Quotas:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        # When each token will have its whole minute's worth again, in the order of their latest requests.
        self._refilled_at: OrderedDict[UUID, float] = OrderedDict()
        self._subscriptions: Counter[UUID] = Counter()

    def spend_request(self, token_id: UUID, now: float | None = None) -> None:
        now = time.monotonic() if now is None else now
        most = self._settings.requests_per_minute
        refilled_at = max(self._refilled_at.get(token_id, now), now)
        # Half a request's slack, against rounding.
        if (wait := refilled_at - now - _MINUTE * (most - 0.5) / most) > 0:
            seconds = int(wait + _MINUTE / most / 2) + 1
            raise Limit(
                f"This token has made its {most:,} requests a minute. Try again in {seconds} s.",
                limit="requestRate",
                retryAfterSeconds=seconds,
            )
        self._refilled_at[token_id] = refilled_at + _MINUTE / most
        self._refilled_at.move_to_end(token_id)
        while next(iter(self._refilled_at.values())) < now:
            self._refilled_at.popitem(last=False)

    @contextmanager
    def subscription(self, token_id: UUID) -> Iterator[None]:
        most = self._settings.subscriptions_per_token
        if self._subscriptions[token_id] >= most:
            raise Limit(f"This token has {most:,} subscriptions open. End one first.", limit="subscriptionsPerToken")
        self._subscriptions[token_id] += 1
        try:
            yield
        finally:
            self._subscriptions[token_id] -= 1
            if not self._subscriptions[token_id]:
                del self._subscriptions[token_id]
