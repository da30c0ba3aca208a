# vLLM-Omni for NVIDIA's cards, with the packages that some models import and upstream's image lacks.
# They stay out of images/cuda because NeMo holds back OmegaConf and others that every model uses.
ARG BASE=vllm/vllm-omni:v0.30.0
FROM ${BASE}

COPY images/*.py images/absent.txt images/cuda-models/base.txt images/cuda-models/requirements.txt /opt/tts-build/
# Left out: VoxCPM's demo, denoiser and text front end, and NeMo's. The engine imports none of them.
RUN python3 /opt/tts-build/install.py /opt/tts-build \
      funasr gradio modelscope spaces wetext nemo_text_processing pyopenjtalk \
 && python3 /opt/tts-build/mend_models.py \
 && python3 /opt/tts-build/imports.py vllm_omni vllm

# Any UID may run this. It then has no passwd entry, where torch would look for a name and a home.
ENV HOME=/tmp USER=engine
USER 65532:65532
EXPOSE 8000
ENTRYPOINT []
CMD ["vllm", "serve", "--omni", "--help"]
