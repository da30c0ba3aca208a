"""A folder of Piper voices, as downloaded or as `prepare` leaves them."""

import json
import threading
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from piper.config import PhonemeType, PiperConfig
from piper.phoneme_ids import phonemes_to_ids

from cpu_engine.errors import StartupError
from cpu_engine.prepare import cut
from cpu_engine.work import Samples

DEFAULT_VOICE = "ljspeech"
# The decoder sees this far to each side, so with this much overlap its pieces join without a seam.
CONTEXT_FRAMES = 10


class Voice:
    """One Piper model. Its weights load on first use, since a talker mostly needs only the config."""

    def __init__(self, config_file: Path) -> None:
        try:
            document = json.loads(config_file.read_text(encoding="utf-8"))
            self.config = PiperConfig.from_dict(document)
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise StartupError(f"{config_file} is not a Piper voice config: {error!r}") from error
        if self.config.phoneme_type != PhonemeType.ESPEAK:
            raise StartupError(f"{config_file}: only voices with espeak phonemes are supported")
        self._model_file = config_file.with_suffix("")
        self.name = str(document.get("dataset") or self._model_file.stem).lower()
        self._sessions: list[onnxruntime.InferenceSession] = []
        self._loading = threading.Lock()

    def load(self) -> list[onnxruntime.InferenceSession]:
        with self._loading:
            if not self._sessions:
                halves = [Path(f"{self._model_file}.{half}") for half in ("encoder", "decoder")]
                try:
                    models = halves if halves[0].exists() else cut(self._model_file)
                    self._sessions = [_session(model) for model in models]
                except Exception as error:  # onnx and onnxruntime share no narrower base class.
                    raise StartupError(f"Cannot load the voice {self._model_file}: {error}") from error
        return self._sessions

    def encode(self, phonemes: str, speed: float = 1.0) -> tuple[Samples, NDArray[np.float64]]:
        """The latent frames, and the second at which each phoneme starts and the last one ends."""
        config = self.config
        ids = phonemes_to_ids(list(phonemes), config.phoneme_id_map)
        scales = [config.noise_scale, config.length_scale / speed, config.noise_w_scale]
        latents, durations = self.load()[0].run(
            None,
            {
                "input": np.array([ids], np.int64),
                "input_lengths": np.array([len(ids)], np.int64),
                "scales": np.array(scales, np.float32),
            },
        )
        # The ids are a start mark, the phonemes and an end mark, with padding between each two.
        boundaries = np.cumsum(durations.ravel(), dtype=np.float64)[1::2]
        return latents, boundaries * config.hop_length / config.sample_rate

    def decode(self, latents: Samples, start: int, end: int) -> Samples:
        """The audio of the frames from `start` to `end`."""
        decoder = self.load()[1]
        first = max(0, start - CONTEXT_FRAMES)
        window = latents[:, :, first : end + CONTEXT_FRAMES]
        audio: Samples = decoder.run(None, {decoder.get_inputs()[0].name: window})[0].ravel()
        hop = self.config.hop_length
        return audio[(start - first) * hop : (end - first) * hop]


def _session(model: Path | bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # Requests run side by side instead. A pool inside the session would spin between them.
    options.intra_op_num_threads = 1
    options.enable_cpu_mem_arena = False
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def _folder(model: str) -> Path:
    if Path(model).is_dir():
        return Path(model)
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(model, local_files_only=True))
    except (OSError, ValueError) as error:
        raise StartupError(f"The model {model} is neither a folder nor in the hub cache") from error


def find_voices(model: str) -> dict[str, Voice]:
    """Every voice of the model by name, the default one first."""
    folder = _folder(model)
    voices = [Voice(config_file) for config_file in sorted(folder.rglob("*.onnx.json"))]
    if not voices:
        raise StartupError(f"No Piper voices (*.onnx.json) in the model folder {folder}")
    if len({voice.config.sample_rate for voice in voices}) > 1:
        raise StartupError(f"The voices in {folder} differ in sample rate")
    return {voice.name: voice for voice in sorted(voices, key=lambda voice: voice.name != DEFAULT_VOICE)}
