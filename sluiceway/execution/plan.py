"""A run's snapshot of its inputs, checked again and made ready to execute."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import cast
from uuid import UUID

import orjson

from models import Json, Run
from sluiceway.accounts import credit
from sluiceway.connectors.definitions import secrets_by_origin
from sluiceway.connectors.registry import config_faults, source_type
from sluiceway.connectors.services import lookup
from sluiceway.connectors.source import Source
from sluiceway.errors import Invalid, Unavailable
from sluiceway.extract.content import EXTRACTOR_VERSION
from sluiceway.infra.db.sql import Sql
from sluiceway.infra.services import Services, Transaction
from sluiceway.nodes.route import Route
from sluiceway.pipelines import flow_checks
from sluiceway.run_inputs import RunInputs
from sluiceway.runs.summaries import Notice

_SPARE_ITEMS = 10_000

# Documents are credited to the pipeline's creator, or to the uploader, while they are a member. A cursor that another
# run left pending says that it did not get through all that it listed, so everything is listed again.
_SETTING = Sql("""
    SELECT connector.sealed_secrets, workspace.owner_id, coalesce(member.user_id, workspace.owner_id),
           source_cursor.fingerprint, source_cursor.settled,
           EXISTS (SELECT FROM pipeline_runs WHERE pipeline_id = :pipeline AND status = 'succeeded'),
           ARRAY(SELECT sketch FROM walls WHERE pipeline_id = :pipeline)
    FROM pipelines AS pipeline
    JOIN workspaces AS workspace ON workspace.id = pipeline.workspace_id
    LEFT JOIN connectors AS connector ON connector.id = pipeline.connector_id
    LEFT JOIN members AS member ON member.workspace_id = workspace.id
        AND member.user_id = coalesce(CAST(:author AS uuid), pipeline.created_by_id)
    LEFT JOIN source_cursors AS source_cursor ON source_cursor.pipeline_id = pipeline.id
        AND coalesce(source_cursor.pending_run_id, :run) = :run
    WHERE pipeline.id = :pipeline
""")


class RunFailure(Exception):
    """The whole run cannot go on."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.notice = Notice(code, message)


@dataclass(frozen=True)
class Recipe:
    """All that decides what becomes of an item, in a run or in a preview."""

    inputs: RunInputs
    source: Source
    route: Route

    @cached_property
    def fingerprint(self) -> str:
        """While it stays the same, an unchanged page needs no work."""
        config = {key: value for key, value in self.inputs.config.items() if key not in self.source.incidental_keys}
        return digest([self.route.fingerprint, config, self.inputs.save_to_kb, self.inputs.destination_folder_id])

    @cached_property
    def fingerprints(self) -> tuple[str, str]:
        """The second is the same recipe as the first format stored it, with the whole config and its reader."""
        inputs = self.inputs
        first = [self.route.fingerprint, inputs.config, inputs.save_to_kb, inputs.destination_folder_id, 3]
        return self.fingerprint, digest(first)

    @property
    def cursor_fingerprint(self) -> str:
        """A new reader wants everything listed again too."""
        return f"{self.fingerprint}/{EXTRACTOR_VERSION}"

    @property
    def is_retry(self) -> bool:
        return self.inputs.retried_run_id is not None

    @property
    def max_queued(self) -> float:
        """More items than this need not wait in the frontier: the run will stop at maxPages long before them."""
        return math.inf if self.source.max_pages is None else 2 * self.source.max_pages + _SPARE_ITEMS


@dataclass(frozen=True)
class Plan(Recipe):
    run: Run
    sealed_secrets: bytes | None
    author_id: UUID
    payer_id: UUID
    # Of one crawl, in micro-dollars. Zero when nothing is charged.
    price: int
    balance: int
    # Whether a run of the pipeline has succeeded before.
    has_history: bool
    # The sketches of the walls that it had met when this slice began.
    walls: Sequence[bytes]


def seconds_left(run: Run, inputs: RunInputs, now: datetime) -> float:
    deadline = (run.started_at or run.created_at) + timedelta(seconds=inputs.time_limit_seconds)
    return (deadline - now).total_seconds()


def timed_out(inputs: RunInputs) -> RunFailure:
    limit = inputs.time_limit_seconds
    return RunFailure(
        "TIMED_OUT", f"The run reached its time limit of {limit} s. Raise the pipeline's timeLimitSeconds."
    )


def open_source(services: Services, type_name: str, config: Json, sealed_secrets: bytes | None) -> Source:
    kind = source_type(services.settings, type_name)
    if kind.ineligibility:
        raise RunFailure("CONNECTOR_UNAVAILABLE", f"The source cannot be read: {kind.ineligibility}.")
    source = cast(type[Source], kind.implementation)
    if faults := config_faults(services.settings, source, config):
        raise RunFailure("INVALID_CONFIG", f"The config is not valid: {Invalid(faults)}")
    secrets = secrets_by_origin(services.vault, source, sealed_secrets)
    return source(source.Config.model_validate(config), secrets)


async def make_plan(tx: Transaction, run: Run, inputs: RunInputs) -> Plan:
    values = {"pipeline": run.pipeline_id, "run": run.id, "author": inputs.author_id}
    [(sealed_secrets, payer_id, author_id, cursor_fingerprint, cursor, has_history, walls)] = await tx.db.rows(
        _SETTING, values
    )
    source = open_source(tx.services, inputs.source_type, inputs.config, sealed_secrets)
    await source.begin(tx, run, inputs)
    if problems := await flow_checks.problems(tx, run.workspace_id, inputs.flow):
        raise RunFailure("INVALID_FLOW", f"The flow is not valid: {' '.join(problems)}")
    route = Route(inputs.flow)
    try:
        route.connect(await lookup.open_all(tx, run.workspace_id, route.connector_ids))
    except Unavailable as refusal:
        raise RunFailure("CONNECTOR_UNAVAILABLE", str(refusal)) from None
    price = tx.services.settings.crawl_price_micros if source.crawls else 0
    balance = await credit.balance_of(tx, payer_id) if price else 0
    plan = Plan(inputs, source, route, run, sealed_secrets, author_id, payer_id, price, balance, has_history, walls)
    if inputs.save_to_kb and cursor_fingerprint == plan.cursor_fingerprint:
        source.cursor = cursor
    return plan


def digest(value: object) -> str:
    content = value if isinstance(value, bytes) else orjson.dumps(value, default=str, option=orjson.OPT_SORT_KEYS)
    return hashlib.sha256(content).hexdigest()[:32]
