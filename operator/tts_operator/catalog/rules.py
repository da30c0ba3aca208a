"""What the keys of the engine's free-form maps may hold."""

from typing import Literal

from tts_operator.api.base import Json, Model


class Rule(Model):
    """The values of one key."""

    type: Literal["boolean", "integer", "number", "string", "address", "list", "map"]
    one_of: list[int | str] = []
    min: float | None = None
    """Of a number, or of a list's length."""
    above: float | None = None
    max: float | None = None
    at_most: str | None = None
    """Another key of the same map, whose value this one may not pass."""
    items: "Rule | None" = None
    """For every item of a list, or every value of a map."""
    keys: "dict[str, Rule] | None" = None
    """A map's keys. Without it, any key is taken."""
    risk: str | None = None
    """A warning for whoever sets the key."""
    risk_below: float | None = None
    """Limits the warning to values under this one."""


class Unchecked(Model):
    """Keys that the engine knows, and that pass only when `allowUnknownKeys` names them."""

    cause: str
    keys: list[str]


class KeySet(Model):
    """All the keys of one map."""

    rules: dict[str, Rule] = {}
    managed: dict[str, str] = {}
    """Keys that the operator sets, each with what to do instead."""
    unchecked: list[Unchecked] = []
    dead: list[str] = []
    """Keys that old files carry and nothing reads. They give a warning and are left out."""

    def plus(self, other: "KeySet") -> "KeySet":
        return KeySet.model_construct(
            rules=self.rules | other.rules,
            managed=self.managed | other.managed,
            unchecked=self.unchecked + other.unchecked,
            dead=self.dead + other.dead,
        )


class Tuning(Model):
    """One layer of a stage's defaults."""

    settings: Json = {}
    """Keys of the stage in the deploy config."""
    fixed: dict[str, str] = {}
    """Settings that a spec may not change, each with the reason."""
    advised: dict[str, str] = {}
    """Settings whose change gives a warning, each with the reason."""
