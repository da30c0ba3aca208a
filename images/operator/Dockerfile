# The operator and the gateway. Build from the repository's root: docker build -f images/operator/Dockerfile .
ARG BASE=python:3.11-slim-bookworm

# pip and the build backend stay in this stage, out of the image.
FROM ${BASE} AS tools
WORKDIR /src
COPY constraints.txt pyproject.toml ./
RUN python3 -m venv /opt/tools \
 && python3 -m venv --without-pip /opt/venv \
 && python3 -c 'import tomllib; p = tomllib.load(open("pyproject.toml", "rb")); \
print(*p["build-system"]["requires"], sep="\n", file=open("build.txt", "w")); p = p["project"]; extra = p["optional-dependencies"]; \
print(*p["dependencies"], *extra["operator"], *extra["gateway"], sep="\n", file=open("run.txt", "w"))' \
 && /opt/tools/bin/pip install --no-cache-dir --no-compile -c constraints.txt -r build.txt \
 && /opt/tools/bin/pip --python /opt/venv/bin/python install --no-cache-dir --no-compile \
      -c constraints.txt -r run.txt \
 # The root is read-only, so bytecode is made now; but not for the typed API classes, which go unused.
 && python3 -m compileall -q -x '/kubernetes/.*(api|models)/' /opt/venv/lib

FROM tools AS project
COPY LICENSE README.md ./
COPY recipes recipes
COPY operator/tts_operator operator/tts_operator
RUN /opt/tools/bin/pip install --no-cache-dir --no-deps --no-build-isolation --prefix /project . \
 && sed -i '1c#!/opt/venv/bin/python' /project/bin/*

FROM ${BASE}
COPY --from=tools /opt/venv /opt/venv
ENV PATH=/opt/venv/bin:$PATH PYTHONUNBUFFERED=1
USER 65532:65532
ENTRYPOINT ["ttsctl", "operator"]
COPY --from=project /project /opt/venv
