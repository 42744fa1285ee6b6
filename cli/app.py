"""The `sluiceway` command, assembled."""

import sys

import typer

from cli import operating
from sluiceway.errors import SetupError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
app.add_typer(operating.commands)


def run() -> None:
    try:
        app(prog_name="sluiceway")
    except SetupError as error:
        sys.exit(str(error))
