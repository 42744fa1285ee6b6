"""The link that signs a browser in to the console and GraphiQL."""

import typer

from cli.target import find_target
from cli.terminal import say

commands = typer.Typer()


@commands.command()
def link() -> None:
    """Print a link that signs in to the console and GraphiQL."""
    url, token = find_target()
    say(sign_in_link(f"{url}/", token))


def sign_in_link(page: str, token: str) -> str:
    # A browser keeps the fragment to itself: it reaches no server's log and no Referer.
    return f"{page}#token={token}"
