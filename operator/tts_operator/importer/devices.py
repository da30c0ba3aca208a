"""From a deploy config's `devices` to each stage's first device and copies."""

import re

from tts_operator.api.base import Json
from tts_operator.api.wording import quote
from tts_operator.errors import DocumentError


def placed(stages: dict[int, Json], top: Json) -> dict[int, Json]:
    """A pod sees only its own cards, so the host's device numbers are renumbered from zero."""
    pools = {stage_id: _pool(stage_id, top | stage) for stage_id, stage in stages.items()}
    used = sorted({device for pool, _ in pools.values() for device in pool})
    result = {}
    for stage_id, (pool, copies) in pools.items():
        first = used.index(min(pool))
        if sorted(map(used.index, pool)) != list(range(first, first + len(pool))):
            cause = "a stage's copies take successive cards, one each"
            raise DocumentError(f"stage {stage_id}.devices: {cause}; list each card once, next to the stage's others")
        result[stage_id] = ({"device": first} if first else {}) | ({"replicas": copies} if copies > 1 else {})
    return result


def _pool(stage_id: int, stage: Json) -> tuple[list[int], int]:
    copies, tensor, pipeline = (
        _count(stage_id, stage, key) for key in ("num_replicas", "tensor_parallel_size", "pipeline_parallel_size")
    )
    width = tensor * pipeline
    if stage.get("devices") is None:
        return list(range(width)) * copies, copies
    where, text = f"stage {stage_id}.devices", str(stage["devices"]).replace(" ", "")
    if not re.fullmatch(r"[0-9]{1,3}(,[0-9]{1,3}){0,63}", text):
        raise DocumentError(f'{where}: {quote(stage["devices"])} names no cards; write numbers, such as "0,1"')
    devices = [int(number) for number in text.split(",")]
    # One copy's cards, counted from zero, are a template for all copies.
    if sorted(devices) == list(range(width)):
        return list(range(width * copies)), copies
    if len(devices) != width * copies:
        raise DocumentError(f"{where}: it lists {len(devices)} and the stage needs {width * copies}; list that many")
    return devices, copies


def _count(stage_id: int, stage: Json, key: str) -> int:
    value = 1 if stage.get(key) is None else stage[key]
    if type(value) is not int or not 1 <= value <= 16:
        raise DocumentError(f"stage {stage_id}.{key}: {quote(value)} is not a whole number from 1 to 16; write one")
    return value
