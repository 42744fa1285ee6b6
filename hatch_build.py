"""The wheel's build hook: it brings the console and GraphiQL along, and never fails an install over them."""

import runpy
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class BundleHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        try:
            runpy.run_path(str(Path(self.root, "ui", "bundle.py")))["build"]()
        except Exception as error:
            self.app.display_warning(str(error))
        # Git ignores the bundle, which would also keep it out of the wheel.
        build_data["artifacts"].append("/server/static")
