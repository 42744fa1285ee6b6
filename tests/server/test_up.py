import signal
import socket
import stat
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from tests.support import eventually
from tests.support.client import Client


def family_of(process):
    return psutil.Process(process.pid).children(recursive=True)


def living(processes):
    def lives(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    return list(filter(lives, processes))


def session_of(process):
    name, _, nice = Path(f"/proc/{process.pid}/autogroup").read_text().split()
    return SimpleNamespace(name=name, nice=nice)


def assert_one_line(finished, text):
    assert (finished.status, finished.out) == (1, "")
    [line] = finished.err.splitlines()
    assert text in line


async def test_it_runs_everything_survives_a_kill_and_stops_on_ctrl_c(machine, site):
    # The worker must not take this for the project's own package.
    (machine.log.parent / "models.py").write_text("raise SystemExit('shadowed')")
    up = await machine.up()
    api = machine.client()
    assert f"{api.url}/graphql" in machine.log.read_text()
    assert api.secret not in machine.log.read_text()
    assert '"level"' not in machine.log.read_text()
    for name in ("token", "running.json", "secret-key"):
        assert stat.S_IMODE((machine.data_dir / name).stat().st_mode) == 0o600
    assert_one_line(await machine.command("up", "--port", api.url.rpartition(":")[2]), "already running")

    [worker] = [child for child in family_of(up) if child.cmdline()[-1:] == ["worker"]]
    worker.kill()
    site.page("/", "The lock keeper opens the gates at dawn.")
    assert (await machine.command("crawl", site.url(), "--json")).json.documentsIndexed == 1
    assert '"level": "info"' not in machine.log.read_text()

    family = family_of(up)
    await up.kill()
    await eventually(lambda: not living(family))
    assert_one_line(await machine.command("search", "gates"), "No server is running")

    machine.log.unlink()
    up = await machine.up()
    assert machine.client().secret == api.secret
    assert site.url() in (await machine.command("search", "gates")).out
    token = await machine.command("token")
    viewer = await Client(machine.http, machine.client().url, token.out.strip())("{ viewer { workspaces { id } } }")
    [pipeline] = (await machine.command("pipelines", "list", "--workspace", viewer.workspaces[0].id, "--json")).json

    family = family_of(up)
    subscription = "subscription ($id: ID!) { pipelineChanged(id: $id) { name } }"
    async with machine.client().subscribe(subscription, id=pipeline.id, transport="sse") as changes:
        await changes.next()
        up.signal(signal.SIGINT)
        await eventually(lambda: not up.running)
    assert up.exit_status == 0
    await eventually(lambda: not living(family))
    assert "Traceback" not in machine.log.read_text()
    assert "database system is shut down" in (machine.data_dir / "postgres.log").read_text().splitlines()[-1]


async def test_with_urls_it_manages_no_server_and_stops_on_sigterm(machine, servers):
    async with servers.database(migrated=False) as database_url:
        with servers.redis_database() as redis_url:
            machine.env |= {"SLUICEWAY_DATABASE_URL": database_url, "SLUICEWAY_REDIS_URL": redis_url}
            up = await machine.up()
            family = family_of(up)
            assert await up.stop() == 0
    await eventually(lambda: not living(family))
    assert not {"postgres", "redis", "running.json"} & {path.name for path in machine.data_dir.iterdir()}


async def test_a_taken_port_is_reported_before_anything_starts(machine):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert_one_line(await machine.command("up", "--port", port), f"Port {port} on 127.0.0.1 is taken")
    assert not (machine.data_dir / "postgres").exists()


@pytest.mark.parametrize(
    ("variable", "value", "cause"),
    [
        ("SLUICEWAY_PORT", "http", "SLUICEWAY_PORT is not valid"),
        ("SLUICEWAY_DATABASE_URL", "mysql://admin:hunter2@127.0.0.1/", "SLUICEWAY_DATABASE_URL is not valid"),
        ("SLUICEWAY_DATABASE_URL", "postgresql://admin:hunter2@/db?host={folder}", "database cannot be reached"),
    ],
)
async def test_a_bad_setting_is_one_line_without_the_password(machine, variable, value, cause):
    machine.env[variable] = value.format(folder=machine.log.parent)
    finished = await machine.command("migrate")
    assert_one_line(finished, cause)
    assert "hunter2" not in finished.err


@pytest.mark.skipif(not Path("/proc/self/autogroup").exists(), reason="the kernel does not group sessions")
async def test_the_worker_gives_way_to_the_api(machine):
    up = await machine.up()
    [worker] = [child for child in family_of(up) if child.cmdline()[-1:] == ["worker"]]
    await eventually(lambda: session_of(worker).nice == "5")
    assert session_of(up).name != session_of(worker).name
