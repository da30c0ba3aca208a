"""The shapes that the parts of a deploy config must have."""

from typing import Any

from tts_operator.api.base import Json
from tts_operator.api.wording import quote
from tts_operator.errors import DocumentError


def as_map(value: Any, where: str) -> Json:
    if value is not None and not isinstance(value, dict):
        raise DocumentError(f"{where}: {quote(value)} has the wrong type; write a map")
    return value or {}


def as_stages(value: Any, where: str) -> dict[int, Json]:
    """By id."""
    if value is not None and not isinstance(value, list):
        raise DocumentError(f"{where}: {quote(value)} has the wrong type; write a list")
    result: dict[int, Json] = {}
    for index, stage in enumerate(value or []):
        stage_id = as_map(stage, f"{where}[{index}]").get("stage_id")
        if stage_id is not None and type(stage_id) is not int:
            cause = f"{quote(stage_id)} has the wrong type"
            raise DocumentError(f"{where}[{index}].stage_id: {cause}; write a whole number, with no quotes")
        if stage_id is None or stage_id in result:
            raise DocumentError(f"{where}[{index}].stage_id: it is missing or repeated; give each stage its number")
        result[stage_id] = {key: item for key, item in stage.items() if key != "stage_id"}
    return result


def deep(base: Json, overlay: Json) -> Json:
    both = (key for key in overlay if isinstance(base.get(key), dict) and isinstance(overlay[key], dict))
    return base | overlay | {key: deep(base[key], overlay[key]) for key in both}
