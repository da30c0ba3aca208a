.PHONY: test-speech bench-engine
test-speech: venv ## Test the CPU engine, the canary and the launcher with real speech on loopback
	$(BIN)/python -m pytest e2e/speech

bench-engine: venv ## Measure the CPU engine beside plain Piper
	$(BIN)/python -m e2e.bench.engine_cost

# Mooncake links against this even over TCP. Where it cannot be installed, its tests are skipped and say why.
.PHONY: libibverbs
test-upstream: libibverbs
libibverbs:
	@[ "$$(id -u)" != 0 ] || ! command -v apt-get >/dev/null || ldconfig -p | grep -q libibverbs.so.1 \
		|| { apt-get -qq update; apt-get -qq install --yes --no-install-recommends libibverbs1; }
