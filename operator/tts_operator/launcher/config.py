"""launcher.json, and the settings that come from the environment."""

import json
import os
import re
import sys
from dataclasses import dataclass, field, fields
from enum import Enum
from pathlib import Path
from typing import Any

Json = dict[str, Any]

CHECK_MODE = "TTS_POD_CHECK"
CHECK_FOLDER = "run/tts-checker"
CHECK_SETTINGS = "etc/tts-check/check.json"
LIBRARY_FOLDER = "run/tts-voices"
MIRROR_FOLDER = f"{LIBRARY_FOLDER}/bucket"
FAILURE_THRESHOLD = 2
MEMORY_TOLERANCE = 0.97
"""Drivers and firmware keep a little of a card, and not all the same amount."""


class Reason(str, Enum):
    """The operator puts these into the resource's status, so each is one of its own reasons too."""

    CRASHED = "Crashed"
    WEDGED = "Wedged"
    OUT_OF_MEMORY = "OutOfMemory"
    STARTUP_TIMEOUT = "StartupTimeout"
    HUB_UNAUTHORIZED = "HubUnauthorized"
    HUB_UNREACHABLE = "HubUnreachable"
    SOURCE_UNAUTHORIZED = "SourceUnauthorized"
    SOURCE_UNREACHABLE = "SourceUnreachable"
    SOURCE_CHANGED = "SourceChanged"
    DOWNLOAD_INTERRUPTED = "DownloadInterrupted"
    DOWNLOAD_CORRUPT = "DownloadCorrupt"
    MODEL_NOT_FOUND = "ModelNotFound"
    CACHE_FULL = "CacheFull"
    FETCH_FAILED = "FetchFailed"
    CHECK_FAILED = "CheckFailed"


class CheckMode(str, Enum):
    """The values of TTS_POD_CHECK, which the operator sets in a pod that checks itself."""

    CHECKER = "checker"
    GATE = "gate"
    """The canary Job checks the pod's first start, and the checker any later one."""
    NO_CHECKER = "no-checker"


class Failure(Exception):
    """Ends the container. Its text and reason reach the resource's status."""

    def __init__(self, message: str, reason: Reason = Reason.CRASHED, seed: int | None = None) -> None:
        super().__init__(message)
        self.reason = reason
        self.seed = seed
        """Of the check that failed, by which its report is found."""


@dataclass(frozen=True)
class Card:
    """What the operator assumed of the accelerator. An empty field is not checked."""

    hardware: str = ""
    names: list[str] = field(default_factory=list)
    memory_gib: float | None = None
    """The total of each device: a slice's own, or the whole of a shared card."""
    allocation: str = "whole"
    budget_gib: float | None = None
    """What the pod will use of a shared card."""
    min_driver: str = ""


