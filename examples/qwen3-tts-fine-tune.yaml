# A private fine-tune with a cloned voice and an API key. It needs the two Secrets and the ConfigMap that it names.
apiVersion: tts-operator.io/v1alpha1
kind: TTSDeployment
metadata:
  name: house-voice
spec:
  model:
    variant: qwen3-tts-1.7b-base
    source:
      hub:
        repo: acme/house-voice
        tokenSecretRef: {name: hub, key: token}
  hardware: H200
  server:
    modelName: house-voice
    apiKeySecretRef: {name: api, key: key}
  voices:
    - name: ada
      text: What the clip says, word for word.
      audio:
        configMapKeyRef: {name: voices, key: ada.wav}
  stages:
    talker:
      maxNumSeqs: 32
      samplingParams: {temperature: 0.8}
