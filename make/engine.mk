.PHONY: test-speech
test-speech: venv ## Test the CPU engine, the canary and the launcher with real speech on loopback
	$(BIN)/python -m pytest e2e/speech
