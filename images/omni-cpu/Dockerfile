# The real vLLM-Omni on a CPU, for x86-64. It speaks with Piper and espeak-ng, which are GPL-3.0.
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS engine
# Mooncake links against these, even over TCP. Debian keeps only its newest versions, so they cannot be pinned.
# hadolint ignore=DL3008
RUN apt-get update \
 && apt-get install --yes --no-install-recommends libcurl4 libibverbs1 libnuma1 \
 && rm -r /var/lib/apt/lists/*
COPY images/omni-cpu/*.txt images/omni-cpu/install.sh /opt/tts-build/
RUN sh /opt/tts-build/install.sh

FROM engine AS models
RUN python3 -m venv /opt/tools \
 && /opt/tools/bin/pip install --no-cache-dir --no-compile -c /opt/tts-build/constraints.txt \
      huggingface-hub onnx onnxruntime
COPY images/cpu/cpu_engine/prepare.py /src/
RUN /opt/tools/bin/python /src/prepare.py /opt/voices

FROM models AS plugin
COPY images/omni-cpu/pyproject.toml /src/
COPY images/omni-cpu/omni_cpu /src/omni_cpu
COPY images/cpu/cpu_engine /plugin/lib/python3.11/site-packages/cpu_engine
RUN /opt/tools/bin/pip install --no-cache-dir --no-compile --prefix /plugin /src \
 && PYTHONPATH=/plugin/lib/python3.11/site-packages /opt/venv/bin/python -B -m omni_cpu.checkpoints /opt/voices /opt/models

FROM engine
COPY --from=models /opt/voices /opt/voices
COPY --from=plugin /opt/models /opt/models
COPY --from=plugin /plugin /opt/venv
# The models are tiny, so more threads would only spin. Any UID may run this, and torch asks for its name and home.
ENV PATH=/opt/venv/bin:$PATH OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 HOME=/tmp USER=engine
USER 65532:65532
EXPOSE 8000
CMD ["vllm", "serve", "--omni", "--help"]
