"""The voice library over the light engine. Most tests make each pass over the folder themselves, so none waits."""

import errno
import json
import os
import struct
import time

import pytest

from e2e.speech.client import Client, wait_until
from e2e.speech.engines import Setup, free_port
from e2e.speech.launched import LIGHT_ENGINE, Launched
from e2e.speech.libraries import HIGH, LOW, Folder, encoded
from e2e.speech.test_engine_contract import is_low
from e2e.stores.seaweed import NO_METADATA, READER, seaweed
from tts_operator.api.s3 import S3Source
from tts_operator.api.voice_library import LibraryState
from tts_operator.launcher import speech, voice_files, voice_library
from tts_operator.launcher.clip_check import fault_of
from tts_operator.launcher.config import LIBRARY_FOLDER, MIRROR_FOLDER, Config, Failure, Reason
from tts_operator.launcher.voice_library import Library
from tts_operator.sources.s3 import Bucket
from tts_operator.sources.voice_mirror import Mirror

SENTENCE = "The parcel was left by the door."
SETTINGS = {
    "volume": "/library",
    "folder": "voices",
    "place": "folder voices of claim clips",
    "taken": {"john": "a built-in voice"},
    "needsTranscript": True,
}


@pytest.fixture
def folder(tmp_path):
    for path in ("library/voices", LIBRARY_FOLDER):
        (tmp_path / path).mkdir(parents=True)
    return Folder(tmp_path / "library/voices")


class Pod:
    def __init__(self, root, url, **settings):
        self.api, self.draining = Client(url), False
        self.config = Config(root=root, voice_library=SETTINGS | settings)
        self.library = Library(self.config, int(url.rpartition(":")[2]), lambda: self.draining)

    def look(self, times=2):
        for _ in range(times):
            self.library.step()
        self.library.publish()
        return LibraryState.model_validate_json(self.config.library_state.read_bytes())

    @property
    def voices(self):
        return {it["name"]: it for it in self.api.get("/v1/audio/voices").json()["uploaded_voices"]}

    @property
    def speakers(self):
        return {name: it["nearest_voice"] for name, it in self.voices.items()}


@pytest.fixture
def pod(shared_engine, folder, tmp_path):
    pod = Pod(tmp_path, shared_engine(env={"TTS_USED_BY": __name__}).url)
    yield pod
    for name in pod.voices:
        speech.remove(int(pod.api.url.rpartition(":")[2]), name)


def causes(state):
    return {it.file: it.cause for it in state.skipped}


def test_a_pod_is_ready_only_with_its_library_and_then_follows_it(folder, tmp_path):
    folder.add("ada", HIGH)
    folder.path.rename(tmp_path / "away")
    port, state = free_port(), Config(root=tmp_path).library_state
    config = LIGHT_ENGINE | {"voiceLibrary": SETTINGS, "librarySeconds": 0.1, "settleSeconds": 0.5}
    pod = Launched(tmp_path, Setup(tmp_path).argv(port), {"VLLM_API_KEY": "key-1\nkey-2"}, **config)
    api = Client(f"http://127.0.0.1:{port}", "key-2")
    try:
        wait_until(lambda: "Serving" in pod.log and state.exists())
        error = "folder voices of claim clips cannot be read: No such file or directory"
        wait_until(lambda: json.loads(state.read_bytes()) == {"complete": False, "error": error})
        assert not pod.passes("ready")
        (tmp_path / "away").rename(folder.path)
        pod.wait_ready()
        assert not is_low(api.speak(SENTENCE, voice="ada"))
        folder.add("ada", LOW)
        wait_until(lambda: "installed 'ada'" in pod.log)
        assert is_low(api.speak(SENTENCE, voice="ada"))
        pod.process.terminate()
        assert (pod.wait(), "callers may remain" in pod.log) == (0, False)
    finally:
        pod.kill()


def test_a_library_that_never_opens_is_the_cause_of_the_timeout(tmp_path):
    config = LIGHT_ENGINE | {"voiceLibrary": SETTINGS, "startupSeconds": 1, "drainSeconds": 0}
    assert (pod := Launched(tmp_path, ["sleep", "60"], **config)).wait() == 1
    assert "waiting for the voice library: folder voices of claim clips cannot be read" in pod.message


