"""Holds or releases a run's suspects, a page of them at a time. A wall is a text on which three or more converge."""

from collections import deque
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from sluiceway.execution.plan import Plan
from sluiceway.execution.walls.sketches import are_alike
from sluiceway.execution.walls.suspects import Sign, Suspect
from sluiceway.infra.db.sql import Sql
from sluiceway.infra.services import Services, Transaction
from sluiceway.runs import held_changes, transitions

CONVERGING = 3
WALLS_KEPT = 100

_PAGE_SIZE = 200
# Suspects come in the order of their sketches, so like ones are near each other.
_OPEN_GROUPS = 100

_WAITING = Sql(
    """
    SELECT key_hash, sign, sketch, old_sketch, is_removal, answer,
           (SELECT content_digest FROM source_states WHERE pipeline_id = :pipeline AND key_hash = suspects.key_hash)
    FROM suspects
    WHERE run_id = :run AND NOT is_judged AND (sketch, key_hash) > (:sketch, :key_hash)
    ORDER BY sketch, key_hash LIMIT :limit
    """,
    by_index=True,
)
_WALLS = Sql("SELECT sketch FROM walls WHERE pipeline_id = :pipeline")
_HELD_ALONE = Sql("SELECT sketch FROM held_changes WHERE run_id = :run AND sign = 'collapsed' LIMIT :limit")
# New pages are little proof of a wall, unless they have the very same text and no other page has answered as ever.
_ALL_THERE_IS = Sql(
    f"""
    SELECT sketch FROM suspects WHERE run_id = :run AND sign = 'new' AND NOT is_removal AND NOT EXISTS (
        SELECT FROM run_items WHERE run_id = :run AND outcome IN ('saved', 'unchanged', 'filtered')
    )
    GROUP BY sketch, excerpt HAVING count(*) >= {CONVERGING} LIMIT :limit
    """,
    by_index=True,
)
# Teasers in place of articles are not alike, so only their number gives them away: over a third of the documents.
_MANY_ARE_SHORT = Sql(
    f"""
    SELECT short >= {CONVERGING} AND NOT EXISTS (
        SELECT FROM documents WHERE pipeline_id = :pipeline AND removed_at IS NULL OFFSET greatest(3 * short - 1, 0)
    )
    FROM (
        SELECT count(*) AS short FROM (
            SELECT sign FROM suspects WHERE run_id = :run UNION ALL SELECT sign FROM held_changes WHERE run_id = :run
        ) AS signs WHERE sign IN ('collapsed', 'still_short')
    ) AS counted
    """,
    by_index=True,
)
# An item whose depths differ is in the frontier again.
_DECIDE = Sql("""
    WITH decided AS (
        UPDATE suspects SET is_judged = true, reason = ruling.reason
        FROM unnest(CAST(:hashes AS bytea[]), CAST(:reasons AS text[])) AS ruling (key_hash, reason)
        WHERE run_id = :run AND suspects.key_hash = ruling.key_hash AND suspects.key_hash = ANY(:hashes)
    )
    UPDATE run_items SET visited_depth = depth + 1 WHERE run_id = :run AND key_hash = ANY(:hashes)
""")
_REMEMBER = Sql(f"""
    WITH met AS (
        INSERT INTO walls (pipeline_id, sketch) SELECT :pipeline, unnest(CAST(:met AS bytea[]))
        ON CONFLICT (pipeline_id, sketch) DO UPDATE SET met_at = excluded.met_at
    )
    DELETE FROM walls WHERE pipeline_id = :pipeline AND sketch <> ALL(:met) AND (
        sketch = ANY(:accepted) OR sketch IN (
            SELECT sketch FROM walls WHERE pipeline_id = :pipeline ORDER BY met_at DESC OFFSET {WALLS_KEPT}
        )
    )
""")


@dataclass
class _Group:
    """Suspects whose new texts are alike."""

    sketch: bytes
    old_sketch: bytes | None
    converged: int = 0
    new: int = 0
    old_texts: set[tuple[bytes | None, str | None]] = field(default_factory=set)

    def add(self, sign: str, old_sketch: bytes | None, old_digest: str | None) -> None:
        self.old_sketch = self.old_sketch or old_sketch
        if sign == Sign.NEW:
            self.new += 1
        elif sign == Sign.WALL:
            self.converged += CONVERGING
        # One page at several addresses counts once.
        elif old_digest and (old_sketch, old_digest) in self.old_texts:
            return
        # Pages made from one template were alike before, and stay so when the template is edited.
        elif sign != Sign.CHANGED or not self.converged or not are_alike(old_sketch or b"", self.old_sketch or b""):
            self.converged += 1
            self.old_texts.add((old_sketch, old_digest))

    @property
    def is_wall(self) -> bool:
        return self.converged + bool(self.new) >= CONVERGING


