"""One log on standard error, the libraries' warnings included: for people on a terminal, and otherwise JSON lines."""

import logging
import re
import sys
from uuid import uuid4

import structlog
from structlog.stdlib import ProcessorFormatter
from structlog.typing import EventDict, Processor

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def configure_logging(level: str) -> None:
    number = logging.getLevelNamesMapping()[level.upper()]
    stamp: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("iso"),
    ]
    structlog.configure(
        processors=[*stamp, ProcessorFormatter.wrap_for_formatter],
        wrapper_class=structlog.make_filtering_bound_logger(number),
        logger_factory=lambda *_: logging.getLogger("sluiceway"),
    )
    handler = logging.StreamHandler()
    render = [ProcessorFormatter.remove_processors_meta, *_renderers()]
    handler.setFormatter(ProcessorFormatter(processors=render, foreign_pre_chain=stamp))
    logging.getLogger().addHandler(handler)
    logging.getLogger().setLevel(max(number, logging.WARNING))
    logging.getLogger("sluiceway").setLevel(number)


def new_request_id() -> str:
    return uuid4().hex[:12]


def request_id() -> str:
    """That of the request being served. Outside one, a new id."""
    return structlog.contextvars.get_contextvars().get("request_id") or new_request_id()


def _renderers() -> list[Processor]:
    if not sys.stderr.isatty():
        return [structlog.processors.format_exc_info, structlog.processors.JSONRenderer()]
    # Rich's tracebacks would show local variables, secrets among them.
    renderer = structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback, repr_native_str=True)
    return [structlog.processors.format_exc_info, _without_controls, renderer]


def _without_controls(_logger: object, _method: str, line: EventDict) -> EventDict:
    """These two may quote crawled text, and unlike the other values they are not shown by `repr`."""
    return {**line, **{key: _CONTROLS.sub("\ufffd", str(line[key])) for key in ("event", "exception") if key in line}}
