.PHONY: test-speech bench-engine bench-startup bench-pod-checks bench-voices
test-speech: venv ## Test the light engine, the canary and the launcher with real speech on loopback
	$(BIN)/python -m pytest e2e/speech

bench-engine: venv ## Measure the light engine beside plain Piper
	$(BIN)/python -m e2e.bench.engine_cost

bench-startup: venv ## Time the real engine's start on the lab, beside a bare `vllm serve --omni`
	$(BIN)/python -m e2e.bench.startup

bench-pod-checks: venv ## Count how often 100 starts of a pod's check keep a healthy engine out; ARGS=--help for more
	$(BIN)/python -m e2e.bench.pod_checks $(ARGS)

bench-voices: venv ## Time the real engine's start with 500 voices, and how soon it follows changes to them
	$(BIN)/python -m e2e.bench.voice_library
