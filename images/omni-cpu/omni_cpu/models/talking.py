"""What the two talkers share."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import torch

from omni_cpu.piper.codes import Frame


def randomise(model: torch.nn.Module) -> set[str]:
    """The backbone runs, so that the scheduler and the cache have their work, but decides nothing."""
    generator = torch.Generator().manual_seed(0)
    for parameter in model.parameters():
        parameter.data.normal_(std=0.02, generator=generator)
    return {name for name, _ in model.named_parameters()}


class Scripts:
    """The frames that each running request has to say."""

    def __init__(self) -> None:
        self._scripts: dict[str, tuple[list[Frame], Iterator[Frame]]] = {}

    def begin(self, request: str, frames: Iterator[Frame]) -> None:
        self._scripts[request] = [], frames

    def frame(self, request: str, info: dict[str, Any], ahead: int = 0) -> Frame | None:
        """By position, since the scheduler may repeat a step. None past the end."""
        step: int = info["_omni_num_computed_tokens"] - info["_omni_prompt_len"] + ahead
        made, rest = self._scripts[request]
        made += islice(rest, max(0, step + 1 - len(made)))
        return made[step] if step < len(made) else None

    def forget(self, requests: set[str]) -> None:
        for request in requests:
            self._scripts.pop(request, None)