def test_voices_are_added_changed_and_removed_and_callers_uploads_are_left(pod, folder):
    pod.api.upload("theirs", LOW.wav)
    folder.add("Ada", HIGH)
    folder.add("Jose\u0301 #2", LOW, encoded(LOW, "MP3"), ".MP3")
    folder.add("basil", LOW, encoded(LOW, "OGG"), ".ogg")
    assert pod.look() == LibraryState(complete=True, voices=3)
    assert pod.speakers == {"theirs": "john", "Ada": "ljspeech", "José #2": "john", "basil": "john"}
    folder.add("Ada", LOW)
    (folder.path / "basil.txt").write_text("Other words.")
    folder.remove("Jos*")
    assert pod.look().voices == 2
    assert pod.speakers == {"theirs": "john", "Ada": "john", "basil": "john"}
    assert pod.voices["basil"]["ref_text"] == "Other words."


def test_only_what_differs_is_uploaded_and_a_replacement_twice(pod, folder, tmp_path, monkeypatch):
    for name in ("ada", "basil", "cleo"):
        folder.add(name, HIGH)
    pod.look()
    names, upload = [], speech.upload
    monkeypatch.setattr(speech, "upload", lambda port, name, *rest: names.append(name) or upload(port, name, *rest))
    folder.add("ada", HIGH)
    assert (pod.look(3).voices, Pod(tmp_path, pod.api.url).look().voices, names) == (3, 3, [])
    pod.api.call("DELETE", "/v1/audio/voices/basil")
    pod.api.upload("CLEO", LOW.wav)
    pod.look(4)
    assert sorted(names) == ["basil", "cleo", "cleo"]
    assert set(pod.speakers.values()) == {"ljspeech"}


