"""Judges English words.

A transcript that differs from its prompt proves little: recognisers mishear. So each difference is weighed
by how unlikely the prompt's letters are at that place (its surprise). A slight one is dropped, one that the
waveform bears out is believed, and the rest go to Whisper. The thresholds come from the benchmark's fitting set.
"""

from dataclasses import dataclass

from jellyfish import metaphone
from rapidfuzz import fuzz

from tts_operator.canary import text
from tts_operator.canary.audio import FRAMES_PER_SECOND, Audio
from tts_operator.canary.faults import Finding
from tts_operator.canary.hearing.differences import Difference, differences
from tts_operator.canary.hearing.levels import edge_levels
from tts_operator.canary.hearing.prompt import Heard, Prompt
from tts_operator.canary.hearing.seams import Jump
from tts_operator.canary.recognisers.letters import ANYTHING, Spelling
from tts_operator.canary.recognisers.whisper import Whisper

# Surprise, in nats. Healthy neural and human speech in the fitting set reaches 33.
SLIGHT, NOTABLE, DOUBTFUL, LARGE, HUGE = 10, 22, 28, 55, 100
NO_ROOM, LITTLE_ROOM, SPARE_ROOM = 0.8, 1.05, 2.5
LOUD_EDGE = 0.35
# Letters missing, surprise and room that together show a gap. The more of one, the less of the others it takes.
# A fluent speaker all but swallows a "the" or an "and", so three letters take a great deal.
GAPS = ((3, LARGE, NO_ROOM), (4, DOUBTFUL, NO_ROOM), (5, NOTABLE, NO_ROOM), (4, SLIGHT, 0.55))


@dataclass(frozen=True)
class Suspect:
    difference: Difference
    start: float
    end: float
    surprise: float
    room: float
    """The sound at this place, as a share of what its letters need at the speaker's own pace."""


def in_english(prompt: Prompt, audio: Audio, spelling: Spelling, jumps: list[Jump], whisper: Whisper | None) -> Heard:
    """Without `whisper`, doubts are dropped: the clip has failed already."""
    heard = [text.plain(word.text) for word in spelling.words]
    transcript = " ".join(word.text for word in spelling.words)
    if crossed := prompt.crossed(heard):
        return Heard(transcript, findings=[crossed])
    suspects = [_weigh(each, prompt, spelling, audio) for each in differences(prompt.words, heard)]
    believed = [each for each in suspects if _borne_out(each, prompt, audio, jumps)]
    doubts = [each for each in suspects if each.surprise >= (NOTABLE if each.difference.missing >= 4 else DOUBTFUL)]
    opinion = None
    if believed or not whisper:
        believed += [each for each in doubts if each.surprise >= HUGE and each not in believed]
    elif doubts:
        for quick in (True, False):
            digits = text.has_figures(prompt.text)
            opinion = whisper.transcribe(audio.speech, "en", digits=digits, quick=quick)
            second = differences(prompt.words, text.words(opinion))
            believed = doubts = [each for each in doubts if _seconded(each, second, prompt, spelling)]
            if not doubts or any(each.surprise >= HUGE for each in doubts):
                break
    if believed and not heard and audio.seconds > 1:
        return Heard(transcript, opinion, [Finding(fault="noise", evidence="there is sound, but no speech")])
    believed.sort(key=lambda each: -each.surprise)
    return Heard(transcript, opinion, [prompt.name(each.difference, heard, each.start) for each in believed])


def _weigh(difference: Difference, prompt: Prompt, spelling: Spelling, audio: Audio) -> Suspect:
    heard, place = spelling.words, difference.heard_at
    start = heard[place.start - 1].end if place.start else 0
    end = heard[place.stop].start if place.stop < len(heard) else audio.seconds
    sounding = audio.levels > 0.12 * audio.level
    pace = sounding.sum() / max(sum(len(word.text) for word in heard), 1)
    here = sounding[round(start * FRAMES_PER_SECOND) : round(end * FRAMES_PER_SECOND)].sum()
    room = float(here / (pace * max(len(difference.asked), 1)))
    letters, allowance = difference.asked, 0.0
    if difference.heard and room >= NO_ROOM:
        words = (prompt.words[index] for index in difference.asked_at)
        letters = "".join(ANYTHING if text.has_figures(word) else word for word in words)
        allowance = sum(_allowance(prompt.tokens, index) for index in difference.asked_at)
    return Suspect(difference, start, end, spelling.surprise(letters, start, end) - allowance, room)


