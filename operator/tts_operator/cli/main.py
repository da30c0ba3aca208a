"""The `ttsctl` entry point."""

import typer

app = typer.Typer(
    help="Text-to-speech on Kubernetes, heard before it serves.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)


def main() -> None:
    app()
