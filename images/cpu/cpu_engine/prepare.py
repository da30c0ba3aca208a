"""Downloads the built-in voices and cuts each model in two: `python prepare.py FOLDER`.

A Piper model is an encoder, which needs the whole phrase, followed by a convolutional decoder, which does
not. Apart, they let audio leave while the rest of the phrase is still being decoded.

This file imports nothing from its package, so that the image caches its output across source edits.
"""

import hashlib
import shutil
import sys
import tempfile
from pathlib import Path

import onnxruntime

REPOSITORY = "rhasspy/piper-voices"
# Both are trained on public-domain recordings.
CHECKSUMS = {
    "ljspeech": "6f52a751e2349abe7a76735eb09dc1875298c77ea2342ffd2fef79ff81b87f22",
    "john": "789c6c875726e627ddee93d51d8727859abe9c091c3d141591f4b83c2072e988",
}


def cut(model_file: Path) -> tuple[bytes, bytes]:
    """The encoder (phoneme ids to latent frames and frames a phoneme) and the decoder (frames to audio)."""
    import onnx.utils

    model = onnx.load(model_file)
    nodes = model.graph.node
    latents = [node.input[0] for node in nodes if "dec.conv_pre.weight" in node.input]
    durations = [node.output[0] for node in nodes if node.op_type == "Ceil"]
    inputs = [entry.name for entry in model.graph.input]
    if len(latents) != 1 or len(durations) != 1 or "sid" in inputs:
        raise ValueError("not a single-speaker Piper model")
    model.graph.value_info.extend(
        onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [None] * 3) for name in latents + durations
    )
    extractor = onnx.utils.Extractor(model)
    encoder = extractor.extract_model(inputs, latents + durations)
    decoder = extractor.extract_model(latents, [model.graph.output[0].name])
    return encoder.SerializeToString(), decoder.SerializeToString()


def save_optimised(model: bytes, target: Path) -> None:
    """Folding the graph takes most of a load. The basic level is the one that suits any processor."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(target)
    onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def download(name: str, hub_cache: Path) -> Path:
    """The voice's model file, with its config beside it."""
    from huggingface_hub import hf_hub_download

    path = f"en/en_US/{name}/medium/en_US-{name}-medium.onnx"
    hf_hub_download(REPOSITORY, f"{path}.json", cache_dir=hub_cache)
    model_file = Path(hf_hub_download(REPOSITORY, path, cache_dir=hub_cache))
    if hashlib.sha256(model_file.read_bytes()).hexdigest() != CHECKSUMS[name]:
        raise ValueError(f"{REPOSITORY}/{path} does not have the pinned checksum")
    return model_file


def prepare(folder: Path, hub_cache: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name in CHECKSUMS:
        model_file = download(name, hub_cache)
        for half, model in zip(("encoder", "decoder"), cut(model_file), strict=True):
            save_optimised(model, folder / f"{name}.onnx.{half}")
        shutil.copyfile(f"{model_file}.json", folder / f"{name}.onnx.json")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: prepare.py FOLDER")
    with tempfile.TemporaryDirectory() as scratch:
        prepare(Path(sys.argv[1]), Path(scratch))
