# The CPU engine with faults, for tests and the demo. BASE is the cpu image.
ARG BASE=tts-operator/cpu:0.1.0

FROM ${BASE}
COPY e2e/__init__.py e2e/damage.py /opt/engine/e2e/
COPY e2e/faulty/*.py /opt/engine/e2e/faulty/
COPY e2e/faulty/vllm /usr/local/bin/vllm
