"""The engine's command lines."""

import json
from dataclasses import dataclass

from tts_operator.api import labels
from tts_operator.api.fields import seconds
from tts_operator.api.spec import Spec
from tts_operator.catalog.recipe import Recipe
from tts_operator.resolve import ports
from tts_operator.resolve.deploy_config import stage_entry
from tts_operator.resolve.result import DEPLOY_CONFIG_PATH, HEAD_HOST, POD_IP, Role
from tts_operator.resolve.stages import Stage

NO_MEDIA_DOMAIN = "none.invalid"
"""To upstream an empty list allows every host. This one never resolves."""


@dataclass(frozen=True)
class Commands:
    spec: Spec
    recipe: Recipe
    model: str
    model_name: str
    aligner: Stage | None
    head_runs_aligner: bool

    def of(self, role: Role) -> list[str]:
        if role == "codec":
            return self._worker(1, HEAD_HOST)
        server = [
            *self._common(),
            *("--host", "0.0.0.0", "--port", str(labels.API_PORT)),
            *("--served-model-name", self.model_name),
            *("--allowed-media-domains", *(self.spec.server.allowed_media_domains or [NO_MEDIA_DOMAIN])),
        ]
        if role == "engine":
            return server
        # The head binds this address and hands it to its workers as it is.
        return [*server, *_joining(0, POD_IP), "--omni-lb-policy", "round-robin"]

    def beside(self, role: Role) -> list[str] | None:
        """A head starts no stage but its own, so the aligner in its pod registers like any worker."""
        if role != "talker" or self.aligner is None or self.head_runs_aligner:
            return None
        return self._worker(self.aligner.id, POD_IP)

    def _worker(self, stage_id: int, head: str) -> list[str]:
        return [*self._common(), "--headless", "--log-stats", *_joining(stage_id, head)]

    def _common(self) -> list[str]:
        timeout = str(seconds(self.spec.rollout.startup_timeout))
        argv = ["vllm", "serve", self.model, "--omni", "--deploy-config", DEPLOY_CONFIG_PATH]
        argv += ["--init-timeout", timeout, "--stage-init-timeout", timeout]
        if self.recipe.trust_remote_code:
            argv.append("--trust-remote-code")
        if self.aligner and self.recipe.aligner_model:
            argv += ["--forced-aligner", self.recipe.aligner_model]
            if overrides := stage_entry(self.aligner):
                argv += ["--stage-overrides", json.dumps({str(self.aligner.id): overrides})]
        return argv


def _joining(stage_id: int, head: str) -> list[str]:
    return [
        "--stage-id",
        str(stage_id),
        "--omni-master-address",
        head,
        "--omni-master-port",
        str(ports.MASTER),
    ]
