import typer

commands = typer.Typer()


@commands.command()
def serve() -> None:
    from server.serve import serve
    from sluiceway.infra.settings import load_settings

    serve(load_settings())


@commands.command()
def worker() -> None:
    from server.worker import run_worker
    from sluiceway.infra.settings import load_settings

    run_worker(load_settings())
