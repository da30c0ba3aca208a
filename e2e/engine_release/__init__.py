"""Reads the facts of a vLLM-Omni release from its source, and compares two releases."""
