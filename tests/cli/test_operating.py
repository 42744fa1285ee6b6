from importlib.metadata import version
from pathlib import Path

import pytest

from tests.support.processes import command


async def test_token_prints_a_working_token_alone_and_creates_the_user(stack):
    [secret] = (await stack.command("token", "--email", "Newcomer@example.com")).out.splitlines()
    viewer = await stack.client(secret)("{ viewer { email workspaces { id } } }")
    assert (viewer.email, len(viewer.workspaces)) == ("newcomer@example.com", 1)


async def test_credit_is_added_exactly(stack, api):
    assert "$3,000.000001" in (await stack.command("credit", "add", api.email, "3000.000001")).out
    [[micros]] = await stack.sql("SELECT micros FROM balances WHERE user_id = $1", api.user_id)
    assert micros == 3_000_000_001


async def test_credit_for_an_unknown_user_is_one_line(stack):
    finished = await stack.command("credit", "add", "nobody@example.com", "5")
    [line] = finished.err.splitlines()
    assert finished.status == 1
    assert "nobody@example.com" in line


@pytest.mark.parametrize("amount", ["0", "nan", "0.0000001", "five"])
async def test_an_amount_that_is_no_money_is_refused(amount, tmp_path):
    finished = await command("credit", "add", "editor@example.com", amount, env={"SLUICEWAY_DATA_DIR": str(tmp_path)})
    assert "no amount" in finished.err


async def test_the_committed_schema_is_current_whatever_the_settings():
    printed = await command("schema", env={"SLUICEWAY_DISABLED_CONNECTOR_TYPES": "WEB", "LC_ALL": "C"})
    committed = Path(__file__).parents[2] / "schema.graphql"
    assert printed.out == committed.read_text(), "schema.graphql is stale. Run `make schema`."


@pytest.mark.parametrize(("option", "text"), [("--version", f"sluiceway {version('sluiceway')}"), ("--help", "crawl")])
async def test_the_version_and_the_help_are_printed_without_loading_the_server(option, text):
    printed = await command(option, env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in printed.err.splitlines()}
    assert (printed.status, text in printed.out) == (0, True)
    assert imported & {"typer", "server", "graph", "sqlalchemy"} == {"typer"}
