"""Where upstream keeps the code of each recipe's model."""

from functools import cache
from pathlib import Path

import vllm_omni
from vllm_omni.config.pipeline_registry import OMNI_PIPELINES

from e2e.upstream.oracle import CATALOG
from tts_operator.catalog.recipe import Recipe

SOURCE = Path(vllm_omni.__file__).parent
MODELS = SOURCE / "model_executor/models"
ON_THE_HUB = {name: recipe for name, recipe in CATALOG.recipes.items() if recipe.hub_id}


@cache
def _folder_of(pipeline: str) -> Path:
    declaration = f'model_type="{OMNI_PIPELINES[pipeline].model_type}"'
    (folder,) = (path.parent for path in MODELS.glob("*/pipeline.py") if declaration in path.read_text())
    return folder


def code_of(recipe: Recipe) -> list[Path]:
    """Its model's package, and the files of the same name that hold its config and feed its stages."""
    folder = _folder_of(recipe.pipeline)
    beside = ("model_executor/stage_input_processors", "transformers_utils/configs")
    named = (SOURCE / parent / f"{folder.name}.py" for parent in beside)
    return [*sorted(folder.rglob("*.py")), *filter(Path.exists, named)]
