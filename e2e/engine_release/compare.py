"""What differs between two releases, and which recipes each difference bears on."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from tts_operator.catalog.catalog import Catalog
from tts_operator.catalog.engine import SAMPLING
from tts_operator.catalog.recipe import Recipe
from tts_operator.importer.release import Pipeline, Release

_ABSENT = object()


@dataclass(frozen=True)
class Change:
    subject: str
    details: list[str]
    recipes: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        affected = [f"affects: {', '.join(self.recipes)}"] if self.recipes else []
        return "\n    ".join([f"  {self.subject}", *self.details, *affected])


@dataclass(frozen=True)
class Comparison:
    old: Release
    new: Release
    catalog: Catalog

    def sections(self) -> dict[str, list[Change]]:
        """Those that have anything to say."""
        unread = {name: pipeline.unreadable for name, pipeline in self.new.pipelines.items() if pipeline.unreadable}
        sections: dict[str, Iterable[Change]] = {
            "Pipelines that could not be read, and were not compared": [
                Change(name, [reason], self._running(name)) for name, reason in unread.items()
            ],
            "What the catalog relies on and the release lacks": self._broken(),
            "Pipelines": self._pipelines(),
            "Keys": self._keys(),
            "Connectors": self._connectors(),
            "Speech adapters": self._adapters(),
            "Bundled deploy configs": self._files(),
        }
        return {title: changes for title, found in sections.items() if (changes := _grouped(found))}

    @property
    def _recipes(self) -> list[Recipe]:
        """A recipe whose pipeline comes from a plugin brings its own engine."""
        return [recipe for recipe in self.catalog.recipes.values() if recipe.pipeline in self.old.pipelines]

    def _running(self, *pipelines: str | None) -> list[str]:
        return sorted(recipe.name for recipe in self._recipes if recipe.pipeline in pipelines)

    def _broken(self) -> Iterator[Change]:
        faults: dict[str, list[str]] = {}
        for recipe in self._recipes:
            for fault in dict.fromkeys(self._faults(recipe)):
                faults.setdefault(fault, []).append(recipe.name)
        yield from (Change(fault, [], sorted(names)) for fault, names in faults.items())
        for name, pipeline in self.new.pipelines.items():
            for key in sorted({*pipeline.connector_keys} & {*self.catalog.engine.connector_keys.dead}):
                yield Change(f"{name} reads the connector's {key}, which is listed as dead", [], self._running(name))

    def _faults(self, recipe: Recipe) -> Iterator[str]:
        was, now = self.old.pipelines[recipe.pipeline], self.new.pipelines.get(recipe.pipeline)
        if now is None:
            yield f"there is no pipeline {recipe.pipeline}"
        if now is None or now.unreadable:
            return
        if (kinds := [stage.kind for stage in now.stages]) != [recipe.stages[name].kind for name in recipe.chain]:
            yield f"the stages of {recipe.pipeline} are {', '.join(kinds)}"
        if len(kinds) > 1 and recipe.chunks.used(None) and not any(stage.sends_chunks for stage in now.stages):
            yield f"{recipe.pipeline} sends no chunks"
        for key in sorted(recipe.chunks.rules.keys() & {*was.connector_keys} - {*now.connector_keys}):
            yield f"{recipe.pipeline} does not read the connector's {key}"
        for group, keys in _keys_used(recipe):
            for key in sorted({*keys} & {*self.old.keys[group]} - {*self.new.keys[group]}):
                yield f"there is no {group} key {key}"

    def _pipelines(self) -> Iterator[Change]:
        old, new = self.old.pipelines, self.new.pipelines
        read = {name for name, pipeline in (old | new).items() if not pipeline.unreadable}
        silent = read - {name for side in (old, new) for name, pipeline in side.items() if pipeline.speaks}
        if names := _listed({*old} & silent, {*new} & silent):
            yield Change("those that give no audio", names)
        for name in sorted(read - silent):
            if name not in old:
                stages = ", ".join(f"{stage.name} ({stage.kind})" for stage in new[name].stages)
                yield Change(f"{name} is new", [f"stages: {stages}", f"deploy config: {new[name].default_file}"])
            elif name not in new:
                yield Change(f"{name} is gone", [], self._running(name))
            elif details := [
                *(f"connector keys {line}" for line in _listed(old[name].connector_keys, new[name].connector_keys)),
                *_differences(_shape(old[name]), _shape(new[name])),
            ]:
                yield Change(name, details, self._running(name))

    def _keys(self) -> Iterator[Change]:
        for group, keys in self.old.keys.items():
            if details := _listed(keys, self.new.keys[group]):
                gone = {*keys} - {*self.new.keys[group]}
                using = (
                    it.name for it in self._recipes for of, used in _keys_used(it) if of == group and gone & {*used}
                )
                yield Change(group, details, sorted(set(using)))

    def _connectors(self) -> Iterator[Change]:
        old, new = self.old.connectors, self.new.connectors
        if names := _listed(old, new):
            yield Change("classes", names)
        yield from (Change(it, details) for it in old if it in new and (details := _listed(old[it], new[it])))

    def _adapters(self) -> Iterator[Change]:
        old, new = self.old.adapters, self.new.adapters
        for name in sorted({*old, *new}):
            served = {*(old.get(name) or new[name])["stages"]}
            pipelines = [key for key, it in self.old.pipelines.items() if served & {stage.name for stage in it.stages}]
            if name not in old or name not in new:
                subject = f"{name} is {'new' if name in new else 'gone'}"
                yield Change(
                    subject, [f"stages: {', '.join(sorted(served))}"] if served else [], self._running(name, *pipelines)
                )
            elif details := [f"{key} {line}" for key in old[name] for line in _listed(old[name][key], new[name][key])]:
                yield Change(name, details, self._running(name, *pipelines))

    def _files(self) -> Iterator[Change]:
        old, new = self.old.files, self.new.files
        for name in sorted({*old, *new}):
            recipes = self._running((old.get(name) or new[name]).pipeline)
            if name not in old or name not in new:
                yield Change(f"{name} is {'new' if name in new else 'gone'}", [], recipes)
            elif details := list(_differences(old[name].values, new[name].values)):
                yield Change(name, details, recipes)


def _grouped(changes: Iterable[Change]) -> list[Change]:
    """A change in shared code shows in every pipeline or adapter that uses it."""
    groups: dict[tuple[str, ...], list[Change]] = {}
    for change in changes:
        groups.setdefault(tuple(change.details or [change.subject]), []).append(change)
    return [
        Change(
            ", ".join(it.subject for it in group),
            group[0].details,
            sorted({name for it in group for name in it.recipes}),
        )
        for group in groups.values()
    ]


def _keys_used(recipe: Recipe) -> Iterator[tuple[str, Iterable[str]]]:
    yield "request", [*recipe.speech.request, *(recipe.speech.without_transcript or ()), recipe.speech.text_field]
    for stage in (recipe.stages[name] for name in recipe.chain):
        for layer in (stage, *stage.per.values()):
            yield stage.kind, [*layer.settings, *stage.rules]
            yield "sampling", layer.settings.get(SAMPLING, {})


def _shape(pipeline: Pipeline) -> Any:
    return pipeline.model_dump(by_alias=True, exclude={"connector_keys"})


def _listed(old: Iterable[str], new: Iterable[str]) -> list[str]:
    sides = {"added": {*new} - {*old}, "removed": {*old} - {*new}}
    return [f"{word}: {', '.join(sorted(names))}" for word, names in sides.items() if names]


def _differences(old: Any, new: Any, path: str = "") -> Iterator[str]:
    old, new = _by_stage(old), _by_stage(new)
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _differences(old.get(key, _ABSENT), new.get(key, _ABSENT), f"{path}.{key}".removeprefix("."))
    elif old != new:
        yield f"{path}: " + " -> ".join("unset" if it is _ABSENT else json.dumps(it) for it in (old, new))


def _by_stage(value: Any) -> Any:
    if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
        return {item.get("stage_id", at): item for at, item in enumerate(value)}
    return value
