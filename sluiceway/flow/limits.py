import orjson

from models import Json
from sluiceway.errors import Limit

MAX_NODES = 500
MAX_EDGES = 2000
MAX_BYTES = 1_000_000
# Enough to build the largest flow in one call.
MAX_EDITS = 3000
# Of processor time. The pipeline is locked meanwhile, and the process answers nobody else.
MAX_BATCH_SECONDS = 3


def check_counts(nodes: int, edges: int) -> None:
    for count, most, what in ((nodes, MAX_NODES, "nodes"), (edges, MAX_EDGES, "edges")):
        if count > most:
            message = f"The flow would have {count:,} {what}; the most is {most:,}. Delete some first."
            raise Limit(message, limit="flowSize")


def check_edit_count(count: int) -> None:
    if count > MAX_EDITS:
        raise Limit(f"There are more than {MAX_EDITS:,} edits. Send fewer, or use saveFlow.", limit="flowEdits")


def check_size(flow: Json) -> None:
    size = len(orjson.dumps(flow))
    if size > MAX_BYTES:
        raise Limit(f"The flow would take {size:,} bytes as JSON; the most is {MAX_BYTES:,} (1 MB).", limit="flowSize")
