"""Checks that the stage which decodes chunks can take each of them whole.

A chunk's codes are that stage's prompt. Its scheduler cuts a prompt to what is left of the step, and the decoder takes
the piece for a whole chunk: it drops it, or reads one codebook's codes as another's, or raises and ends the engine.
"""

from dataclasses import dataclass

from tts_operator.api.base import Json
from tts_operator.api.spec import Spec
from tts_operator.catalog.engine import SAMPLING
from tts_operator.catalog.recipe import ChunkCost, Recipe
from tts_operator.resolve.connector import Link
from tts_operator.resolve.findings import Findings
from tts_operator.resolve.stages import SEQUENCES, Stage

_STEP = "max_num_batched_tokens"
_LIMITS = {_STEP: "step", "max_model_len": "sequence"}


@dataclass(frozen=True)
class _Prompt:
    what: str
    frames: int
    other_fix: str
    certain: bool
    """Ordinary requests all have one at least this long."""


def check_chunk_fits(spec: Spec, recipe: Recipe, stages: list[Stage], links: list[Link], findings: Findings) -> None:
    cost = recipe.chunks.cost
    if cost is None or not links or links[-1].extra.get(cost.unless or ""):
        return
    sender, decoder = stages[len(links) - 1 : len(links) + 1]
    if cost.frames and recipe.chunks.used(spec.async_chunk):
        prompts = _chunks(cost, links[-1].extra, recipe)
    else:
        frames = sender.settings.get(SAMPLING, {}).get("max_tokens", 0)
        prompts = [_Prompt("the longest utterance", frames, f"lower the {sender.name}'s max_tokens", certain=False)]
        if cost.first and recipe.chunks.used(spec.async_chunk):
            given = links[-1].extra.get(cost.first)
            first = _largest(given[:1] if isinstance(given, list) else given)
            prompts.insert(0, _Prompt("the first chunk", first, f"lower {cost.first}", certain=True))
    fitting = [_fits(decoder, key, prompts, cost, findings) for key in _LIMITS]
    if all(fitting) and prompts[0].certain:
        _check_together(sender, decoder, prompts[0].frames * cost.tokens_per_frame, findings)


def _chunks(cost: ChunkCost, extra: Json, recipe: Recipe) -> list[_Prompt]:
    prompts = [_Prompt("a chunk", chunk_frames(cost, extra), f"lower {' or '.join(cost.frames)}", certain=True)]
    if (context := reference_frames(cost, extra)) and recipe.speech.reference != "never":
        short, long = (min(clip, context) + 1 for clip in cost.clip_frames)
        fix, always = f"lower {next(iter(cost.reference_frames))}", recipe.speech.reference == "required"
        prompts.append(_Prompt("the first chunk, with even a short reference clip,", short, fix, certain=always))
        prompts.append(_Prompt("the first chunk, with a long reference clip,", long, fix, certain=False))
    return prompts


def chunk_frames(cost: ChunkCost, extra: Json) -> int:
    steady = sum(_largest(extra.get(key, default)) for key, default in cost.frames.items())
    return max(steady, _largest(extra.get(cost.ramp or "")))


def reference_frames(cost: ChunkCost, extra: Json) -> int:
    return next(filter(None, (_largest(extra.get(key, default)) for key, default in cost.reference_frames.items())), 0)


def _largest(value: object) -> int:
    """A key that is passed on unchecked may hold anything."""
    return max((it for it in (value if isinstance(value, list) else [value]) if isinstance(it, int)), default=0)


def _fits(decoder: Stage, key: str, prompts: list[_Prompt], cost: ChunkCost, findings: Findings) -> bool:
    enough = max(prompt.frames for prompt in prompts) * cost.tokens_per_frame
    limit = decoder.settings.get(key, enough)
    if prompt := next((it for it in prompts if it.frames * cost.tokens_per_frame > limit), None):
        cause = (
            f"{prompt.what} takes {prompt.frames * cost.tokens_per_frame} tokens"
            f" ({prompt.frames} frames of {cost.tokens_per_frame}), and a {_LIMITS[key]} of the {decoder.name}"
            f" holds {limit}, so the engine would damage its audio or crash"
        )
        report = findings.refuse if prompt.certain else findings.warn
        report(decoder.field_of(key), cause, f"use at least {enough}, or {prompt.other_fix}")
    return prompt is None


def _check_together(sender: Stage, decoder: Stage, tokens: int, findings: Findings) -> None:
    streams = min(sender.settings.get(SEQUENCES, 1) * sender.copies, decoder.settings.get(SEQUENCES, 1))
    if (step := decoder.settings.get(_STEP, streams * tokens)) < streams * tokens:
        findings.warn(
            decoder.field_of(_STEP),
            f"a step of {step} tokens holds {step // tokens} of the {streams} chunks that may arrive at once,"
            " and the next may be cut and its audio damaged",
            f"use at least {streams * tokens}, or lower maxNumSeqs",
        )
