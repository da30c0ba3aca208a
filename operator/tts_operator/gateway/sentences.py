"""Splits a WebSocket's text where vLLM-Omni would, so that each sentence can take a place on a pod by itself."""

import re

from tts_operator.errors import RefusedError

# Latin marks end a sentence only before a space. The others need none.
_LATIN = {"sentence": ".!?", "clause": ".!?,;"}
_OTHER = {"sentence": "。！？…।॥؟", "clause": "。！？…।॥؟，；،؛"}
_TRAILING = re.escape(_LATIN["clause"] + _OTHER["clause"] + "\"'”’»)]}』」）】")
_ENDS = {name: re.compile(f"[{re.escape(_LATIN[name] + _OTHER[name])}][{_TRAILING}]*") for name in _LATIN}
_ABBREVIATION = re.compile(
    r"(?<![^\W_])(?<!\.)(?:[^\W\d_]|\.*(?:approx|dept|prof|etc|fig|inc|ltd|mrs|al|co|dr|jr|mr|ms|mt|no|sr|st|vs"
    r"|a\.m|p\.m|e\.g|i\.e|u\.k|u\.s)\.*)\Z",
    re.IGNORECASE,
)
_LONGEST_ABBREVIATION = 6


class Sentences:
    def __init__(self, granularity: object) -> None:
        if granularity not in ("none", "sentence", "clause"):
            raise RefusedError(400, "invalid_value", "split_granularity must be none, sentence or clause.")
        self._granularity = str(granularity)
        self.rest = ""
        self._searched = 0

    def add(self, text: str) -> list[str]:
        """The sentences that this text completes."""
        self.rest += text
        return self._split(last=False)

    def end(self) -> list[str]:
        sentences = [*self._split(last=True), self.rest.strip()]
        self.rest, self._searched = "", 0
        return list(filter(None, sentences))

    def _split(self, last: bool) -> list[str]:
        if self._granularity == "none":
            return []
        text, start, position, sentences = self.rest, 0, self._searched, []
        self._searched = len(text)
        while found := _ENDS[self._granularity].search(text, position):
            mark, end = found.start(), found.end()
            if text[mark] == "." and _ABBREVIATION.search(text, max(0, mark - _LONGEST_ABBREVIATION), mark):
                position = mark + 1
                continue
            if end == len(text) and not last:  # More marks may follow.
                self._searched = mark
                break
            position = end
            if text[mark] in _OTHER["clause"] or end == len(text) or text[end].isspace():
                sentences.append(text[start:end].strip())
                start = end
        self.rest, self._searched = text[start:], self._searched - start
        return sentences
