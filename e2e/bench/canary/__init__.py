"""Measures the canary beside the rule that vLLM-Omni's own tests use."""
