import pytest

from tests.support.answers import Refused
from tests.support.reports import crawl

TYPES = "{ connectorTypes { name description category availability pipelineEligible configSchema secretsSchema } }"
UPDATE = """mutation ($id: ID!, $input: UpdateConnectorInput!) {
    updateConnector(id: $id, input: $input) { name config secretOrigins }
}"""
URLS = {"urls": ["https://example.com/docs/"]}


async def refusal_of(creation):
    with pytest.raises(Refused) as raised:
        await creation
    return raised.value


async def test_a_type_publishes_its_config_as_json_schema(api):
    web = next(kind for kind in await api(TYPES) if kind.name == "WEB")
    assert (web.category, web.availability, web.pipelineEligible) == ("DATA_SOURCE", "AVAILABLE", True)
    assert web.description.startswith("Web pages")
    assert web.configSchema.required == ["urls"]
    assert (web.configSchema.properties.maxPages.default, web.configSchema.properties.concurrency.maximum) == (1000, 64)
    assert "headers" in web.secretsSchema.properties


async def test_every_fault_of_a_connector_is_named_at_once(api):
    config = {
        "urls": ["https://example.com/", "https://me:hunter2@example.com/", "example.com"],
        "concurrency": 65,
        "depth": 1,
    }
    refusal = await refusal_of(api.connector(name="", config=config, secrets={"headers": {"X-Key": "hunter2\n"}}))
    assert refusal.code == "INVALID"
    assert set(refusal.fields) == {
        "name",
        "config.urls.1",
        "config.urls.2",
        "config.concurrency",
        "config.depth",
        "secrets.headers",
    }
    assert "maxDepth" in refusal.fields["config.depth"]
    assert "hunter2" not in str(refusal)


@pytest.mark.parametrize(
    ("input", "field"),
    [
        ({"type": "FTP"}, "type"),
        ({"config": ["urls"]}, "config"),
        ({"config": {"selector": "a\0"}}, "config.selector"),
        ({"config": {"selector": "a[["}}, "config.selector"),
        ({"config": {"include": ["docs/*"]}}, "config.include.0"),
        ({"secrets": {"headers": {"X-Key": "k"}}}, "secrets"),
        ({"colour": "red"}, "colour"),
    ],
)
async def test_a_bad_value_is_refused_under_its_field(api, input, field):
    refusal = await refusal_of(api.connector(**input))
    assert (refusal.code, list(refusal.fields)) == ("INVALID", [field])


async def test_an_update_keeps_what_it_leaves_out_and_null_clears(api):
    connector = await api.connector(config=URLS, secrets={"headers": {"X-Key": "k"}})
    renamed = await api(UPDATE, id=connector.id, input={"name": "Manual"})
    assert renamed == {"name": "Manual", "config": URLS, "secretOrigins": ["https://example.com"]}
    cleared = await api(UPDATE, id=connector.id, input={"secrets": None, "config": None})
    assert cleared == {"name": "Manual", "config": {}, "secretOrigins": []}


async def test_a_config_that_a_connector_edit_broke_fails_the_run_cleanly(api):
    pipeline = await api.pipeline()
    await api(UPDATE, id=pipeline.connector.id, input={"config": {}})
    run = await api.run(pipeline.id)
    assert (run.status, run.error.code) == ("FAILED", "INVALID_CONFIG")
    assert "config.urls: is required" in run.error.message


async def test_a_type_that_the_operator_took_away_feeds_no_pipeline_new_or_old(own_stack, site):
    stack = await own_stack()
    api = await stack.sign_in()
    await stack.start_worker(migrating_connector_types="web")
    run = await crawl(api, site.page("/"))
    assert (run.error.code, site.requests) == ("CONNECTOR_UNAVAILABLE", [])
    assert "MIGRATING" in run.error.message

    strict = await (await own_stack(disabled_connector_types="WEB")).sign_in()
    assert "DISABLED" in (await refusal_of(strict.pipeline())).fields.connectorId
