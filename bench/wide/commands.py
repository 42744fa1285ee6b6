"""The client commands, each from starting Python to its exit."""

import asyncio
import shlex
import subprocess
import time
from string import Template

from bench.stack import COMMAND, Stack, scratch_folder

_COMMANDS = (
    "--help",
    "search $common_words",
    "explain $page",
    "pipelines list",
    "pipelines show $flow",
    "pipelines export $flow",
    "runs list",
    "runs show $crawl",
    "runs wait $crawl",
    "runs compare $crawl $quick_run",
    "runs submit $quick --wait",
    "runs prune",
    "crawl $page",
    "export documents.jsonl",
)


async def time_all(stack: Stack, ids: dict[str, str]) -> dict[str, float]:
    timings = {}
    with scratch_folder() as folder:
        for command in _COMMANDS:
            argv, started = [COMMAND, *shlex.split(Template(command).substitute(ids))], time.perf_counter()
            done = await asyncio.to_thread(subprocess.run, argv, env=stack.env, cwd=folder, capture_output=True)
            timings[command.partition(" $")[0]] = (time.perf_counter() - started) * 1000
            if done.returncode:
                raise RuntimeError(f"sluiceway {command} failed: {done.stderr.decode()}")
    return timings
