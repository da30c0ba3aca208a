# The sandbox that holds a pod's namespaces open. Its one layer is the base's, so it costs nothing.
ARG BASE=python:3.11-slim-bookworm
FROM ${BASE}
USER 65535:65535
ENTRYPOINT ["sleep", "infinity"]
