"""Speech as frames of codes: what the talker sends, and how the codec plays it. Nothing here knows vLLM."""
