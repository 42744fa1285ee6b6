"""Options that several commands have, and usage errors where Typer's own words are of no help."""

import re
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")]
Workspace = Annotated[str | None, typer.Option("--workspace", "-w", help="Its id or name. [default: your first]")]
Pipeline = Annotated[str, typer.Argument(help="Its id or name.")]
InFolder = Annotated[str | None, typer.Option(help="Only this folder and those in it: an id or a path.")]
WithTag = Annotated[str | None, typer.Option(help="Only documents with this tag.")]
SavedBy = Annotated[str | None, typer.Option(help="Only what this pipeline saved: an id or a name.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask. Only a terminal is ever asked.")]
Limit = Annotated[int, typer.Option(min=1, help="The most to print.")]
Timeout = Annotated[float | None, typer.Option(min=0.001, max=1e8, help="Seconds to wait before exiting with 124.")]
ConfirmRemovals = Annotated[
    bool, typer.Option("--confirm-removals", help="Remove what the source has lost, even if that is most of it.")
]

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def timestamp(option: str, typed: str | None, *, ahead: bool = False) -> str | None:
    """A span such as 7d counts back from now, or with `ahead` forward. A time without a zone is local."""
    if typed is None:
        return None
    try:
        if match := re.fullmatch(r"(\d+)([smhdw])", typed):
            span = timedelta(**{_UNITS[match[2]]: int(match[1])})
            return (datetime.now(UTC) + (span if ahead else -span)).isoformat()
        return datetime.fromisoformat(typed).astimezone(UTC).isoformat()
    except (ValueError, OverflowError):
        raise typer.BadParameter("give a time such as 2027-03-01, 2027-03-01T09:30 or 7d.", param_hint=option) from None


class ListsByDefault(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        names_no_command = not args or (args[0].startswith("-") and args[0] not in ctx.help_option_names)
        return super().parse_args(ctx, ["list", *args] if names_no_command else args)


def listing_group(help: str) -> typer.Typer:
    """Commands of which `list` need not be named."""
    return typer.Typer(cls=ListsByDefault, help=help)


class PlainlyWorded(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except typer.BadParameter as error:
            error.message = error.message.removeprefix("Value error, ")
            raise


class TakesDashedWords(TyperCommand):
    """A word with one dash before it is read as a row of short options."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except typer.TyperException as error:
            is_unknown_option = hasattr(error, "possibilities")
            if is_unknown_option and not getattr(error, "option_name", "--").startswith("--"):
                ctx.fail(
                    f"{error}. To leave a word out, put -- before it: sluiceway search loops -- -nested. "
                    """To find it, put it in a phrase: sluiceway search '"python -m venv"'"""
                )
            raise
