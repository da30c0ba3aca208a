"""References to objects in the resource's namespace."""

from tts_operator.api.base import Model
from tts_operator.api.fields import DataKey, ObjectName


class ObjectRef(Model):
    """An object in the resource's namespace."""

    name: ObjectName
    """The object's name."""


class KeyRef(Model):
    """One key of a Secret or ConfigMap in the resource's namespace."""

    name: ObjectName
    """The object's name."""
    key: DataKey
    """The key within it."""
