.PHONY: bench-gateway
bench-gateway: venv ## Run the gateway beside random choice and HAProxy, on simulated engines; ARGS=--help for more
	$(BIN)/python -m e2e.bench.gateway $(ARGS)
