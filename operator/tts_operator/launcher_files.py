"""The launcher's source, which each revision carries in a ConfigMap."""

from collections.abc import Mapping
from functools import cache
from importlib.resources import files


@cache
def launcher_files() -> Mapping[str, str]:
    sources = sorted((files("tts_operator") / "launcher").iterdir(), key=lambda source: source.name)
    return {source.name: source.read_text("utf-8") for source in sources if source.name.endswith(".py")}
