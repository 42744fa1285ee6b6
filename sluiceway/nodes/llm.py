import asyncio
import re
from typing import cast

import orjson
from pydantic import Field, JsonValue, field_validator

from models import Json
from sluiceway.connectors.services.llm import Completion, LlmService
from sluiceway.errors import ItemFailure
from sluiceway.infra.inputs import storage_faults
from sluiceway.nodes.calling import ConnectorId, MetadataKey, with_metadata
from sluiceway.nodes.node import Document, Emit, Io, JsonModel, Node
from sluiceway.nodes.schemas import Schema
from sluiceway.nodes.templates import Filler, Template

_MANAGED_OPTIONS = ("messages", "stream", "n")
# Servers that ignore `response_format` leave the model to its habits.
_FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)


class LlmParams(JsonModel):
    connector_id: ConnectorId
    """An `LLM` connector of this workspace."""
    prompt: Template
    """What to ask. `{{title}}`, `{{markdown}}`, `{{metadata.language}}` and so on stand for the document's fields."""
    system: Template | None = None
    """A system message, with the same placeholders."""
    into: MetadataKey = "answer"
    """The metadata key that takes the answer."""
    answer_schema: dict[str, JsonValue] | None = Field(default=None, alias="schema")
    """A JSON Schema. With one, the answer is JSON that meets it; without, text."""
    max_field_length: int = Field(default=20_000, ge=1, strict=True)
    """How many characters of a field one placeholder takes. It bounds what a long document costs."""
    options: dict[str, JsonValue] = Field(default_factory=dict)
    """Added to the request as they are, such as `temperature`, `max_tokens` or another `model`."""

    @field_validator("answer_schema")
    @classmethod
    def _a_schema(cls, schema: Json | None) -> Json | None:
        if schema is not None:
            Schema(schema)
        return schema

    @field_validator("options")
    @classmethod
    def _not_managed(cls, options: Json) -> Json:
        if managed := [name for name in _MANAGED_OPTIONS if name in options]:
            raise ValueError(f"cannot set {managed[0]}, which belongs to the node")
        return options


class Llm(Node[LlmParams]):
    """Asks a model about a document, and puts the answer in its metadata, as text or as checked JSON."""

    Params = LlmParams
    has_effects = True
    connector_params = (("connectorId", "LLM"),)

    def __init__(self, params: LlmParams) -> None:
        super().__init__(params)
        self._schema = None if params.answer_schema is None else Schema(params.answer_schema)

    async def process(self, document: Document, io: Io) -> Emit:
        service = cast(LlmService, self.services[self.params.connector_id])
        request = self._request(document, service.config.model)

        async def ask() -> object:
            completion = await service.complete(io, request)
            return await asyncio.to_thread(_checked, completion, self._schema) if self._schema else completion.text

        answer = await io.receipts.once([service.endpoint, request, self.params.answer_schema], ask)
        return Emit(with_metadata(document, {self.params.into: answer}))

    def _request(self, document: Document, model: str) -> Json:
        filler = Filler(document, self.params.max_field_length)
        templates = {"system": self.params.system, "user": self.params.prompt}
        messages = [{"role": role, "content": filler.text(text)} for role, text in templates.items() if text]
        request: Json = {"model": model, "messages": messages}
        if self._schema:
            form = {"name": "answer", "schema": self._schema.json}
            request["response_format"] = {"type": "json_schema", "json_schema": form}
        return request | self.params.options


def _checked(completion: Completion, schema: Schema) -> object:
    fenced = _FENCED.fullmatch(completion.text)
    try:
        answer = orjson.loads(fenced[1] if fenced else completion.text)
    except orjson.JSONDecodeError:
        if completion.cut_short:
            raise ItemFailure("the model ran out of tokens before its JSON ended; raise its limit in options") from None
        raise ItemFailure(f"the model's answer is not JSON; it begins {completion.text[:80]!r}") from None
    for path, fault in storage_faults("answer", answer).items():
        raise ItemFailure(f"the model's {path[:80]} {fault}")
    if mismatch := schema.fault(answer):
        raise ItemFailure(f"the model's answer does not meet the schema: {mismatch}")
    return answer
