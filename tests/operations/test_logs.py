import asyncio
import json
import subprocess
import sys

from tests.support import eventually
from tests.support.servers import open_servers
from tests.support.stack import open_stack

ON_A_TERMINAL = r"""
import logging, sys
from sluiceway.infra.logs import configure_logging
sys.stderr.isatty = lambda: True
configure_logging("info")
logging.error("A page \x1b]0;title\x07", exc_info=ValueError("Its text \x1b[2J"))
"""


def lines_of(log, **having):
    lines = [json.loads(line) for line in log.read_text().split("\n")[:-1]]
    return [line for line in lines if having.items() <= line.items()]


async def test_lines_carry_the_id_of_their_request_or_run(own_stack, site, tmp_path):
    stack, log = await own_stack(serve=False), tmp_path / "log"
    served, _ = await asyncio.gather(
        stack.start_api(log=log, log_level="debug"), stack.start_worker(log=log, log_level="debug")
    )
    stack.url = served.url
    api = await stack.sign_in()
    run = await api.run((await api.pipeline(site.page("/"), saveToKb=False)).id)
    assert lines_of(log, run_id=run.id)

    await stack.sql("ALTER TABLE pipeline_runs RENAME COLUMN created_at TO made_at")
    query = {"query": f'{{ run(id: "{run.id}") {{ id }} }}'}
    by_graphql = await api.http.post(f"{api.url}/graphql", json=query, headers=api.headers)
    by_route = await api.get(run.resultUrl)
    assert by_graphql.headers["X-Request-Id"] != by_route.headers["X-Request-Id"]
    for response, status in ((by_graphql, 200), (by_route, 500)):
        id, [error] = response.headers["X-Request-Id"], (await response.json())["errors"]
        assert error["extensions"] == {"code": "INTERNAL", "requestId": id}
        assert "created_at" not in error["message"]
        await eventually(lambda id=id, status=status: lines_of(log, request_id=id, status=status))
        [failure] = lines_of(log, request_id=id, level="error")
        assert "created_at" in failure["exception"]
    assert api.secret not in log.read_text()


async def test_each_process_logs_an_outage_its_end_and_its_own_stop_once(tmp_path):
    logs = [tmp_path / "api", tmp_path / "worker"]

    async def all_have_warned(times):
        await eventually(lambda: all(len(lines_of(log, level="warning")) >= times for log in logs))

    with open_servers() as servers:
        async with open_stack(servers, serve=False, log_level="info") as stack:
            processes = await asyncio.gather(stack.start_api(log=logs[0]), stack.start_worker(log=logs[1]))
            children = [servers.postgres.child, servers.redis.child]
            for child in children:
                child.stop()
            await all_have_warned(2)
            for child in children:
                child.start()
            await all_have_warned(4)
            await asyncio.gather(*(process.stop() for process in processes))

    for log in logs:
        _, *outages, last = lines_of(log)
        assert sorted((line["event"], bool(line.get("cause"))) for line in outages) == [
            ("Redis cannot be reached, and runs wait for it", True),
            ("Redis is back", False),
            ("The database cannot be reached, and runs wait for it", True),
            ("The database is back", False),
        ]
        assert last["event"] == "stopped on a signal"


def test_crawled_text_in_a_fault_does_not_steer_the_terminal():
    shown = subprocess.run([sys.executable, "-c", ON_A_TERMINAL], capture_output=True, text=True, check=True).stderr
    assert "A page \ufffd]0;title\ufffd" in shown
    assert "ValueError: Its text \ufffd[2J" in shown
