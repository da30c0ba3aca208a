"""Phoneme chunks from talker to codec. As with NixlConnector, the sender listens and the receiver pulls."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict

from cpu_engine.errors import EngineError
from cpu_engine.split.wire import Link
from cpu_engine.work import Job, Phrase, WordSpan


def _key(request_id: str, index: int) -> str:
    return f"{request_id}_0_{index}"


class Sender:
    def __init__(self) -> None:
        self._offered: dict[str, Phrase] = {}

    @contextmanager
    def offering(self, job: Job) -> Iterator[None]:
        chunks = {_key(job.request_id, index): phrase for index, phrase in enumerate(job.phrases)}
        self._offered |= chunks
        try:
            yield
        finally:
            for key in chunks:
                del self._offered[key]

    async def answer(self, link: Link) -> None:
        while True:
            phrase = self._offered.get(str((await link.receive()).get("key")))
            link.send(phrase=asdict(phrase) if phrase else None)


async def pull(host: str, port: int, request_id: str, count: int) -> tuple[Phrase, ...]:
    phrases = []
    try:
        with closing(await Link.dial(host, port)) as link:
            for index in range(count):
                link.send(key=_key(request_id, index))
                found = (await link.receive())["phrase"]
                if found is None:
                    raise EngineError(f"The talker has no chunk {_key(request_id, index)}")
                words = tuple(WordSpan(*span) for span in found["words"])
                phrases.append(Phrase(found["voice"], found["phonemes"], words))
    except ConnectionError as error:
        raise EngineError(f"The connector failed: {error}") from error
    return tuple(phrases)
