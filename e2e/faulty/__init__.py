"""The CPU engine with a fault chosen by `TTS_FAULT`. For tests and the demo only."""