@dataclass(frozen=True)
class Config:
    role: str = "engine"
    platform: str = "cpu"
    accelerators: int = 0
    card: Card = field(default_factory=Card)
    stages: list[str] = field(default_factory=list)
    """Their names, by stage id."""
    startup_seconds: float = 1200
    drain_seconds: float = 120
    models: list[Json] = field(default_factory=list)
    """From the hub, unless they are side models in the folder of `source` or `claim_path`."""
    source: Json = field(default_factory=dict)
    """The bucket or image that holds the checkpoint."""
    claim_path: str = ""
    model_path: str = ""
    """Where to link the folder of either."""
    writable_model: bool = False
    home_files: dict[str, str] = field(default_factory=dict)
    fetches_in_pod: bool = False
    voices: list[Json] = field(default_factory=list)
    voice_library: Json = field(default_factory=dict)
    """Empty without one. See `render/voice_library.py`."""
    speech: Json = field(default_factory=dict)
    """The `sampleRate` and `channels` that the warm-up's response must have."""
    warm_up_request: Json = field(default_factory=dict)
    warm_up_reference: bool = False
    """Whether the request needs `ref_audio`: the first voice's clip, or else a synthetic vowel."""
    host_shared_memory: bool = False
    """Its /dev/shm is the node's."""
    max_joins: int = 15
    probe_port: int = 8001
    talker_port: int = 8001
    settle_seconds: float = 5
    stall_seconds: float = 60
    check_mode: CheckMode | None = None
    check_seconds: float = 180
    library_seconds: float = 5
    root: Path = field(default_factory=lambda: Path(os.environ.get("TTS_LAUNCHER_ROOT", "/")))

    @property
    def devices(self) -> int:
        """How many the engine uses: at least one, if a card is expected."""
        return self.accelerators or int(bool(self.card.hardware))

    @property
    def scratch(self) -> Path:
        return self.root / "tmp/tts-launcher"

    @property
    def check_folder(self) -> Path:
        return self.root / CHECK_FOLDER

    @property
    def checker_socket(self) -> Path:
        return self.check_folder / "socket"

    @property
    def check_state(self) -> Path:
        return self.check_folder / "state.json"

    @property
    def check_settings(self) -> Path:
        return self.root / CHECK_SETTINGS

    @property
    def library_state(self) -> Path:
        return self.root / LIBRARY_FOLDER / "state.json"

    @property
    def mirror_state(self) -> Path:
        return self.root / LIBRARY_FOLDER / "mirror.json"


def load(path: str) -> Config:
    try:
        given = _fields_of(Config, json.loads(Path(path).read_bytes()))
        given["card"] = Card(**_fields_of(Card, given.get("card", {})))
    except (OSError, ValueError, AttributeError) as error:
        raise Failure(f"Cannot read {path}: {error}") from error
    for name in ("settle_seconds", "stall_seconds", "check_seconds", "library_seconds"):
        variable = f"TTS_LAUNCHER_{name.upper()}"
        if text := os.environ.get(variable):
            if not re.fullmatch(r"\d+(\.\d+)?", text):
                raise Failure(f"{variable} must be a number of seconds, not {text!r}.")
            given[name] = float(text)
    given["check_mode"] = next((mode for mode in CheckMode if mode == os.environ.get(CHECK_MODE)), None)
    return Config(**given)


def _fields_of(kind: type[Card | Config], document: Json) -> Json:
    given = {re.sub("(GiB|[A-Z])", r"_\1", key).lower(): value for key, value in document.items()}
    return {f.name: given[f.name] for f in fields(kind) if given.get(f.name) is not None}


def has_words(text: str, name: str) -> bool:
    """Whether a card's name is in the text as whole words. Case and punctuation do not count."""
    whole, part = (f" {' '.join(re.findall('[a-z0-9]+', it.lower()))} " for it in (text, name))
    return part in whole


def this_node() -> str:
    """Cut to the length of a host name, so that a message keeps room for its fix."""
    return f"node {name[:63]}" if (name := os.environ.get("NODE_NAME")) else "this node"


def option(argv: list[str], flag: str, default: str) -> str:
    return argv[argv.index(flag) + 1] if flag in argv[:-1] else default


def api_keys() -> list[str]:
    """One a line, as an editor may have saved them."""
    return [key for line in os.environ.get("VLLM_API_KEY", "").lstrip("\ufeff").splitlines() if (key := line.strip())]


def excerpt(text: object) -> str:
    """One short line without credentials, fit for status."""
    line = " ".join(str(text).split())
    for secret in filter(None, [*sorted(api_keys(), key=len, reverse=True), os.environ.get("HF_TOKEN")]):
        line = line.replace(secret, "***")
    return line[:500]


def write_state(path: Path, state: Json) -> bool:
    """For a sidecar to read, whole or not at all. A full disk is no reason to stop serving."""
    draft = path.with_suffix(".new")
    try:
        draft.write_text(json.dumps(state))
        draft.replace(path)
    except OSError:
        return False
    return True


def log(message: str) -> None:
    sys.stderr.write(f"launcher: {message}\n")
