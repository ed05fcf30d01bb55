# Train on EmoDB and test on RAVDESS, on the six emotions that both have.
# Unpack the corpora into folders `emodb` and `ravdess` beside this file.
corpora:
  emodb:
    folder: emodb
    pattern: '{speaker:2}{text:3}{emotion:1}{version:1}'
    tasks:
      emotion:
        map: {W: anger, L: boredom, E: disgust, A: fear, F: happiness, N: neutral, T: sadness}
        drop: [boredom]
    evaluate: false  # it only lends its clips
  ravdess:
    folder: ravdess
    pattern: '03-01-{emotion}-{intensity}-{statement}-{repetition}-{speaker}'
    tasks:
      emotion:
        map:
          01: neutral
          02: calm
          03: happiness
          04: sadness
          05: anger
          06: fear
          07: disgust
          08: surprise
        drop: [calm, surprise]
    protocol: {train_on: [emodb]}
systems:
  baseline: baseline
  fused: fused
  # Corpora differ in level and microphone. This removes that, but reads the test speakers' audio.
  normalised: {type: svm, pooling: [functionals, fisher_vectors], speaker_normalisation: true}
results: results/cross_corpus
