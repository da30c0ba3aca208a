# vLLM-Omni for the Ascend 310P, on vllm-ascend's image with CANN and torch-npu. Arm or x86-64.
ARG BASE=quay.io/ascend/vllm-ascend:v0.30.0rc2-310p
FROM ${BASE}

COPY images/install.py images/ascend-310p/base.txt images/ascend-310p/requirements.txt /opt/tts-build/
# The 310P cannot run Triton, and the base leaves it out; on x86-64 a dependency brings it back.
RUN python3 /opt/tts-build/install.py /opt/tts-build fa3-fwd \
 && python3 -m pip uninstall --yes triton

# The base sets the library path in root's .bashrc, which a pod never reads.
ENV LD_LIBRARY_PATH=/usr/local/Ascend/driver/lib64:/usr/lib64:${LD_LIBRARY_PATH}:/usr/local/lib \
    VLLM_WORKER_MULTIPROC_METHOD=spawn
# Any UID may run this. It then has no passwd entry, where torch would look for a name and a home.
ENV HOME=/tmp USER=engine
USER 65532:65532
EXPOSE 8000
ENTRYPOINT []
CMD ["vllm", "serve", "--omni", "--help"]
