"""The platform, workers and attention that vLLM-Omni needs on a CPU."""
