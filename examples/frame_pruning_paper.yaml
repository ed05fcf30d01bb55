# The frame-pruning paper's experiment: five personality traits, 42 pruning settings.
# `SPC` is the Speaker Personality Corpus, with Audio_clips, Metadata and Personality_Scores.
# It ships with neither the 2012 challenge's labels nor its split, so the labels are made from the
# raters' scores and the folds from the speakers. Scores will differ from the paper's.
corpora:
  personality:
    speaker_personality: SPC
    tasks: [openness, conscientiousness, extraversion, agreeableness, neuroticism]
    protocol: {folds: 5}
systems:  # WEKA's SMO as the paper used it: C = 0.01, and no class weights
  baseline: {type: svm, features: IS12, prepare: none, complexity: 0.01, class_weight: none}
  paper: {type: svm, pruning: paper, prepare: none, complexity: 0.01, class_weight: none}
results: results/frame_pruning_paper
