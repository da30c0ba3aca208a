"""`python -m tts_operator.controller` is `ttsctl operator`."""

import typer

from tts_operator.cli.operate import operator

typer.run(operator)