def test_a_voice_stays_while_its_files_are_replaced(pod, folder):
    folder.add("ada", HIGH)
    pod.look()
    folder.remove("ada")
    pod.look(1)
    whole = encoded(LOW, "MP3")
    for end in (len(whole) // 2, len(whole) - 100, len(whole)):
        folder.add("ada", LOW, whole[:end], ".mp3")
        assert (pod.look(1).skipped, pod.speakers) == ([], {"ada": "ljspeech"})
    pod.look(1)
    assert pod.speakers == {"ada": "john"}


def test_a_starting_pod_waits_for_a_clip_that_is_being_copied_but_not_for_ever(pod, folder):
    states = []
    for written in range(1, 8):
        folder.add("ada", LOW, LOW.wav[: written * 1000])
        states.append(pod.look(1))
    assert [it.complete for it in states] == [False] * 6 + [True]
    assert causes(states[-1]) == {"ada.wav": "it is still being written"}


def test_bad_clips_are_named_with_their_cause_and_the_rest_are_installed(pod, folder, tmp_path):
    bad = {
        "empty.wav": (b"", "cannot be decoded"),
        "page.wav": (b"<html>Not found</html>", "cannot be decoded"),
        "short.wav": (encoded(LOW, seconds=0.5), "lasts 0.5 s; use a clip of 1 to 30 s"),
        "long.flac": (encoded(LOW, "FLAC", seconds=31), "lasts 31.0 s"),
        "silent.wav": (encoded(LOW, gain=0), "silent"),
        "huge.wav": (bytes(10 * 2**20 + 1), "over the engine's limit of 10 MiB"),
        "memo.m4a": (b"", "cannot decode .m4a; convert it"),
        "JOHN.wav": (LOW.wav, "a built-in voice has the same name"),
        "ljspeech.wav": (LOW.wav, "the engine refused it: HTTP 400"),
        f"{'x' * 64}.wav": (LOW.wav, "up to 63 printable characters"),
    }
    for kind in ("WAV", "AIFF", "OGG", "MP3", "FLAC"):
        whole = encoded(LOW, kind)
        bad[f"half-{kind}.{kind.lower()}"] = (whole[: len(whole) * 2 // 3], "copy it again")
    for file, (clip, _) in bad.items():
        folder.add(file.partition(".")[0], LOW, clip, file[file.index(".") :])
    (folder.path / "mute.wav").write_bytes(LOW.wav)
    (folder.path / os.fsdecode(b"caf\xe9.wav")).write_bytes(LOW.wav)
    (tmp_path / "token").write_text("secret")
    (folder.path / "leak.wav").write_bytes(LOW.wav)
    (folder.path / "leak.txt").symlink_to(tmp_path / "token")
    (folder.path / "gone.txt").write_text(LOW.text)
    (folder.path / "gone.wav").symlink_to("nowhere.wav")
    expected = {file: cause for file, (_, cause) in bad.items()} | {
        "mute.wav": "needs a transcript; write what the clip says in mute.txt",
        "caf?.wav": "printable characters",
        "leak.wav": "leak.txt is not a file of this volume",
        "gone.wav": "gone.wav cannot be read (No such file or directory)",
    }
    folder.add("piped", LOW, LOW.wav[:40] + struct.pack("<I", 0x7FFFF000) + LOW.wav[44:])
    found = causes(pod.look())
    assert {file: expected[file] if expected[file] in cause else cause for file, cause in found.items()} == expected
    assert pod.speakers == {"piped": "john"}


@pytest.mark.parametrize("kind", ["WAV", "AIFF", "OGG", "FLAC"])
def test_a_clip_is_refused_wherever_it_is_cut(kind):
    whole = encoded(HIGH, kind)
    assert [percent for percent in range(5, 101, 5) if not fault_of(whole[: len(whole) * percent // 100])] == [100]


def test_failing_storage_keeps_a_new_pod_waiting_and_one_bad_file_does_not(pod, folder, monkeypatch):
    failing, read = {"ada.wav", "basil.wav"}, voice_files.read

    def read_unless_failing(path, volume):
        if path.name in failing:
            raise OSError(errno.EIO, os.strerror(errno.EIO))
        return read(path, volume)

    monkeypatch.setattr(voice_files, "read", read_unless_failing)
    monkeypatch.setattr(voice_library, "_RETRY_SECONDS", 0)
    folder.add("ada", HIGH)
    folder.add("basil", LOW)
    state = pod.look(8)
    assert (state.complete, state.error) == (False, "folder voices of claim clips cannot be read: Input/output error")
    failing.remove("ada.wav")
    state = pod.look()
    assert (state.complete, state.error, list(pod.voices), list(causes(state))) == (True, None, ["ada"], ["basil.wav"])


def test_a_bad_replacement_leaves_the_good_voice(pod, folder):
    folder.add("ada", LOW)
    pod.look()
    folder.add("ada", HIGH, HIGH.wav[:-9000])
    state = pod.look()
    assert causes(state) == {"ada.wav": "its end is missing; copy it again. The voice keeps its earlier clip"}
    assert (state.voices, pod.speakers) == (1, {"ada": "john"})
    (folder.path / "ada.wav").rename(folder.path / "ada.m4a")
    assert ("keeps its earlier clip" in causes(pod.look())["ada.m4a"], pod.speakers) == (True, {"ada": "john"})
    folder.remove("ada")
    folder.add("ada", HIGH)
    assert (pod.look().skipped, pod.speakers) == ([], {"ada": "ljspeech"})


def test_a_model_that_needs_no_transcript_takes_a_clip_alone(pod, folder, tmp_path):
    (folder.path / "ada.wav").write_bytes(LOW.wav)
    assert Pod(tmp_path, pod.api.url, needsTranscript=False).look() == LibraryState(complete=True, voices=1)


def test_a_folder_that_cannot_be_read_removes_nothing_and_an_empty_one_does(pod, folder, tmp_path):
    folder.add("ada", LOW)
    pod.look()
    folder.path.rename(tmp_path / "away")
    state = pod.look(3)
    assert (state.voices, list(pod.voices), "cannot be read" in state.error) == (1, ["ada"], True)
    for inner in ("lost+found", "team"):
        (folder.path / inner).mkdir(parents=True)
    state = pod.look()
    assert (state.voices, pod.voices) == (0, {})
    assert state.error == "folder voices of claim clips holds no clips; folders in it, such as team, are not searched"


def test_a_volume_that_hangs_is_reported(pod, monkeypatch):
    errors, later = [], time.monotonic() + 1000

    def hang(*_):
        monkeypatch.setattr(voice_library.time, "monotonic", lambda: later)
        errors.append(pod.library.error)
        monkeypatch.undo()
        return [], []

    monkeypatch.setattr(voice_files, "list_folder", hang)
    pod.library.step()
    assert errors == ["folder voices of claim clips has not answered for 30 s"]


def test_a_draining_pod_is_left_alone(pod, folder, monkeypatch):
    folder.add("ada", LOW)
    pod.draining = True
    with monkeypatch.context() as patch:
        patch.setattr(speech.net, "call", lambda *call, **_: pytest.fail(f"called the engine: {call}"))
        pod.look()
    pod.draining = False
    assert pod.look(1).voices == 1


def test_it_holds_as_many_voices_as_the_limit_and_names_the_first_of_the_rest(pod, folder):
    clip = encoded(HIGH, seconds=1)
    folder.add_many([f"voice-{number}" for number in range(voice_files.MAX_VOICES + 30)], clip)
    state = pod.look()
    assert (state.voices, len(pod.voices), state.skipped_count, len(state.skipped)) == (900, 900, 30, 20)
    assert set(causes(state).values()) == {"a library holds at most 900 voices; remove some"}


def check_unreadable_objects(store, source, secret, monkeypatch):
    """The store lists them, and is made to fail for their content."""
    failing, download = {}, Bucket.download

    def download_unless_failing(bucket, item, target):
        if item.name in failing:
            raise Failure("no content", failing[item.name])
        download(bucket, item, target)

    def passes(count):
        for _ in range(count):
            mirror.step()
        return json.loads(config.mirror_state.read_bytes())

    config = Config(root=secret / "other-pod")
    config.mirror_state.parent.mkdir(parents=True)
    uri = store.put("others", {"ada.wav": b"a", "zed.wav": b"z", "huge.wav": bytes(10 * 2**20 + 1)})
    mirror = Mirror(source.replace(uri=uri), secret, config)
    with monkeypatch.context() as patch:
        patch.setattr(Bucket, "download", download_unless_failing)
        for reason in (Reason.SOURCE_UNAUTHORIZED, Reason.SOURCE_UNREACHABLE):
            failing |= {"ada.wav": reason, "zed.wav": reason}
            assert passes(3) == {"complete": False, "error": "no content"}
        del failing["ada.wav"]
        mirror = Mirror(source.replace(uri=uri), secret, config)
        assert not passes(2)["complete"]
        state = passes(1)
        assert (state["complete"], state.get("error"), sorted(state["skipped"])) == (
            True,
            None,
            ["huge.wav", "zed.wav"],
        )
        store.delete("others", "ada.wav")
        passes(1)
        assert list((config.root / MIRROR_FOLDER).iterdir()) == []


def test_a_bucket_is_followed_and_its_failures_remove_nothing(pod, tmp_path, tmp_path_factory, monkeypatch):
    for name, value in NO_METADATA.items():
        monkeypatch.setenv(name, value)
    pod = Pod(tmp_path, pod.api.url, volume=MIRROR_FOLDER, folder="", place="s3://models/voices", mirrored=True)

    def set_secret(**data):
        for key, value in (READER | data).items():
            (tmp_path / key).write_text(value)

    def look():
        mirror.step()
        return pod.look()

    with seaweed(tmp_path_factory.mktemp("store")) as store:
        uri = store.put("voices", {"team/ada.wav": HIGH.wav, "._ada.wav": b"x"})
        source = S3Source(uri=uri, endpoint=store.endpoint, credentials_secret_ref={"name": "s3"})
        mirror = Mirror(source, tmp_path, pod.config)
        assert pod.look() == LibraryState(complete=False)
        set_secret(AWS_SECRET_ACCESS_KEY="wrong")
        state = look()
        assert (state.complete, "refused (SignatureDoesNotMatch)" in state.error) == (False, True)
        set_secret()
        assert look().error.endswith("holds no clips; folders in it, such as team, are not searched")

        clips = {"ada.wav": HIGH.wav, "basil.wav": LOW.wav, "cleo.wav": LOW.wav, "memo.m4a": b"x"}
        store.put("voices", clips | {f"{name}.txt": "Hello.".encode("utf-8-sig") for name in ("ada", "basil", "cleo")})
        assert list(causes(look())) == ["memo.m4a"]
        assert pod.speakers == {"ada": "ljspeech", "basil": "john", "cleo": "john"}
        untouched = (tmp_path / MIRROR_FOLDER / "ada.txt").stat().st_ino

        store.put("voices", {"ada.wav": LOW.wav, "basil.wav": bytes(10 * 2**20 + 1), "basil.txt": b"Other words."})
        for name in ("cleo.wav", "memo.m4a"):
            store.delete("voices", name)
        assert causes(look()) == {
            "basil.wav": "basil.wav is over the engine's limit of 10 MiB; shorten it. The voice keeps its earlier clip"
        }
        assert (pod.speakers, pod.voices["basil"]["ref_text"]) == ({"ada": "john", "basil": "john"}, "Hello.")
        assert (tmp_path / MIRROR_FOLDER / "ada.txt").stat().st_ino == untouched

        check_unreadable_objects(store, source, tmp_path, monkeypatch)

    # Both containers restart while the store is down, and the engine has lost a voice.
    pod.api.call("DELETE", "/v1/audio/voices/ada")
    pod, mirror = Pod(tmp_path, pod.api.url, **pod.config.voice_library), Mirror(source, tmp_path, pod.config)
    state = look()
    assert (state.complete, state.voices, state.error.startswith("Cannot read s3://models/voices/")) == (True, 2, True)
