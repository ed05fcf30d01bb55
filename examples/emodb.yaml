# EmoDB as downloaded. Unpack it into a folder `emodb` beside this file.
corpora:
  emodb:
    folder: emodb
    pattern: '{speaker:2}{text:3}{emotion:1}{version:1}'  # 03a01Fa.wav
    tasks:
      emotion:
        map:  # the initials are German
          W: anger
          L: boredom
          E: disgust
          A: fear
          F: happiness
          N: neutral
          T: sadness
    protocol: loso
results: results/emodb
