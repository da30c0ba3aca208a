import pytest

from tts_operator.launcher import voice_files
from tts_operator.launcher.config import Failure
from tts_operator.launcher.voice_files import BadFile, File, find_voices, list_folder, transcript

TEXT = 'Zoë said "--go", 你好.'


@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode(),
        f"{TEXT}\r\n\r\n".encode("utf-8-sig"),
        TEXT.replace(" ", "\r\n", 1).encode(),
        TEXT.replace("ë", "e\u0308").replace(" ", "\u00a0\t").encode(),
    ],
    ids=["plain", "Notepad", "two lines", "decomposed"],
)
def test_a_transcript_reads_the_same_however_it_was_saved(content):
    assert transcript("ada.txt", content) == TEXT


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("Zoë".encode("cp1252"), "not plain text in UTF-8"),
        ("Hello".encode("utf-16"), "not plain text in UTF-8"),
        ("Hello".encode("utf-16-le"), "not plain text in UTF-8"),
        (rb"{\rtf1\ansi Hello}", "not plain text in UTF-8"),
        (b"word " * 401, "over 2000 characters"),
    ],
    ids=["Windows-1252", "UTF-16", "UTF-16 without a mark", "TextEdit", "long"],
)
def test_a_transcript_is_never_guessed_at(content, cause):
    with pytest.raises(BadFile, match=f"ada.txt .*{cause}"):
        transcript("ada.txt", content)


def test_litter_is_neither_a_voice_nor_a_complaint(tmp_path):
    litter = [
        ".DS_Store",
        "._ada.wav",
        ".ada.wav.Xy12Ab",
        "ada.wav.part",
        "~$ada.txt",
        "Thumbs.db",
        "README.txt",
        "wav",
    ]
    for name in ["Ada.WAV", "ada.TXT", *litter]:
        (tmp_path / name).touch()
    for name in ("lost+found", "__MACOSX", ".snapshot", "old.wav"):
        (tmp_path / name).mkdir()
    files, folders = list_folder(tmp_path, "it")
    voices, skipped = find_voices(files, {}, ())
    assert [(key, it.name, it.clip.name, it.transcript.name) for key, it in voices.items()] == [
        ("ada", "Ada", "Ada.WAV", "ada.TXT")
    ]
    assert (skipped, folders) == ({}, ["old.wav"])


def test_the_oldest_clip_of_a_name_keeps_it_with_its_own_transcript():
    files = [File("ADA.wav", 3), File("ADA.txt", 3), File("ada.flac", 2), File("Ada.wav", 1), File("Ada.txt", 1)]
    voices, skipped = find_voices([*files, File("ada.txt", 2)], {}, ())
    assert (voices["ada"].clip.name, voices["ada"].transcript.name) == ("Ada.wav", "Ada.txt")
    cause = "Ada.wav has the same name, in any letter case; rename or remove one"
    assert skipped == {"ADA.wav": cause, "ada.flac": cause}


def test_at_the_limit_a_voice_that_is_in_use_keeps_its_place(monkeypatch):
    monkeypatch.setattr(voice_files, "MAX_VOICES", 2)
    voices, skipped = find_voices([File("a.wav", 2), File("b.wav", 1), File("c.wav", 3)], {}, {"c"})
    assert (sorted(voices), list(skipped)) == (["b", "c"], ["a.wav"])


def test_a_folder_of_other_things_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(voice_files, "MAX_FILES", 2)
    for name in "abc":
        (tmp_path / name).touch()
    with pytest.raises(Failure, match="claim data holds over 2 files"):
        list_folder(tmp_path, "claim data")
