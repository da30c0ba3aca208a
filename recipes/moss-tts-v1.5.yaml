kind: Recipe
name: moss-tts-v1.5
extends: moss-tts
description: Clones a voice in 31 languages. 8B; audio comes once the talker has finished.
hubId: OpenMOSS-Team/MOSS-TTS-v1.5
languages: [ar, cs, da, de, el, en, es, fa, fi, fr, he, hi, hu, it, ja, ko, mk, ms, nl, pl, pt, ro, ru, sv, sw, th, tl,
  tr, vi, yue, zh]
speech:
  # Of the MOSS variants, only v1.5 acts on the language tag.
  languageNames: {de: German, en: English, es: Spanish, fr: French, it: Italian, ja: Japanese, ko: Korean,
    pt: Portuguese, ru: Russian, zh: Chinese}
