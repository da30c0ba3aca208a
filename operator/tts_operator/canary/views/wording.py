"""What the views say alike."""

import re
from difflib import SequenceMatcher

from tts_operator.canary import text
from tts_operator.canary.faults import Finding
from tts_operator.canary.report import Clip

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")

Marked = list[tuple[str, bool]]


def printable(string: str) -> str:
    """A server's error may hold a terminal's escape codes, or characters that XML forbids."""
    return _UNPRINTABLE.sub("\N{REPLACEMENT CHARACTER}", string)


def describe(finding: Finding) -> str:
    place = "" if finding.at_seconds is None else f" at {finding.at_seconds:.1f} s"
    return f"{'warning: ' if finding.warning else ''}{finding.fault}{place}: {finding.evidence}"


def remarks(clip: Clip) -> list[str]:
    lines = [describe(finding) for finding in clip.findings]
    if clip.trouble:
        lines.append(clip.trouble)
    if clip.second_opinion is not None:
        lines.append(f"second opinion: {clip.second_opinion}")
    if clip.alone:
        lines.append(f"asked again alone: {clip.alone}")
    return lines


def word_diff(clip: Clip) -> tuple[Marked, Marked]:
    """The words asked and heard, each with whether the other side lacks it."""
    asked, heard = text.tokens(clip.text), text.tokens(clip.heard)
    matcher = SequenceMatcher(None, [*map(text.plain, asked)], [*map(text.plain, heard)], autojunk=False)
    ours: Marked = []
    theirs: Marked = []
    for tag, start, end, heard_start, heard_end in matcher.get_opcodes():
        ours += [(word, tag != "equal" and clip.error_rate is not None) for word in asked[start:end]]
        theirs += [(word, tag != "equal") for word in heard[heard_start:heard_end]]
    return ours, theirs
