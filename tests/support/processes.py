"""The `sluiceway` command as a real process."""

import asyncio
import os
import signal
import socket
import sys
from dataclasses import dataclass
from pathlib import Path

from server.local.child import Child
from tests.support.answers import decode

SLUICEWAY = str(Path(sys.executable).with_name("sluiceway"))


def forget_own_settings():
    """A developer's own settings must never lead the tests to real data."""
    for name in list(os.environ):
        if name.startswith(("SLUICEWAY_", "PIPELINE_RUNS_")) and name != "SLUICEWAY_CACHE_DIR":
            del os.environ[name]
    # Where `sluiceway login` keeps its tokens.
    os.environ["XDG_CONFIG_HOME"] = f"/tmp/sluiceway-tests-config-{os.getpid()}"
    # Only the tests of search by meaning load a model, and they name it.
    os.environ["SLUICEWAY_EMBEDDING_MODEL"] = "none"


class Process:
    """A worker or a server. It never outlives the tests, and without `log` its output is the current test's."""

    url = None

    def __init__(self, arguments, env, folder, log=None, program=SLUICEWAY):
        # In a folder of its own, it meets no developer's `.env`.
        argv = ["/bin/sh", "-c", 'cd "$0" && exec "$@"', str(folder), program, *arguments]
        self._child = Child(arguments[0], argv, env=os.environ | env, log=log)
        self._child.start()
        self.pid = self._child.pid

    @property
    def running(self):
        return self._child.running

    @property
    def exit_status(self):
        return self._child.exit_status

    def signal(self, number):
        if self.running:
            os.kill(self.pid, number)

    def freeze(self):
        self.signal(signal.SIGSTOP)

    def thaw(self):
        self.signal(signal.SIGCONT)

    async def kill(self):
        """SIGKILL, and wait until it is gone."""
        self.signal(signal.SIGKILL)
        await self.stop()

    async def stop(self):
        """SIGTERM, and wait for its exit status."""
        await asyncio.to_thread(self._child.stop)
        return self.exit_status


@dataclass
class Finished:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return decode(self.out)


async def start_command(*arguments, env, folder="/", program=SLUICEWAY):
    pipe = asyncio.subprocess.PIPE
    return await asyncio.create_subprocess_exec(
        program, *map(str, arguments), env=os.environ | env, cwd=folder, stdin=pipe, stdout=pipe, stderr=pipe
    )


async def finish(process, input=""):
    try:
        out, err = await asyncio.wait_for(process.communicate(input.encode()), 90)
    finally:
        if process.returncode is None:
            process.kill()
    return Finished(process.returncode, out.decode(), err.decode())


async def command(*arguments, env, folder="/", program=SLUICEWAY, input=""):
    return await finish(await start_command(*arguments, env=env, folder=folder, program=program), input)


def free_port():
    """It is left in TIME_WAIT. A server can still listen there, but the system gives it to nobody else for a minute."""
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.create_connection(listener.getsockname()):
        listener.accept()[0].close()
        return listener.getsockname()[1]
