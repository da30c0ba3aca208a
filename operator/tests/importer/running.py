from pathlib import Path
from unittest import mock

import yaml
from typer.testing import CliRunner

from tests.resolve.specs import CATALOG
from tts_operator.catalog.load import with_recipe
from tts_operator.cli import importing
from tts_operator.cli.main import app


def run_import(path, *options, recipe=None):
    """With the catalog loaded once, which is most of a run's time."""
    catalog = with_recipe(CATALOG, recipe, Path()) if recipe else CATALOG
    with mock.patch.object(importing, "catalog", return_value=catalog):
        return CliRunner().invoke(app, ["import", str(path), *options], catch_exceptions=False)


def printed(result):
    assert result.exit_code == 0, result.output
    return yaml.safe_load(result.stdout)


def spec(result):
    return printed(result)["spec"]
