name: Images

on:
  push:
    tags: ["v*"]

permissions:
  contents: read
  packages: write

jobs:
  push:
    name: ${{ matrix.image }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - {image: operator, platforms: "linux/amd64,linux/arm64"}
          - {image: canary, platforms: "linux/amd64,linux/arm64"}
          - {image: cpu, platforms: "linux/amd64,linux/arm64"}
          - {image: omni-cpu, platforms: linux/amd64}
          - {image: cuda, platforms: "linux/amd64,linux/arm64"}
          - {image: cuda-models, platforms: "linux/amd64,linux/arm64"}
          - {image: rocm, platforms: linux/amd64}
          - {image: ascend-310p, platforms: "linux/amd64,linux/arm64"}
          - {image: ascend-910b, platforms: "linux/amd64,linux/arm64"}
          - {image: easymagpie, platforms: "linux/amd64,linux/arm64"}
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Check that the tag is the package's version
        run: grep --fixed-strings "__version__ = \"${GITHUB_REF_NAME#v}\"" operator/tts_operator/__init__.py
      - name: Make room for the vendors' images
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet /usr/local/.ghcup "$AGENT_TOOLSDIRECTORY"
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-docker-action@v4
        with:
          # Only this image store holds several platforms under one tag.
          daemon-config: '{"features": {"containerd-snapshotter": true}}'
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - name: Build and push
        env:
          IMAGES: ${{ matrix.image }}
          BUILD_FLAGS: --platform=${{ matrix.platforms }}
        run: make images push REGISTRY="ghcr.io/${GITHUB_REPOSITORY,,}"
