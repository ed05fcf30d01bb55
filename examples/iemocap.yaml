# IEMOCAP as downloaded, unpacked beside this file: the usual four classes, one session left out.
corpora:
  iemocap:
    manifest: 'IEMOCAP_full_release/Session*/dialog/EmoEvaluation/*.txt'
    audio: IEMOCAP_full_release  # each turn's file is found below, in sentences/wav
    where: {emotion: [ang, hap, exc, neu, sad]}
    tasks:
      emotion: {map: {ang: anger, hap: happiness, exc: happiness, neu: neutral, sad: sadness}}
      valence: {kind: regression}  # there are also `activation` and `dominance`
    protocol: {column: session}
results: results/iemocap
