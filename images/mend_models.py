"""Lets the models' own packages start in a pod, which has no network and cannot write to its image."""

from importlib import import_module
from importlib.util import find_spec

from imports import locate
from mend import replace


def mend_nemo() -> None:
    """A codec that was trained with a speaker loss would download that loss's encoder, past the hub's cache."""
    codec = locate("nemo") / "collections" / "tts" / "models" / "audio_codec.py"
    replace(codec, 'self.use_scl_loss = cfg.get("use_scl_loss", False)', "self.use_scl_loss = False")


def build_chinese_grammar() -> None:
    """GLM-TTS would build it at every start, inside the package. IndexTTS 2.5 asks for the same options."""
    normalizer = import_module("tn.chinese.normalizer").Normalizer
    normalizer(remove_erhua=False, remove_interjections=False, overwrite_cache=True)
    front_end = locate("vllm_omni") / "model_executor" / "models" / "glm_tts" / "text_frontend.py"
    replace(front_end, "overwrite_cache=True", "overwrite_cache=False")


if __name__ == "__main__":
    mend_nemo()
    if find_spec("tn"):
        build_chinese_grammar()
