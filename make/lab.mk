.PHONY: lab lab-down

lab: venv ## Start a local cluster with the chart installed, or load what changed into it (root)
	$(BIN)/python -m e2e.lab up

lab-down: venv ## Remove the local cluster; downloads and builds stay cached
	$(BIN)/python -m e2e.lab down
