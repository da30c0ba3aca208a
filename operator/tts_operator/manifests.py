"""Finds our resources in YAML and JSON files, and writes YAML that kubectl reads back unchanged."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from tts_operator.api import labels
from tts_operator.api.base import Json
from tts_operator.api.documents import MAX_BYTES, Skip, parse_documents
from tts_operator.api.scalars import plain_scalar
from tts_operator.api.wording import nearest, quote
from tts_operator.errors import DocumentError

_SUFFIXES = (".yaml", ".yml", ".json")
STANDARD_INPUT = Path("-")


@dataclass(frozen=True)
class Manifest:
    origin: str
    document: Json

    def metadata(self, key: str) -> str:
        metadata = self.document.get("metadata")
        value = metadata.get(key) if isinstance(metadata, dict) else None
        return "" if value is None else quote(value).strip('"')

    @property
    def title(self) -> str:
        return "/".join(filter(None, (self.metadata("namespace"), self.metadata("name") or "(unnamed)")))


@dataclass
class Found:
    manifests: list[Manifest] = field(default_factory=list)
    """The TTSDeployments."""
    gateways: list[Manifest] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


def read_documents(path: Path, skip: Skip | None = None) -> list[Any]:
    """Raises DocumentError."""
    try:
        if path == STANDARD_INPUT:
            return parse_documents(sys.stdin.buffer.read(MAX_BYTES + 1), skip)
        with path.open("rb") as file:
            return parse_documents(file.read(MAX_BYTES + 1), skip)
    except OSError as error:
        raise DocumentError(error.strerror) from None


def find_manifests(paths: Iterable[Path], *, gateways: bool = False) -> Found:
    """Each path is a file, a folder or `-`. Other kinds are skipped, and TTSGateways unless asked for."""
    found = Found()
    for path in paths:
        try:
            files = _files(path)
        except OSError as error:
            found.errors.append(f"{path}: {error.strerror}")
            continue
        for file in files:
            origin = "standard input" if file == STANDARD_INPUT else str(file)
            try:
                for item in _ours(read_documents(file, _is_other_kind)):
                    if nearest(_text(item, "kind"), labels.APPS) != labels.GATEWAY_KIND:
                        found.manifests.append(Manifest(origin, item))
                    elif gateways:
                        found.gateways.append(Manifest(origin, item))
            except DocumentError as error:
                found.errors.append(f"{origin}: {error}")
    if not (found.manifests or found.gateways or found.errors):
        also = f", and no {labels.GATEWAY_KIND}" if gateways else ""
        found.errors.append(f"found no {labels.KIND} of {labels.API_VERSION}{also}")
    return found


def _files(path: Path) -> list[Path]:
    if path == STANDARD_INPUT or not path.is_dir():
        return [path]
    return sorted(
        file
        for file in path.iterdir()
        if file.suffix.lower() in _SUFFIXES and not file.name.startswith(".") and file.is_file()
    )


def _ours(documents: list[Any]) -> Iterator[Json]:
    for document in documents:
        if isinstance(document, list):
            yield from _ours(document)
        elif not isinstance(document, dict):
            continue
        elif _is_list(document):
            yield from _ours(document["items"])
        elif _is_ours(document):
            yield document


def _text(document: Json, key: str) -> str:
    return value if isinstance(value := document.get(key), str) else ""


def _is_list(document: Json) -> bool:
    return _text(document, "kind").endswith("List") and isinstance(document.get("items"), list)


def _is_ours(document: Json) -> bool:
    # Either field is enough, so that a mistake in the other is reported and the object is not skipped.
    return _text(document, "kind") in labels.APPS or _text(document, "apiVersion").startswith(f"{labels.GROUP}/")


def _is_other_kind(document: Json) -> bool:
    return not _is_list(document) and not _is_ours(document)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.Node:
        # PyYAML would not quote `y` and `1e5`, which kubectl reads as a boolean and a number.
        plain = text.replace("\n", "").isprintable() and isinstance(plain_scalar(text), str)
        style = '"' if not plain else "|" if "\n" in text else None
        return self.represent_scalar("tag:yaml.org,2002:str", str(text), style)


_Dumper.add_representer(str, _Dumper.represent_text)
_Dumper.add_multi_representer(str, _Dumper.represent_text)


def to_yaml(objects: list[Json]) -> str:
    return yaml.dump_all(objects, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**30)
