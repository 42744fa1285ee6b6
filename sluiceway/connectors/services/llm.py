"""A model behind OpenAI's chat completions API, which most model servers speak."""

from collections.abc import Mapping
from dataclasses import dataclass

from aiohttp import ClientResponse
from pydantic import Field, field_validator
from yarl import URL

from models import Json
from sluiceway.connectors.io import Io
from sluiceway.connectors.services.service import Service, ServiceConfig, ServiceUrl
from sluiceway.errors import ItemFailure
from sluiceway.infra.inputs import JsonModel

_PATH = "/chat/completions"
_MAX_TOKENS_IN_A_CALL = 100_000_000


class LlmConfig(ServiceConfig):
    url: ServiceUrl
    """The API's base, such as `https://api.openai.com/v1` or `http://localhost:11434/v1`."""
    model: str = Field(min_length=1, max_length=200)
    """The model's name at that server."""
    timeout_seconds: float = Field(default=120, gt=0, le=600, strict=True)
    """How long one answer may take in all."""


class LlmSecrets(JsonModel):
    api_key: str = Field(min_length=1, max_length=8000)
    """Sent as a bearer token, for as long as `url` keeps the origin that it had when this was saved."""

    @field_validator("api_key")
    @classmethod
    def _fits_a_header(cls, key: str) -> str:
        if not key.isprintable():
            raise ValueError("has a line break or another control character")
        return key


@dataclass(frozen=True)
class Completion:
    text: str
    # The model ran into its limit of tokens.
    cut_short: bool


class LlmService(Service):
    """A model behind an OpenAI-compatible API, which `Llm` nodes ask."""

    Config = LlmConfig
    Secrets = LlmSecrets

    config: LlmConfig

    def headers(self, secrets: LlmSecrets) -> Mapping[str, str]:
        return {"Authorization": f"Bearer {secrets.api_key}"}

    @property
    def endpoint(self) -> str:
        base = URL(self.config.url)
        return str(base.with_path(base.path.rstrip("/").removesuffix(_PATH) + _PATH, keep_query=True))

    async def why(self, response: ClientResponse) -> str:
        # Often the url lacks its /v1. The query is left out, since some servers take a key there.
        path = f"; the path called was {URL(self.endpoint).raw_path}" if response.status == 404 else ""
        return await super().why(response) + path

    async def complete(self, io: Io, request: Json) -> Completion:
        answer = await self.post(io, request)
        match answer:
            case {"usage": dict(usage)}:
                io.receipts.input_tokens += _count(usage.get("prompt_tokens"))
                io.receipts.output_tokens += _count(usage.get("completion_tokens"))
        match answer:
            case {"choices": [{"message": {"content": str(text)}} as choice, *_]} if text.strip():
                return Completion(text.strip(), choice.get("finish_reason") == "length")
            case {"choices": [{"message": {"refusal": str(refusal)}}, *_]} if refusal:
                raise ItemFailure(f"the model refused: {refusal[:300]}")
            case {"choices": [{"message": dict()}, *_]}:
                raise ItemFailure("the model's answer is empty")
        raise ItemFailure("the answer is no chat completion; check that the connector's url is the API's base")


def _count(tokens: object) -> int:
    return tokens if isinstance(tokens, int) and 0 <= tokens <= _MAX_TOKENS_IN_A_CALL else 0
