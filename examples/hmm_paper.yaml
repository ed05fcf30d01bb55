# The HMM paper's experiment on the Alcohol Language Corpus, beside its three baselines.
# The 2011 challenge's tables have no header, and the test labels are not among them, so the
# scores are for devel. Set `audio` to the folder that the tables' paths start from.
corpora:
  alcohol:
    manifest:
      train: ALC/DOC/IS2011CHALLENGE/TRAIN.TBL
      devel: [ALC/DOC/IS2011CHALLENGE/D1.TBL, ALC/DOC/IS2011CHALLENGE/D2.TBL]
    columns: [file, blood_alcohol, intoxication]
    audio: ALC/DATA
    pattern: '{speaker:3}*'  # BLOCK10/SES1006/0061006001_h_00.WAV is speaker 006
    tasks: [intoxication]
  # For the paper's second corpus, the Sleepy Language Corpus, list its clips in a manifest:
  # sleepiness:
  #   manifest: SLC/manifest.csv  # file, speaker, split, kss
  #   tasks:
  #     sleepiness: {column: kss, threshold: 7.5}
systems:
  is09: {type: svm, features: IS09, prepare: none}
  is10: {type: svm, features: IS10, prepare: none}
  is11: {type: svm, features: IS11, prepare: none}
  hmm: {type: hmm, preset: paper, prepare: none}
  # The paper borrowed one corpus's projection for the other. With both corpora:
  # borrowed: {type: hmm, preset: paper, projection_from: alcohol/intoxication}
results: results/hmm_paper
