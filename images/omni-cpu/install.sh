#!/bin/sh
# Installs the engine into /opt/venv, and removes what a CPU never loads. No file is changed.
set -eu
cd "$(dirname "$0")"
python3 -m venv /opt/venv
PATH=/opt/venv/bin:$PATH
add() { pip install --no-cache-dir --no-compile -c constraints.txt "$@"; }

add -r requirements.txt
add --no-deps -r engine-requirements.txt
# The usual build of torch brings gigabytes of CUDA. pip may be set up to find the other; uv knows where it is.
torch=torch==2.13.0+cpu
add --no-deps $torch || { add uv && uv pip install --no-cache --no-deps --torch-backend=cpu --python /opt/venv $torch; }
pip uninstall --yes hf-xet pip uv

cd /opt/venv/lib/python*/site-packages
# CUDA kernels, and the libraries that do not load beside a CPU build of torch.
find vllm torchaudio torchvision -name '*.so' -delete
rm -r nixl_ep* torchvision.libs vllm/third_party/deep_gemm vllm/third_party/fmha_sm100
# Programs, headers, tests and data of features that are not used.
rm -r vllm/vllm-rs torch/include torch/test mistral_common/data/*.json piper/hebrew piper/tashkeel/*.onnx \
    pycountry/locales mooncake/mooncake_client mooncake/transfer_engine_bench \
    onnxruntime/transformers onnxruntime/capi/libonnxruntime.so.*
find torch/bin -type f ! -name torch_shm_manager -delete
find numpy scipy sympy networkx -type d -name tests -prune -exec rm -r {} +
