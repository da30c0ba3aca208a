"""What every API model shares."""

from typing import Any

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

Json = dict[str, Any]


class Model(BaseModel):
    """Immutable, camelCase on the wire, and intolerant of unknown fields."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        extra="forbid",
        frozen=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    def to_json(self) -> Json:
        return self.model_dump(mode="json", by_alias=True, exclude_none=True)
