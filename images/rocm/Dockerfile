# vLLM-Omni for MI300X. Upstream has published no ROCm image of this release, so it goes on vLLM's.
ARG BASE=vllm/vllm-openai-rocm:v0.30.0
FROM ${BASE}

COPY images/install.py images/rocm/base.txt images/rocm/requirements.txt /opt/tts-build/
RUN python3 /opt/tts-build/install.py /opt/tts-build fa3-fwd

# Any UID may run this. It then has no passwd entry, where torch would look for a name and a home.
ENV HOME=/tmp USER=engine
USER 65532:65532
EXPOSE 8000
ENTRYPOINT []
CMD ["vllm", "serve", "--omni", "--help"]
