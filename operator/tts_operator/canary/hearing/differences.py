"""Where a transcript departs from its prompt."""

from dataclasses import dataclass

from rapidfuzz.distance import Levenshtein

from tts_operator.canary.text import has_figures


@dataclass(frozen=True)
class Difference:
    """A run of the prompt's words, and what was heard in their place."""

    asked_at: range
    heard_at: range
    asked: str
    heard: str
    """Both without spaces: recognisers divide words as they like."""

    @property
    def edits(self) -> int:
        return Levenshtein.distance(self.asked, self.heard)

    @property
    def missing(self) -> int:
        """Letters too few; negative for too many. An accent changes letters, but hardly their number."""
        return len(self.asked) - len(self.heard)

    @property
    def has_figures(self) -> bool:
        return has_figures(self.asked + self.heard)

    def touches(self, other: "Difference") -> bool:
        ours, theirs = self.asked_at, other.asked_at
        overlap = min(ours.stop, theirs.stop) - max(ours.start, theirs.start)
        return overlap > 0 or (overlap == 0 and not (ours and theirs))


def differences(asked: list[str], heard: list[str]) -> list[Difference]:
    spans: list[tuple[range, range]] = []
    for step in Levenshtein.opcodes(asked, heard):
        if step.tag == "equal":
            continue
        start, heard_start = step.src_start, step.dest_start
        # Unrelated sentences share a "the" by chance, which must not split one difference in two.
        if spans and len("".join(asked[spans[-1][0].stop : start])) <= 3:
            start, heard_start = (span.start for span in spans.pop())
        spans.append((range(start, step.src_end), range(heard_start, step.dest_end)))
    found = (Difference(a, h, "".join(asked[a.start : a.stop]), "".join(heard[h.start : h.stop])) for a, h in spans)
    return [difference for difference in found if difference.edits]


def error_rate(asked: list[str], heard: list[str]) -> float:
    return round(min(1, Levenshtein.distance(asked, heard) / max(len(asked), 1)), 3)
