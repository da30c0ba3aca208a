"""Reads the definition of a connector."""

from tts_operator.api.base import Json
from tts_operator.api.spec import ConnectorType
from tts_operator.api.wording import either, quote
from tts_operator.catalog.engine import EngineFacts
from tts_operator.errors import DocumentError
from tts_operator.importer.maps import as_map

DISAGREE = "async_chunk: the stages disagree, and the engine would crash; give them the same value"


def type_of(definition: Json, engine: EngineFacts) -> ConnectorType:
    types = {name: kind for kind, each in engine.connectors.items() for name in (each.class_name, *each.aliases)}
    if definition.get("name") is None:
        raise DocumentError(f"connectors: one has no `name`, which gives its class; use {either(types)}")
    if (kind := types.get(str(definition.get("name")))) is None:
        raise DocumentError(f"connectors: no class is named {quote(definition.get('name'))}; use {either(types)}")
    return kind


def extra_of(definition: Json) -> Json:
    return {
        key: value for key, value in as_map(definition.get("extra"), "connectors.extra").items() if value is not None
    }
