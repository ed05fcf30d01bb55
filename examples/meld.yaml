# MELD as downloaded. Unpack MELD.Raw.tar.gz beside this file, and the three archives within it.
# The audio is read from the videos.
corpora:
  meld:
    manifest: 'MELD.Raw/**/{split}_sent_emo.csv'
    columns:
      file: 'dia{Dialogue_ID}_utt{Utterance_ID}.mp4'
      start: none  # the clips come cut, and the times are those of the episode
      end: none
    audio:
      train: MELD.Raw/train_splits
      devel: MELD.Raw/dev_splits_complete
      test: MELD.Raw/output_repeated_splits_test
    tasks: [Emotion, Sentiment]
    allow_speaker_overlap: true  # the same actors speak in every split, so the scores are marked
    on_bad_clip: skip  # some videos are damaged or missing
results: results/meld
