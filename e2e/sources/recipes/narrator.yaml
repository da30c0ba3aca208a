kind: Recipe
name: narrator
extends: piper-24k-mono
builtInPath: null
hubId: acme/talker
alignerModel: acme/aligner
downloads: [acme/codec]
---
kind: Recipe
name: narrowed
extends: narrator
hubId: acme/large
files: [config.json, talker/]
writesToModelFolder: true
downloads:
  - {repo: tokens, files: ["vocab.*"]}
  - {repo: acme/speaker, files: [speaker.bin], inModelFolder: true}
