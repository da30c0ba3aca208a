# Converts an EasyMagpie checkpoint for easymagpie.yaml. This Job has not been run: it needs a GPU and the weights.
# First put model.nemo, codec.nemo, phonemes.json and voice.wav under source/ on the claim `easymagpie`.
apiVersion: batch/v1
kind: Job
metadata:
  name: easymagpie-convert
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      containers:
        - name: convert
          # Any image that has git and NeMo's speech dependencies, such as NVIDIA's NeMo container.
          image: your-registry/nemo:latest
          workingDir: /scratch
          env:
            # The converter must be of the commit that images/easymagpie/Dockerfile serves.
            - {name: COMMIT, value: e980c696142cee667e5332daab0c19d2cbe07f60}
            - {name: PYTHONPATH, value: "/scratch/speech:/scratch/speech/tools/easymagpie_vllm_omni"}
            - {name: HOME, value: /scratch}
            - {name: USER, value: convert}
          command:
            - sh
            - -ec
            # A request that names no voice, as the canary's do, gets the speaker `eng`.
            - |
              git init --quiet speech
              git -C speech fetch --depth 1 https://github.com/NVIDIA-NeMo/Speech "$COMMIT"
              git -C speech checkout --quiet FETCH_HEAD
              python speech/tools/easymagpie_vllm_omni/scripts/convert_to_vllm.py \
                --nemo_file /data/source/model.nemo \
                --codec_model_path /data/source/codec.nemo \
                --phoneme_tokenizer_path /data/source/phonemes.json \
                --context_audio /data/source/voice.wav --speaker_name eng \
                --outdir /data/converted
          resources:
            requests: {cpu: "2", memory: 16Gi}
            limits: {nvidia.com/gpu: 1}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: scratch, mountPath: /scratch}
      volumes:
        - {name: data, persistentVolumeClaim: {claimName: easymagpie}}
        - {name: scratch, emptyDir: {}}
