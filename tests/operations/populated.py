"""An installation with something in every table, put there as users would, and what they can then read of it."""

import json
from datetime import UTC, datetime, timedelta

from sluiceway.accounts import credit
from sluiceway.triggers.schedule import start_due_runs
from tests.flow.editor import open_editor
from tests.support import eventually, uploads
from tests.support.answers import encode
from tests.support.following import DELETE_PIPELINE
from tests.support.model import Receiver
from tests.support.reports import CANCEL

SETTINGS = {"crawl_price_micros": 1000}
SERVICE_KEY = "Bearer a-key-of-the-service"
EVERYTHING = """query ($id: ID!) { workspace(id: $id) {
    name owner { email } members { role user { email } } folders { id name parent { id } }
    connectors { id name config }
    pipelines { items { id name config flow scheduleCron hook { rotatedAt } skippedSlots { items { reason count } } } }
    runs { items {
        id status trigger createdAt finishedAt chargedMicros inputs resultUrl error { code }
        stageSummary { name passed } items { items { key outcome } }
    } }
    documents { items { id key title markdown tags metadata folder { id } original { name sha256 url } } }
    search(query: "gates") { document { key } passage }
    webhooks { name origin deliveries { items { status payload } } }
} }"""


async def populate(stack, site):
    """Returns the owner's client. The stack needs `SETTINGS`, and is left with no worker and one pending upload."""
    worker, api = await stack.start_worker(), await stack.sign_in("editor@example.com")
    await stack.services.write(credit.top_up, api.email, 5_000_000)
    await api(
        'mutation ($id: ID!) { setMember(workspaceId: $id, email: "viewer@example.com", role: VIEWER) { role } }',
        id=api.workspace_id,
    )
    receiver = Receiver(site, "/told")
    await api(
        "mutation ($input: CreateWebhookInput!) { createWebhook(input: $input) { secret } }",
        input={"workspaceId": api.workspace_id, "name": "Chat", "url": receiver.url, "statuses": ["SUCCEEDED"]},
    )
    folder = await uploads.new_folder(api, "Canals", await uploads.new_folder(api, "Handbook"))
    site.page("/locks", "The keeper opens the gates at dawn.\tSchleusenwärter, 閘門, and a \\N.", title="Locks")
    site.page("/weirs")
    home = site.page("/", links=["/locks", "/weirs", "/missing"])

    await _crawl_through_a_service(api, site, home, folder)
    to_file, short_lived = [await api.pipeline(home, name=name, saveToKb=False) for name in ("To a file", "Gone")]
    hook = await api("mutation ($id: ID!) { rotatePipelineHook(id: $id) }", id=to_file.id)
    called = await api.http.post(hook, headers={"Idempotency-Key": "first"})
    await api.wait((await called.json())["runId"])
    await api.run(short_lived.id)
    await uploads.upload(api, ("notes.md", "# Notes\n\nThe towpath is closed."), folderId=folder)

    async def all_are_told():
        return len(await stack.sql("SELECT FROM webhook_deliveries WHERE status = 'delivered'")) == 4

    await eventually(all_are_told)
    await worker.stop()

    await api(DELETE_PIPELINE, id=short_lived.id)
    scheduled = await api.pipeline(home, name="Hourly", scheduleCron="0 * * * *")
    await stack.services.write(start_due_runs, datetime.now(UTC) + timedelta(hours=5))
    await api(
        CANCEL, id=(await api("query ($id: ID!) { pipeline(id: $id) { lastRun { id } } }", id=scheduled.id)).lastRun.id
    )
    await uploads.submit(api, ("later.txt", "This file is still waiting for a worker."))
    return api


async def _crawl_through_a_service(api, site, home, folder):
    config, secrets = {"url": Receiver(site).url}, {"headers": {"Authorization": SERVICE_KEY}}
    service = await api.connector(name="Service", type="HTTP", config=config, secrets=secrets)
    editor = await open_editor(api, home, destinationFolderId=folder)
    await editor.append("Label", {"tags": ["canals"]})
    await editor.append("Http", {"connectorId": service.id})
    assert (await api.run(editor.id)).documentsIndexed == 3
    await api("mutation ($id: ID!) { deleteDocument(id: $id) }", id=(await api.documents())[-1].id)


async def seen_by(api, query=EVERYTHING):
    """The query's answer and the files that it links to, whatever the server's address."""
    workspace = await api(query, id=api.workspace_id)
    urls = [run.resultUrl for run in workspace.runs.items if run.resultUrl]
    urls += [document.original.url for document in workspace.documents.items if document.original]
    files = {url: await (await api.get(url)).text() for url in urls}
    return json.loads(encode({"workspace": workspace, "files": files}).replace(f'"{api.url}/', '"/'))
