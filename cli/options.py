"""Options that several commands have."""

from typing import Annotated

import typer

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")]
Workspace = Annotated[str | None, typer.Option("--workspace", "-w", help="Its id or name. [default: your first]")]
Pipeline = Annotated[str, typer.Argument(help="Its id or name.")]
SavedBy = Annotated[str | None, typer.Option(help="Only what this pipeline saved: an id or a name.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask. Only a terminal is ever asked.")]
Limit = Annotated[int, typer.Option(min=1, help="The most to print.")]
Timeout = Annotated[float | None, typer.Option(min=0.001, max=1e8, help="Seconds to wait before exiting with 124.")]
ConfirmRemovals = Annotated[
    bool, typer.Option("--confirm-removals", help="Remove what the source has lost, even if that is most of it.")
]
