"""What the operator assumes about vLLM-Omni, tested on vLLM-Omni. Each start takes a minute, so tests share pods."""
