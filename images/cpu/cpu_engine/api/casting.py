"""Chooses who speaks: a built-in voice, an uploaded one, or the nearest to a reference."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass

from cpu_engine.api.references import decode_reference, read_reference
from cpu_engine.cloning import nearest_voice
from cpu_engine.command import Options
from cpu_engine.errors import RequestError
from cpu_engine.voices import Voice


@dataclass(frozen=True)
class Upload:
    nearest: str
    details: dict[str, object]


class Casting:
    def __init__(self, voices: Mapping[str, Voice], options: Options) -> None:
        self.built_in = voices
        self.uploads: dict[str, Upload] = {}
        self._options = options

    @property
    def names(self) -> list[str]:
        return sorted({"default", *self.built_in, *self.uploads})

    async def cast(self, name: str | None, reference: str | None, second: str | None) -> tuple[str, str]:
        """Both speakers. With a reference the name is only a label; without one, the second contrasts."""
        lead = await self._clone(reference) if reference else self._named(name)
        if second:
            return lead, await self._clone(second)
        return lead, next((other for other in self.built_in if other != lead), lead)

    async def nearest(self, audio_file: bytes) -> str:
        return await asyncio.to_thread(lambda: nearest_voice(self.built_in, *decode_reference(audio_file)))

    async def _clone(self, uri: str) -> str:
        return await self.nearest(await read_reference(uri, self._options))

    def _named(self, name: str | None) -> str:
        key = (name or "default").lower()
        if key in self.uploads:
            return self.uploads[key].nearest
        if key in self.built_in:
            return key
        if key == "default":
            return next(iter(self.built_in))
        raise RequestError(f"Invalid voice '{key}'. Supported: {', '.join(self.names)}")
