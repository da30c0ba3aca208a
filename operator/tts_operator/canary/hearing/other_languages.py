"""Judges words in the languages that only Whisper knows. It mishears more, so the tolerance is wider."""

from tts_operator.canary import text
from tts_operator.canary.audio import Audio
from tts_operator.canary.faults import Finding
from tts_operator.canary.hearing.differences import differences
from tts_operator.canary.hearing.prompt import Heard, Prompt
from tts_operator.canary.recognisers.whisper import Whisper

# In letters. A Chinese character counts as its pinyin, which has about three.
MOST_MISSING, MOST_EDITS = 5, 9


def in_another_language(prompt: Prompt, audio: Audio, whisper: Whisper) -> Heard:
    """A fault must show in both a quick reading and a full one."""
    digits = text.has_figures(prompt.text)
    first = whisper.transcribe(audio.speech, prompt.language, digits=digits, quick=True)
    if not _faults(prompt, first):
        return Heard(first)
    second = whisper.transcribe(audio.speech, prompt.language, digits=digits)
    return Heard(first, second, _faults(prompt, second))


def _faults(prompt: Prompt, transcript: str) -> list[Finding]:
    heard = text.words(transcript, prompt.language)
    if crossed := prompt.crossed(heard):
        return [crossed]
    return [
        prompt.name(each, text.tokens(transcript))
        for each in differences(prompt.words, heard)
        if not each.has_figures
        and (abs(each.missing) > MOST_MISSING or each.edits > max(MOST_EDITS, len(each.asked) / 2))
    ]
