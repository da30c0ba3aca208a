# The real vLLM-Omni, on a CPU, in an environment of its own.
UPSTREAM := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/tts-operator/upstream
UPSTREAM_PINS := images/omni-cpu/constraints.txt
UPSTREAM_LISTS := $(wildcard images/omni-cpu/*.txt) e2e/upstream/requirements.txt
# Named by content, since a fresh checkout has new file times and the same pins.
UPSTREAM_READY := $(UPSTREAM)/.ready-$(firstword $(shell cat $(UPSTREAM_LISTS) | cksum))
UPSTREAM_INSTALL = $(BIN)/uv pip install --quiet --python $(UPSTREAM)/bin/python -c $(UPSTREAM_PINS)
# Mooncake links against these, even over TCP.
UPSTREAM_LIBRARIES := libcurl4 libibverbs1 libnuma1

.PHONY: upstream test-upstream lock-upstream upstream-libraries check-engine generate-engine

upstream: upstream-libraries $(UPSTREAM_READY)

test-upstream: venv upstream ## Rendered configs and requests through vLLM-Omni's own code
	PYTHONPATH=operator:images/omni-cpu:. $(UPSTREAM)/bin/python -m pytest -q e2e/upstream

upstream-libraries:
	@[ "$$(/sbin/ldconfig -p | grep -cE 'lib(curl|ibverbs|numa)\.so\.[0-9] ')" -ge 3 ] \
		|| { apt-get -qq update; apt-get -qq -o DPkg::Lock::Timeout=300 install --yes --no-install-recommends $(UPSTREAM_LIBRARIES); } \
		|| { echo "Install these first: $(UPSTREAM_LIBRARIES)"; exit 1; }

# pip takes torch, so that a CPU build offered through pip's own configuration is found.
$(UPSTREAM_READY): | venv
	@echo "Installing vLLM-Omni into $(UPSTREAM)"
	rm -f $(UPSTREAM)/.ready-*
	$(BIN)/python -m venv $(UPSTREAM)
	$(UPSTREAM)/bin/python -m pip install --quiet --no-compile --disable-pip-version-check -c $(UPSTREAM_PINS) torch==2.13.0
	$(UPSTREAM_INSTALL) -r e2e/upstream/requirements.txt
	$(UPSTREAM_INSTALL) --no-deps -r images/omni-cpu/engine-requirements.txt
	rm -f $(UPSTREAM)/lib/python*/site-packages/torchaudio/lib/*.so
	@touch $@

lock-upstream: venv ## Pin what the omni-cpu image and test-upstream install, keeping the pins that still fit
	$(BIN)/uv pip compile --quiet --python-version 3.11 --no-header --no-annotate \
		-o $(UPSTREAM_PINS) e2e/upstream/requirements.txt

ENGINE_RELEASE = $(BIN)/python -m e2e.engine_release $(if $(VLLM),--vllm $(VLLM))

check-engine: venv ## List what VERSION=0.32.0rc1 of vLLM-Omni changes, and the recipes that each change affects
	@$(ENGINE_RELEASE) $(or $(VERSION),$(error Name the release, as in VERSION=0.32.0rc1))

generate-engine: venv ## Record the facts of the pinned vLLM-Omni, which `ttsctl import` and check-engine read
	$(ENGINE_RELEASE) --write $(shell sed -n 's/^vllm-omni==//p' images/omni-cpu/engine-requirements.txt)
