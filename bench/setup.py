import os
from dataclasses import dataclass
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sluiceway-bench"


@dataclass(frozen=True)
class Setup:
    inputs: Path
    with_peers: bool
    scale: float

    def scaled(self, size: int) -> int:
        return max(1, round(size * self.scale))

    def input(self, name: str) -> Path:
        if not (path := self.inputs / name).exists():
            raise SystemExit(f"{path} is missing. Name the folder that holds {name} with --inputs.")
        return path
