# The CPU engine. It contains Piper and espeak-ng, which are GPL-3.0.
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS packages
COPY constraints.txt images/cpu/requirements.txt /build/
# Piper's Hebrew model, ONNX's test data and the hub's Xet client are a fifth of the size, and are never used.
RUN python3 -m venv /opt/venv \
    && /opt/venv/bin/pip install --no-cache-dir -c /build/constraints.txt -r /build/requirements.txt \
    && /opt/venv/bin/pip uninstall --yes hf-xet pip setuptools \
    && rm -rf /opt/venv/lib/*/site-packages/piper/hebrew /opt/venv/lib/*/site-packages/onnx/backend/test \
        /opt/venv/lib/*/site-packages/onnxruntime/transformers \
        /opt/venv/lib/*/site-packages/onnxruntime/capi/libonnxruntime.so.* \
    && find /opt/venv/lib/*/site-packages/numpy -type d -name tests -prune -exec rm -rf {} +

FROM packages AS voices
COPY images/cpu/cpu_engine/prepare.py /build/
RUN /opt/venv/bin/python /build/prepare.py /opt/voices

FROM ${BASE}
COPY --from=packages /opt/venv /opt/venv
COPY --from=voices /opt/voices /opt/voices
COPY images/cpu/cpu_engine /opt/engine/cpu_engine
COPY images/cpu/vllm /usr/local/bin/vllm
# The root file system is read-only at run time, so the bytecode is made here.
RUN python3 -m compileall -q /opt/engine \
    && /opt/venv/bin/python -c "import site, pathlib; pathlib.Path(site.getsitepackages()[0], 'engine.pth').write_text('/opt/engine')"
ENV PATH=/opt/venv/bin:/usr/local/bin:/usr/bin:/bin
USER 65532:65532
EXPOSE 8000
CMD ["vllm", "serve", "/opt/voices", "--omni"]
