"""Services on a loopback site: a model that follows OpenAI's chat completions API, and a plain JSON receiver."""

import inspect

from aiohttp import web


class Receiver:
    """Keeps what is posted to the path. `answer(body)`, plain or async, gives the JSON or a whole response."""

    def __init__(self, site, path="/receive", answer=lambda body: {}):
        self.answer = answer
        self.bodies, self.headers = [], []
        self.path, self.url = path, site.handle(path, self._receive)

    async def _receive(self, request):
        assert (request.method, request.content_type) == ("POST", "application/json")
        self.bodies.append(body := await request.json())
        self.headers.append(request.headers)
        answer = self.answer(self._question(body))
        answer = await answer if inspect.isawaitable(answer) else answer
        return answer if isinstance(answer, web.Response) else web.json_response(self._reply(body, answer))

    def _question(self, body):
        return body

    def _reply(self, body, answer):
        return answer


class Model(Receiver):
    """`answer(prompt)` gives the text. Every call counts as 10 tokens in and 3 out."""

    def __init__(self, site, answer=lambda prompt: "A summary."):
        super().__init__(site, "/v1/chat/completions", answer)
        self.config = {"url": site.url("/v1"), "model": "small"}

    @property
    def prompts(self):
        return [self._question(body) for body in self.bodies]

    def _question(self, body):
        return body["messages"][-1]["content"]

    def _reply(self, body, answer):
        message = {"role": "assistant", "content": answer, "refusal": None}
        return {
            "id": f"chatcmpl-{len(self.bodies)}",
            "object": "chat.completion",
            "created": 0,
            "model": body["model"],
            "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": 10, "completion_tokens": 3, "total_tokens": 13},
        }
