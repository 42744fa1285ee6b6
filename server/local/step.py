import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from server.local.account import Account
from server.local.child import Child
from server.local.errors import LocalServiceError
from server.local.logs import cause, read_log
from server.local.waiting import wait_until


def run_step(
    name: str,
    argv: Sequence[str],
    *,
    env: Mapping[str, str] | None = None,
    account: Account | None = None,
    hold: Sequence[int] = (),
    timeout: float = 600,
) -> str:
    """Run a command to its end and return its output. As a `Child`, it writes nothing more once we are killed."""
    with tempfile.NamedTemporaryFile(prefix="sluiceway-") as file:
        log = Path(file.name)
        child = Child(name, argv, env=env, log=log, account=account, hold=hold, stop_timeout=2)
        try:
            child.start()
            wait_until(lambda: not child.running, timeout)
            status = child.exit_status
        finally:
            child.stop()
        output = read_log(log)
    if status != 0:
        raise LocalServiceError(f"{name} failed: {cause(output, status)}")
    return output
