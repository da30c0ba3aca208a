"""The speech routes of vLLM-Omni's API server."""
