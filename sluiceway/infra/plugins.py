from importlib.metadata import entry_points
from typing import Any

import structlog

log = structlog.get_logger()


def installed(group: str) -> dict[str, Any]:
    """What other packages offer under an entry point group, by name. One that cannot be loaded stops no other."""
    found = {}
    for entry in entry_points(group=group):
        try:
            found[entry.name] = entry.load()
        except Exception:
            log.exception("A plug-in could not be loaded", group=group, name=entry.name)
    return found
