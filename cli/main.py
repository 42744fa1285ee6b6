"""The entry point. Each parser process imports this module again, so it imports nothing until it is called."""


def main() -> None:
    from cli.app import run

    run()
