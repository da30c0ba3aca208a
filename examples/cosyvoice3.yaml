# One cloned voice on a small card. This model needs the clip's transcript. First:
#   kubectl create configmap voices --from-file=ada.wav
apiVersion: tts-operator.io/v1alpha1
kind: TTSDeployment
metadata:
  name: support
spec:
  model:
    variant: FunAudioLLM/Fun-CosyVoice3-0.5B-2512
  hardware: L4
  voices:
    - name: ada
      audio:
        configMapKeyRef: {name: voices, key: ada.wav}
      text: Thank you for calling. How can I help you today?