def _allowance(tokens: list[str], index: int) -> float:
    """Abbreviations and names are not said as they are spelled."""
    token = tokens[index]
    letters = text.plain(token)
    if text.has_figures(token):
        return 0
    if not set(letters) & set("aeiouy") or "." in token.rstrip(".\"')"):
        return 40 * len(letters)
    opens_sentence = index == 0 or tokens[index - 1].rstrip("\"')")[-1:] in ".!?"
    shouting = all(each.isupper() for each in tokens)
    if shouting or len(letters) < 2:
        return 0
    return len(letters) * (20 if token.isupper() else 7 if token[0].isupper() and not opens_sentence else 0)


def _borne_out(suspect: Suspect, prompt: Prompt, audio: Audio, jumps: list[Jump]) -> bool:
    """Whisper cannot be asked about these: it fills in lost words, and leaves out ones that do not fit."""
    difference, surprise = suspect.difference, suspect.surprise
    if difference.missing < 1:
        spare = surprise >= DOUBTFUL and suspect.room >= SPARE_ROOM
        return spare and (difference.missing <= -8 or _stutters(difference, prompt))
    if surprise < SLIGHT:
        return False
    if any(
        difference.missing >= letters and surprise >= least and suspect.room < room for letters, least, room in GAPS
    ):
        return True
    cuts = [jump for jump in jumps if suspect.start - 0.04 < jump.at / audio.rate < suspect.end + 0.04]
    if any(cut.sharpness > 6 and cut.size > 0.15 for cut in cuts):
        return True
    if suspect.room >= LITTLE_ROOM:
        return False
    if surprise >= NOTABLE and any(cut.sharpness > 8 or (cut.sharpness > 3 and cut.size > 0.08) for cut in cuts):
        return difference.missing >= 2
    opening, closing = edge_levels(audio)
    if difference.asked_at.stop == len(prompt.words) and closing > LOUD_EDGE:
        return True
    return difference.asked_at.start == 0 and opening > LOUD_EDGE and difference.missing >= 2


def _stutters(difference: Difference, prompt: Prompt) -> bool:
    """The letters too many are those of the words at that place, said again."""
    at = difference.asked_at
    nearby = "".join(prompt.words[max(at.start - 2, 0) : at.stop + 2])
    return difference.missing <= -4 and fuzz.partial_ratio(difference.heard, nearby) >= 80


def _seconded(suspect: Suspect, second: list[Difference], prompt: Prompt, spelling: Spelling) -> bool:
    """Two recognisers that mishear seldom do so alike, so a small difference must be the same in both."""
    ours = suspect.difference
    theirs = [each for each in second if each.touches(ours)]
    edits, missing = sum(each.edits for each in theirs), sum(each.missing for each in theirs)
    if min(edits, ours.edits) < (3 if len(ours.asked) < 9 else 4) or _sound_alike(ours.asked, ours.heard):
        return False
    if min(missing, ours.missing) >= 3 and suspect.room < LITTLE_ROOM:
        return True
    # wav2vec2 spells a figure out, which swells its count of edits.
    if suspect.surprise >= LARGE and edits >= max(4, 0 if ours.has_figures else ours.edits / 2):
        return True
    reading, place = "", ours.asked_at.start
    for each in theirs:
        reading += "".join(prompt.words[place : each.asked_at.start]) + each.heard
        place = each.asked_at.stop
    reading += "".join(prompt.words[place : ours.asked_at.stop])
    return spelling.surprise(reading, suspect.start, suspect.end) < suspect.surprise / 3


def _sound_alike(asked: str, heard: str) -> bool:
    return {asked, heard} <= {"a", "an", "the"} or metaphone(asked) == metaphone(heard)
