"""Piper behind vLLM-Omni's command line, deploy config and HTTP API.

Piper is GPL, so this package is not part of the tts-operator wheel.
"""

import os

# Before numpy loads: its BLAS would start a spinning thread for each of the node's cores.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
