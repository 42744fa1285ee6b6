"""`make chaos`."""

import argparse
import asyncio
import random
import sys
import tempfile
from functools import partial
from pathlib import Path

from sluiceway.infra.logs import configure_logging
from tests.chaos.trial import Size, run_trial
from tests.support.processes import forget_own_settings

FULL = Size(pipelines=200, rounds=10, faults=100)

parser = argparse.ArgumentParser(description="Break a running installation, and check that nothing is lost or doubled.")
parser.add_argument("--seed", type=int, default=random.randrange(1_000_000), help="by default a new one")
seed = parser.parse_args().seed

forget_own_settings()
configure_logging("warning")
logs = Path(tempfile.mkdtemp(prefix="sluiceway-chaos-"))
say = partial(print, flush=True)
say(f"Seed {seed}. The processes' logs are in {logs}.")
violations = asyncio.run(run_trial(seed, FULL, logs, say))
say(*violations, f"{len(violations)} violations. Repeat with: make chaos SEED={seed}", sep="\n")
sys.exit(bool(violations))
