# These three are all that the piper variants, and most models on NVIDIA's cards, need. The others take gigabytes:
# omni-cpu, cuda, cuda-models, rocm, ascend-310p, ascend-910b, easymagpie.
# `faulty`, for the demo and the tests, goes after `cpu`.
IMAGES ?= operator canary cpu
BUILDER ?= $(firstword $(shell command -v docker; command -v podman; command -v buildah) docker)
BUILD_FLAGS ?=
PUSH_FLAGS ?=

IMAGE_TAG := $(shell sed -n 's/^__version__ = "\(.*\)"/\1/p' operator/tts_operator/__init__.py)
image = $(or $(REGISTRY:/=),$(error Say where the images go: make images push REGISTRY=registry.example.com/tts))/$(1):$(IMAGE_TAG)

.PHONY: images push test-images FORCE

images: $(IMAGES:%=image-%) ## Build IMAGES for REGISTRY with docker, podman or buildah

push: $(IMAGES:%=push-%) ## Push IMAGES to REGISTRY

test-images: venv upstream ## Build each serving Dockerfile on a stand-in for its vendor's base; ONLY=rocm for one
	$(BIN)/pytest -v --durations=0 --durations-min=10 e2e/images -k '$(ONLY)'

image-%: FORCE
	$(BUILDER) build $(BUILD_FLAGS) --file images/$*/Dockerfile --tag $(call image,$*) .

image-faulty: image-cpu
	$(BUILDER) build $(BUILD_FLAGS) --build-arg BASE=$(call image,cpu) --file e2e/faulty/Dockerfile --tag $(call image,faulty) .

# The prerequisite orders the two under `make -j images push`.
push-%: FORCE $(filter images,$(MAKECMDGOALS))
	$(BUILDER) push $(PUSH_FLAGS) $(call image,$*)
