"""Keeps a copy of a bucket's voice library in a folder, for the launcher to read as it would a claim."""

import contextlib
import hashlib
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

from tts_operator.api.base import Json
from tts_operator.api.s3 import S3Source
from tts_operator.launcher import voice_files
from tts_operator.launcher.config import MIRROR_FOLDER, Config, Failure, Reason, excerpt, write_state
from tts_operator.launcher.voice_files import File
from tts_operator.sources.s3 import Bucket, Object

_THREADS = 8
_OF_THE_STORE = (Reason.SOURCE_UNREACHABLE, Reason.DOWNLOAD_INTERRUPTED, Reason.SOURCE_CHANGED)
"""Failures that are not the object's fault, and that another try may not meet."""
_OUTAGE = 2 * _THREADS
"""After this many of them in one pass, no more objects are tried: each may take a timeout."""
_PATIENT_PASSES = 3


def _modified(item: Object) -> float:
    return datetime.fromisoformat(item.modified).timestamp()


class Mirror:
    def __init__(self, source: S3Source, access: Path, config: Config) -> None:
        self._source, self._access, self._state_file = source, access, config.mirror_state
        self._folder = config.root / MIRROR_FOLDER
        self._drafts = self._folder.with_name("drafts")
        self._bucket: Bucket | None = None
        self._copied: dict[str, Object] = {}
        self._passes = 0
        self._store_failures: list[Failure] = []
        self._state: Json = {"complete": False}
        with contextlib.suppress(OSError, ValueError):  # A copy from before this container restarted still counts.
            self._state = json.loads(self._state_file.read_bytes())

    def step(self) -> None:
        try:
            # A new client reads the Secret again.
            self._bucket = self._bucket or Bucket(self._source, self._access)
            self._state = self._copy(self._bucket)
        except Exception as error:  # Ending the container would take the pod out of the Service.
            self._bucket = None
            self._state |= {"error": excerpt(error if isinstance(error, Failure) else repr(error))}
        write_state(self._state_file, self._state)

    def _copy(self, bucket: Bucket) -> Json:
        listed = bucket.list()
        objects = {name: it for name, it in listed.items() if "/" not in name and not voice_files.is_litter(name)}
        if len(objects) > voice_files.MAX_FILES:
            raise voice_files.too_many_files(bucket.where)
        self._folder.mkdir(exist_ok=True)
        shutil.rmtree(self._drafts, ignore_errors=True)
        present, _ = voice_files.find_voices([File(it.name) for it in self._folder.iterdir()], {}, ())
        voices, skipped = voice_files.find_voices(
            [File(it.name, _modified(it)) for it in objects.values()], {}, present
        )
        files = {
            key: [objects[it.name] for it in (voice.transcript, voice.clip) if it] for key, voice in voices.items()
        }
        self._passes, self._store_failures = self._passes + 1, []
        with ThreadPoolExecutor(_THREADS) as pool:
            causes = dict(zip(voices, pool.map(lambda it: self._copy_voice(bucket, it), files.values()), strict=True))
        failed = {key: cause for key, cause in causes.items() if cause}
        kept = {it.name for key in voices.keys() - failed.keys() for it in files[key]}
        kept |= {it.name for key in failed.keys() & present.keys() for it in present[key][1:] if it}
        for file in self._folder.iterdir():
            if file.name not in kept:
                file.unlink()
        self._copied = {name: it for name, it in self._copied.items() if name in kept}
        if outage := self._outage(list(failed.values()), any_read=len(failed) < len(voices)):
            raise outage
        skipped |= {voices[key].clip.name: str(cause) for key, cause in failed.items()}
        folders = sorted({name.partition("/")[0] for name in listed if "/" in name})
        return {"complete": True, "skipped": skipped, "folders": folders[:1]}

    def _outage(self, failures: list[Failure], *, any_read: bool) -> Failure | None:
        """The failure that keeps a new pod waiting. A few objects that stay unreadable are only bad clips."""
        starting = not self._state["complete"] and self._passes < _PATIENT_PASSES
        if self._store_failures and (starting or not any_read or len(self._store_failures) >= _OUTAGE):
            return self._store_failures[0]
        return None if any_read else next((it for it in failures if it.reason is Reason.SOURCE_UNAUTHORIZED), None)

    def _copy_voice(self, bucket: Bucket, files: list[Object]) -> Failure | None:
        """Both files or neither, so that a clip is never beside the transcript of another."""
        drafts = {
            it: self._drafts / hashlib.sha256(it.name.encode()).hexdigest()
            for it in files
            if self._copied.get(it.name) != it
        }
        if drafts and len(self._store_failures) >= _OUTAGE:
            return self._store_failures[0]
        try:
            for item, draft in drafts.items():
                if item.size > voice_files.MAX_CLIP_BYTES:
                    raise Failure(voice_files.too_large(item.name))
                bucket.download(item, draft)
            for item, draft in drafts.items():
                os.utime(draft, (_modified(item), _modified(item)))
                draft.replace(self._folder / item.name)
                self._copied[item.name] = item
        except Failure as failure:
            if failure.reason in _OF_THE_STORE:
                self._store_failures.append(failure)
            return failure
        except OSError as error:
            return Failure(f"it cannot be stored in the pod: {error.strerror}")
        return None
