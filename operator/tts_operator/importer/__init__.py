"""Turns an existing vLLM-Omni deploy config into a TTSDeployment."""
