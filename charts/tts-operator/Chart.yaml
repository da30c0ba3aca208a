apiVersion: v2
name: tts-operator
description: Serves text-to-speech models on vLLM-Omni, and listens to each revision before it lets traffic in.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
keywords: [text-to-speech, vllm, operator]
annotations:
  artifacthub.io/license: Apache-2.0
