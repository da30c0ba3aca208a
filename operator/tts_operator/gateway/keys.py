"""Clients' and engines' keys, from files that may change at any time."""

import hashlib
import hmac
import logging
import time
from collections import Counter
from pathlib import Path

from tts_operator.api.keys import api_keys
from tts_operator.api.routes import KEYS_PROBLEM, KEYS_PROBLEM_SECONDS, ClientRoute, Routes
from tts_operator.errors import KeyFileError

log = logging.getLogger(__name__)

MAX_FILE_BYTES = 2**16


def read_keys(path: Path) -> list[str]:
    """One a line. A folder stands for its files, as a mounted Secret is one. No error quotes a key."""
    try:
        if path.is_dir():
            files = sorted(it for it in path.iterdir() if it.is_file() and not it.name.startswith("."))
            return [key for file in files for key in read_keys(file)]
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise KeyFileError(f"{path}: larger than the limit of {MAX_FILE_BYTES // 1024} KiB")
        keys = [key for key in api_keys(data.decode()) if not key.startswith("#")]
    except UnicodeDecodeError:
        raise KeyFileError(f"{path}: not UTF-8 text; save the file as UTF-8") from None
    except OSError as error:
        raise KeyFileError(f"{path}: {error.strerror}") from None
    if not all(key.isascii() and key.isprintable() for key in keys):
        raise KeyFileError(f"{path}: a key has characters that no header can carry; use plain ASCII, saved as UTF-8")
    return keys


class Keys:
    def __init__(self) -> None:
        self.problems: list[str] = []
        self._digests: list[tuple[bytes, ClientRoute]] = []
        self._for_engines: dict[str, list[str]] = {}
        self._logged = 0.0

    def load(self, routes: Routes) -> None:
        """A file that cannot be read holds no key, so that its client is locked out and the others are not."""
        problems: list[str] = []

        def read(path: str) -> list[str]:
            try:
                if keys := read_keys(Path(path)):
                    return keys
                problems.append(f"{path}: it holds no key; put one on each line")
            except KeyFileError as error:
                problems.append(str(error))
            return []

        keys = [(key, client) for client in routes.clients for key in set(read(client.keys_file))]
        owners = Counter(key for key, _ in keys)
        if sharing := sorted({client.name for key, client in keys if owners[key] > 1}):
            problems.append(f"the clients {', '.join(sharing)} share a key, so it is refused; give each its own")
        self._digests = [(_digest(key), client) for key, client in keys if owners[key] == 1]
        files = {it.api_key_file for model in routes.models for it in model.revisions if it.api_key_file}
        self._for_engines = {path: read(path) for path in sorted(files)}
        self.problems = problems

    def reload(self, routes: Routes) -> None:
        known = self.problems
        self.load(routes)
        if self.problems != known or time.monotonic() - self._logged >= KEYS_PROBLEM_SECONDS:
            self._logged = time.monotonic()
            for problem in self.problems:
                log.warning("%s%s", KEYS_PROBLEM, problem)

    def client_with(self, key: str) -> ClientRoute | None:
        """Compares with every key, so that its time says nothing about any of them."""
        given = _digest(key)
        matches = [client for digest, client in self._digests if hmac.compare_digest(digest, given)]
        return matches[0] if matches else None

    def count_of(self, client: str) -> int:
        return sum(it.name == client for _, it in self._digests)

    def for_engine(self, path: str | None) -> list[str]:
        return self._for_engines.get(path or "", [])


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode(errors="surrogateescape")).digest()
