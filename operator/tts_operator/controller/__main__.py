"""`python -m tts_operator.controller` is `ttsctl operator`."""

import typer

from tts_operator.cli.operate import operator

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
app.command()(operator)
app()