async def judge(services: Services, plan: Plan) -> None:
    """Puts every waiting suspect back into the frontier, with its ruling."""
    walls = await _find_walls(services, plan)
    scope = {"run": plan.run.id, "pipeline": plan.run.pipeline_id}
    many_are_short = await services.read(lambda tx: tx.db.value(_MANY_ARE_SHORT, scope))
    met: set[bytes] = set()
    async for suspects in _waiting(services, plan):
        met |= await services.write(_decide, plan, suspects, walls, met, many_are_short)


def releases_alone(plan: Plan, suspect: Suspect) -> bool:
    """The ruling on a run's only suspect, with which no others can converge. The run has met no wall so far."""
    is_wall = _wall_like(suspect.sketch, plan.walls) is not None
    was_shown = plan.inputs.accepted_run_id is not None
    return not _why_held(suspect.sign, is_wall=is_wall, was_shown=was_shown, many_are_short=True)


async def _waiting(services: Services, plan: Plan) -> AsyncIterator[Sequence[Any]]:
    values = {"run": plan.run.id, "pipeline": plan.run.pipeline_id, "limit": _PAGE_SIZE, "sketch": b"", "key_hash": b""}
    while suspects := await services.read(lambda tx: tx.db.rows(_WAITING, values)):
        yield suspects
        if len(suspects) < _PAGE_SIZE:
            return
        values.update(sketch=suspects[-1]["sketch"], key_hash=suspects[-1]["key_hash"])


async def _find_walls(services: Services, plan: Plan) -> list[bytes]:
    """Those that the pipeline met before, and those on which the suspects converge."""
    values = {"run": plan.run.id, "limit": _OPEN_GROUPS // 2}
    walls = await services.read(lambda tx: tx.db.column(_WALLS, {"pipeline": plan.run.pipeline_id}))
    walls += await services.read(lambda tx: tx.db.column(_ALL_THERE_IS, values))
    groups: deque[_Group] = deque(maxlen=_OPEN_GROUPS)

    def add(sign: str, sketch: bytes, old_sketch: bytes | None = None, old_digest: str | None = None) -> None:
        if sign == Sign.SIGN_IN or _wall_like(sketch, walls):
            return
        if (group := next((group for group in groups if are_alike(group.sketch, sketch)), None)) is None:
            groups.appendleft(group := _Group(sketch, old_sketch))
        group.add(sign, old_sketch, old_digest)
        if group.is_wall and len(walls) < 3 * WALLS_KEPT:
            walls.append(group.sketch)

    for sketch in await services.read(lambda tx: tx.db.column(_HELD_ALONE, values)):
        add(Sign.COLLAPSED, sketch)
    async for suspects in _waiting(services, plan):
        for suspect in suspects:
            add(suspect["sign"], suspect["sketch"], suspect["old_sketch"], suspect["content_digest"])
    return walls


async def _decide(
    tx: Transaction,
    plan: Plan,
    suspects: Sequence[Any],
    walls: Sequence[bytes],
    met_before: set[bytes],
    many_are_short: bool,
) -> set[bytes]:
    """Returns the walls that held any of them."""
    await transitions.fence(tx, plan.run)
    hashes = [suspect["key_hash"] for suspect in suspects]
    shown = await held_changes.shown(tx, plan.inputs, hashes)
    reasons, met, accepted = [], set(), set()
    for key_hash, sign, sketch, _, is_removal, answer, _ in suspects:
        wall, earlier = _wall_like(sketch, walls), shown.get(key_hash)
        is_confirmed = is_removal and plan.inputs.confirm_removals and sign != Sign.SIGN_IN
        if is_confirmed or (earlier and earlier.is_accepted and earlier.sketch == sketch):
            why = None
            accepted.add(wall)
        else:
            why = _why_held(
                sign, is_wall=wall is not None, was_shown=earlier is not None, many_are_short=many_are_short
            )
            met.add(wall)
        reasons.append(why and f"held because it {answer}, {why}")
    scope = {"run": plan.run.id, "pipeline": plan.run.pipeline_id}
    await tx.db.run(_DECIDE, scope | {"hashes": hashes, "reasons": reasons})
    if (met | accepted) - {None}:
        await tx.db.run(_REMEMBER, scope | {"met": [*met - {None}], "accepted": [*accepted - met_before - {None}]})
    return {wall for wall in met if wall}


def _why_held(sign: str, *, is_wall: bool, was_shown: bool, many_are_short: bool) -> str | None:
    if sign == Sign.SIGN_IN:
        return "and so asks to sign in"
    if is_wall or sign == Sign.WALL:
        return "which the site gives in place of many pages"
    if sign == Sign.COLLAPSED or (sign == Sign.STILL_SHORT and many_are_short):
        return "in place of a much longer text"
    return "which was not accepted" if was_shown else None


def _wall_like(sketch: bytes, walls: Sequence[bytes]) -> bytes | None:
    return next((wall for wall in walls if are_alike(wall, sketch)), None)
