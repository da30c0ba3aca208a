"""Facts about models, hardware and the engine, read from the files in `recipes/`."""

from tts_operator.catalog.errors import BadCatalog, UnknownVariant

__all__ = ["BadCatalog", "UnknownVariant"]
