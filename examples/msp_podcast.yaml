# MSP-Podcast as downloaded, in a folder `MSP-Podcast` beside this file.
corpora:
  msp_podcast:
    manifest: MSP-Podcast/Labels/labels_consensus.csv
    audio: MSP-Podcast/Audios
    where:
      Split_Set: [Train, Development, Test1]
      SpkrID: {not: Unknown}  # such a voice could be in both training and test
    tasks:
      emotion:
        column: EmoClass
        map: {A: anger, C: contempt, D: disgust, F: fear, H: happiness, N: neutral, S: sadness, U: surprise}
        drop: [O, X]  # other, and no agreement
      arousal: {column: EmoAct, kind: regression}  # there are also EmoVal and EmoDom
    on_bad_clip: skip  # the report lists what is left out
results: results/msp_podcast
