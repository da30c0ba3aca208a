"""Keeps one engine process's voices the same as the library's folder, through the engine's own API.

Each upload is marked with a hash of its clip and transcript. The engine keeps that across its restarts, so its list of
voices is all the memory that is needed. A change is acted on once two listings in a row agree on it, which leaves a
file alone while it is copied or replaced.
"""

import contextlib
import errno
import hashlib
import json
import math
import os
import threading
import time
from collections.abc import Callable

from . import speech, voice_files
from .clip_check import ClipCheck
from .config import Config, Failure, Json, excerpt, log, write_state
from .voice_files import BadFile, File, Voice

_MARK = "library-"
_FIRST_OF_TWO = "-first"
_MOST_NAMED = 20
_PATIENT_LISTINGS = 6
_STILL_WRITTEN = "it is still being written"
_KEPT = ". The voice keeps its earlier clip"
_RETRY_SECONDS = 30
_HUNG_SECONDS = 30
_UPLOAD_SECONDS = 60
_OF_THE_STORAGE = (errno.EIO, errno.ESTALE, errno.ETIMEDOUT, errno.ENOTCONN, errno.EHOSTDOWN)


class Library(threading.Thread):
    def __init__(self, config: Config, port: int, paused: Callable[[], bool]) -> None:
        super().__init__(daemon=True)
        self._config, self._port, self._paused = config, port, paused
        self._settings = settings = config.voice_library
        self._volume = config.root / settings["volume"].lstrip("/")
        self._folder = self._volume / settings.get("folder", "")
        self._check = ClipCheck()
        self._listed: dict[str, Voice] | None = None
        self._present: set[str] = set()
        self._changing: dict[str, int] = {}
        """For how many listings in a row."""
        self._passes = 0
        self._marks: dict[Voice, str] = {}
        self._refused: dict[Voice, tuple[str, float]] = {}
        """The cause, and when to try again."""
        self._storage_errors: dict[File, str] = {}
        self._reading_since = math.inf
        self._found: Json = {}
        self._error: str | None = None
        self._published: Json | None = None
        self.complete = self.retired = False
        """`complete`: the engine has been given every good voice once."""

    @property
    def error(self) -> str | None:
        hung = time.monotonic() - self._reading_since > _HUNG_SECONDS
        return f"{self._settings['place']} has not answered for {_HUNG_SECONDS} s" if hung else self._error

    def run(self) -> None:
        while not self.retired:
            self.step()
            time.sleep(self._config.library_seconds)

    def step(self) -> None:
        try:
            self._error = self._synchronise()
        except (Failure, ChildProcessError) as error:
            self._error, self._listed = str(error), None
        except OSError as error:
            self._error, self._listed = f"{self._settings['place']} cannot be read: {error.strerror}", None
        except Exception as error:  # Otherwise the pod would stop following the library, and nobody would know.
            self._error, self._listed = f"the launcher failed: {error!r}", None
        finally:
            self._reading_since = math.inf
            self._check.close()

    def publish(self) -> None:
        """Writes the state that the sidecar logs, if it has changed. `api.voice_library.LibraryState` reads it."""
        error = self.error
        state = self._found | {"complete": self.complete, "error": error and _plain(error)}
        if state != self._published and write_state(self._config.library_state, state):
            self._published = state

    def _synchronise(self) -> str | None:
        """Returns what is wrong with the library as a whole."""
        mirror, place = self._mirror(), self._settings["place"]
        if not mirror["complete"]:
            return mirror.get("error")
        self._reading_since = time.monotonic()
        files, folders = voice_files.list_folder(self._folder, place)
        self._reading_since = math.inf
        voices, skipped = voice_files.find_voices(files, self._settings["taken"], self._present)
        skipped |= mirror.get("skipped", {})
        before, self._listed = self._listed, voices
        # While the pod drains, a request would look like a caller, and keep the drain from ending.
        if before is not None and not self._paused() and (uploads := speech.uploads(self._port)) is not None:
            self._apply(voices, before, uploads, skipped)
        if voices or skipped or mirror.get("error"):
            return mirror.get("error")
        inner = next(iter(mirror.get("folders", folders)), None)
        hint = f"; folders in it, such as {inner}, are not searched" if inner else ""
        return f"{place} holds no clips{hint}"

    def _apply(
        self, voices: dict[str, Voice], before: dict[str, Voice], uploads: dict[str, str], skipped: dict[str, str]
    ) -> None:
        ours = {key for key, mark in uploads.items() if mark.startswith(_MARK)}
        self._present = set(ours)
        for key in ours - voices.keys() - before.keys() - set(map(voice_files.key_of, skipped)):
            if speech.remove(self._port, key):
                log(f"voice library: removed {key!r}")
                self._present.remove(key)
        self._changing = {key: self._changing.get(key, 0) + 1 for key, it in voices.items() if before.get(key) != it}
        awaited = {key for key, listings in self._changing.items() if listings < _PATIENT_LISTINGS}
        for key, voice in voices.items():
            if self.retired or self._paused():
                return
            if key in awaited:
                continue
            if cause := _STILL_WRITTEN if key in self._changing else self._install(voice, uploads.get(key)):
                skipped[voice.clip.name] = cause
        self._forget_all_but(set(voices.values()))
        if self._storage_errors and not self._present:
            # The clips are not to blame, so a new pod waits.
            raise Failure(f"{self._settings['place']} cannot be read: {min(self._storage_errors.values())}")
        named = []
        for file in sorted(skipped)[:_MOST_NAMED]:
            key = voice_files.key_of(file)
            kept = key in ours and (key not in voices or voices[key].clip.name == file)
            named.append({"file": _plain(file), "cause": _plain(skipped[file]) + _KEPT * kept})
        self._found = {"voices": len(self._present), "skippedCount": len(skipped), "skipped": named}
        self._passes += 1
        self.complete |= awaited <= ours or self._passes >= _PATIENT_LISTINGS

    def _mirror(self) -> Json:
        """What the sidecar says of its copy of a bucket."""
        if not self._settings.get("mirrored"):
            return {"complete": True}
        with contextlib.suppress(OSError, ValueError):
            return dict(json.loads(self._config.mirror_state.read_bytes()))
        return {"complete": False}

    def _install(self, voice: Voice, held: str | None) -> str | None:
        """Returns why the voice is skipped. `held` is the mark of the engine's voice of that name."""
        if held and held == self._marks.get(voice):
            return None
        cause, retry_at = self._refused.get(voice, (None, 0.0))
        if time.monotonic() < retry_at:
            return cause
        try:
            clip, text = self._read(voice)
            mark = _MARK + hashlib.sha256(json.dumps([voice.name, text]).encode() + clip).hexdigest()[:16]
            if held != mark:
                if fault := self._check.fault(clip):
                    self._refused[voice] = (fault, math.inf)
                    return fault
                # Some adapters take a request's clip, wait, and then cache it under the upload that is current.
                # So a request in flight can put the old clip under the new upload. A second upload retires that.
                first = held is not None and held != mark + _FIRST_OF_TWO
                self._upload(voice, clip, text, mark + _FIRST_OF_TWO * first)
        except BadFile as error:
            self._refused[voice] = (str(error), time.monotonic() + _RETRY_SECONDS)
            return str(error)
        self._marks[voice] = mark
        return None

    def _upload(self, voice: Voice, clip: bytes, text: str, mark: str) -> None:
        status, refusal = speech.upload(self._port, voice.name, clip, text, mark, _UPLOAD_SECONDS)
        if not status:
            raise Failure(f"the engine did not answer the upload of {voice.clip.name}: {refusal}")
        if refusal:
            raise BadFile(f"the engine refused it: {refusal}")
        self._present.add(voice.name.lower())
        if self.complete and not mark.endswith(_FIRST_OF_TWO):
            log(f"voice library: installed {voice.name!r}")

    def _read(self, voice: Voice) -> tuple[bytes, str]:
        file = voice.transcript
        text = voice_files.transcript(file.name, self._content(file)) if file else ""
        if not text and self._settings["needsTranscript"]:
            raise BadFile(f"this model needs a transcript; write what the clip says in {voice.name}.txt")
        return self._content(voice.clip), text

    def _content(self, file: File) -> bytes:
        self._reading_since = time.monotonic()
        self._storage_errors.pop(file, None)
        try:
            return voice_files.read(self._folder / file.name, self._volume)
        except OSError as error:
            os.scandir(self._folder).close()  # If the whole folder has gone, the file is not to blame.
            if error.errno in _OF_THE_STORAGE:
                self._storage_errors[file] = str(error.strerror)
            fix = f"make it readable for user {os.geteuid()}" if isinstance(error, PermissionError) else "copy it again"
            raise BadFile(f"{file.name} cannot be read ({error.strerror}); {fix}") from error
        finally:
            self._reading_since = math.inf

    def _forget_all_but(self, voices: set[Voice]) -> None:
        self._marks = {voice: mark for voice, mark in self._marks.items() if voice in voices}
        self._refused = {voice: why for voice, why in self._refused.items() if voice in voices}
        files = {file for voice in voices for file in (voice.clip, voice.transcript)}
        self._storage_errors = {file: error for file, error in self._storage_errors.items() if file in files}


def _plain(text: str) -> str:
    """A file's name can hold any bytes."""
    return excerpt("".join(it if it.isprintable() else "?" for it in text))[:300]
