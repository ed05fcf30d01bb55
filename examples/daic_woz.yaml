# DAIC-WOZ as downloaded, in a folder `DAIC-WOZ` beside this file, with each participant's archive
# unpacked into it. The clips are the participant's turns, and each participant gets one decision.
corpora:
  daic_woz:
    manifest: 'DAIC-WOZ/**/{Participant_ID}_TRANSCRIPT.csv'
    columns:
      file: '{Participant_ID}_AUDIO.wav'
      role: speaker  # Ellie, the interviewer, or Participant
      speaker: Participant_ID
      depressed: '{PHQ8_Binary|PHQ_Binary}'  # the test table has the second name
    values: {depressed: {0: no, 1: yes}}
    join:
      train: DAIC-WOZ/train_split_Depression_AVEC2017.csv
      devel: DAIC-WOZ/dev_split_Depression_AVEC2017.csv
      test: DAIC-WOZ/full_test_split.csv
    where: {role: Participant}
    tasks:
      depressed: {score_by: speaker, positive: yes}
    on_bad_clip: skip  # such as turns under 0.1 s
results: results/daic_woz
