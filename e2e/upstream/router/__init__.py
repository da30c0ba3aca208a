"""vLLM-Omni's real API router, over a stand-in engine that speaks with Piper."""
