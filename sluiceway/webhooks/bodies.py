"""What a delivery says: the Standard Webhooks payload, and a chat message made from it."""

import re

from models import IN_FLIGHT, Event, Json, Run, WebhookFormat
from sluiceway.runs.summaries import Results

_MAX_LINE_LENGTH = 500
_VERBS = {"PENDING": "is queued", "RUNNING": "has started", "CANCELLED": "was cancelled"}
# Slack wants `<!channel>`, but other services that take its format ring everyone for the bare word.
_MENTION = re.compile(r"@(?=\w)")
_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def payload_of(event: Event, run: Run | None, pipeline_name: str | None) -> Json:
    """The run and the pipeline may have been deleted since. Only a run's end tells of its results."""
    ended = None if event.status in IN_FLIGHT else run
    data = {
        "workspaceId": str(event.workspace_id),
        "pipelineId": str(event.pipeline_id),
        "pipelineName": pipeline_name,
        "runId": str(event.run_id),
        "status": event.status.name,
        "trigger": run and run.trigger.name,
        "error": ended and ended.error,
        "warnings": ended.warnings if ended else [],
        "results": ended and Results.from_json(ended.results_summary).to_json(),
    }
    return {"type": f"run.{event.status.value}", "timestamp": event.at.isoformat(), "data": data}


def body_of(payload: Json, format: WebhookFormat) -> Json:
    return _chat_message(payload["data"]) if format is WebhookFormat.SLACK else payload


def _chat_message(data: Json) -> Json:
    verb = _VERBS.get(data["status"], data["status"].lower())
    lines = [f"{data['pipelineName'] or 'A deleted pipeline'}: run {data['runId']} {verb}"]
    if counts := [f"{count:,} {name}" for name, count in (data["results"] or {}).items() if count]:
        lines.append(", ".join(counts))
    if data["error"]:
        lines.append(f"Error: {data['error']['message']}")
    lines += [f"Warning: {warning['message']}" for warning in data["warnings"]]
    return {"text": "\n".join(map(_escaped, lines)), "mrkdwn": False, "unfurl_links": False, "unfurl_media": False}


def _escaped(line: str) -> str:
    return _MENTION.sub("@\N{ZERO WIDTH SPACE}", " ".join(line.split())[:_MAX_LINE_LENGTH]).translate(_ESCAPES)
