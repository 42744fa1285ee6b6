from tests.support.answers import Refused, decode, encode, value_of
from tests.support.subscriptions import over_sse, over_websocket
from tests.support.waiting import PATIENCE, eventually

RUN_FIELDS = """
    id status trigger createdAt startedAt finishedAt totalDurationMs
    documentsIndexed crawlsAttempted crawlsSucceeded chargedMicros resultUrl
    error { code message }
    warnings { code message }
    stageSummary { nodeId name passed filtered failed }
    resultsSummary { queued saved added unchanged filtered skipped failed removed }
"""
PIPELINE_FIELDS = """
    id name config saveToKb editRevision connector { id }
    nodes { id type name } edges { id source sourceHandle target targetHandle }
"""


class Client:
    """Speaks to one API with one token. `stack.sign_in` also sets `email`, `user_id` and `workspace_id`."""

    email = user_id = workspace_id = None

    def __init__(self, http, url, secret):
        self.http = http
        self.url = url
        self.secret = secret
        self.headers = {"Authorization": f"Bearer {secret}"} if secret else {}

    @property
    def env(self):
        """What makes the command line speak as this client."""
        return {"SLUICEWAY_URL": self.url, "SLUICEWAY_TOKEN": self.secret}

    def at(self, url):
        """The same user, at another API process."""
        other = Client(self.http, url, self.secret)
        other.email, other.user_id, other.workspace_id = self.email, self.user_id, self.workspace_id
        return other

    async def __call__(self, query, /, **variables):
        """The single root field's value, or all the data where there are several. An error raises `Refused`."""
        return value_of(await self.raw(query, **variables))

    async def refused(self, query, /, **variables):
        """The error that must come: `code`, `message`, `fields`, `extensions`, `path`."""
        answer = await self.raw(query, **variables)
        assert answer.get("errors"), f"This was not refused: {answer}"
        return Refused(answer["errors"], answer.get("data"))

    async def raw(self, query, /, **variables):
        """The whole answer, with `data` and `errors`."""
        body = encode({"query": query, "variables": variables})
        headers = {**self.headers, "Content-Type": "application/json"}
        async with self.http.post(f"{self.url}/graphql", data=body, headers=headers) as response:
            return decode(await response.text())

    def subscribe(self, query, /, transport="graphql-transport-ws", **variables):
        """`async with api.subscribe(...) as events`. The server may not have begun it until a value has come."""
        arguments = (self.http, f"{self.url}/graphql", self.headers, {"query": query, "variables": variables})
        return over_sse(*arguments) if transport == "sse" else over_websocket(*arguments, transport)

    async def get(self, url):
        """A plain GET of a path or a URL, with the token. The response has been read."""
        response = await self.http.get(self.url + url if url.startswith("/") else url, headers=self.headers)
        await response.read()
        return response

    async def connector(self, **input):
        return await self(
            "mutation ($input: CreateConnectorInput!) { createConnector(input: $input) { id name config } }",
            input={"workspaceId": self.workspace_id, "name": "Web", "type": "WEB", **input},
        )

    async def pipeline(self, urls=("http://127.0.0.1:1/",), **input):
        """A pipeline that saves to the knowledge base, over a new WEB connector unless `connectorId` is given."""
        input = {"workspaceId": self.workspace_id, "name": "Docs", "saveToKb": True, **input}
        if "connectorId" not in input:
            config = {"urls": [urls] if isinstance(urls, str) else urls}
            input["connectorId"] = (await self.connector(workspaceId=input["workspaceId"], config=config)).id
        mutation = "mutation ($input: CreatePipelineInput!) { createPipeline(input: $input) { FIELDS } }"
        return await self(mutation.replace("FIELDS", PIPELINE_FIELDS), input=input)

    async def submit(self, pipeline_id, **arguments):
        """Start a run, and return it as it is at once."""
        mutation = """mutation ($id: ID!, $idempotencyKey: String, $confirmRemovals: Boolean! = false) {
            runPipeline(id: $id, idempotencyKey: $idempotencyKey, confirmRemovals: $confirmRemovals) { FIELDS }
        }"""
        return await self(mutation.replace("FIELDS", RUN_FIELDS), id=pipeline_id, **arguments)

    async def read_run(self, run_id):
        return await self("query ($id: ID!) { run(id: $id) { FIELDS } }".replace("FIELDS", RUN_FIELDS), id=run_id)

    async def wait(self, run_id, until=lambda run: run.finishedAt, timeout=2 * PATIENCE):
        """The run once it has finished, or meets `until`. This polls, so it does not lean on subscriptions."""

        async def reached():
            run = await self.read_run(run_id)
            assert until(run) or not run.finishedAt, f"The run finished first: {run}"
            return run if until(run) else None

        return await eventually(reached, timeout)

    async def run(self, pipeline_id, **arguments):
        """Run the pipeline to its end."""
        return await self.wait((await self.submit(pipeline_id, **arguments)).id)

    async def documents(self, pipeline_id=None):
        """The workspace's first 200 documents, sorted by key."""
        query = """query ($id: ID!, $pipelineId: ID) { workspace(id: $id) {
            documents(pipelineId: $pipelineId, limit: 200) { items { id key title markdown tags metadata runId } }
        } }"""
        workspace = await self(query, id=self.workspace_id, pipelineId=pipeline_id)
        return sorted(workspace.documents.items, key=lambda document: document.key)
