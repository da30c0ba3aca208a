"""`ttsctl gateway`."""

from pathlib import Path
from typing import Annotated

import typer

from tts_operator.cli.context import catalog, fail


def gateway(
    ctx: typer.Context,
    config: Annotated[Path, typer.Option(metavar="FILE", help="The models, their backends and the clients.")],
) -> None:
    """Run the gateway with fixed backends and no cluster."""
    try:
        from tts_operator.gateway import process
        from tts_operator.gateway.config import load_settings
    except ModuleNotFoundError as error:
        fail(f"{error.name} is missing: install tts-operator with its `gateway` extra")
    from tts_operator import logs
    from tts_operator.errors import CommandError, DocumentError

    try:
        settings = load_settings(config, catalog(ctx))
        logs.configure("info")
        process.run(settings)
    except DocumentError as error:
        fail(*(f"{config}: {line}" for line in str(error).splitlines()))
    except CommandError as error:
        fail(str(error))


def register(app: typer.Typer) -> None:
    app.command()(gateway)
