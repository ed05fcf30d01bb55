# CREMA-D as downloaded, in a folder `CREMA-D` beside this file. After cloning, run `git lfs pull`.
corpora:
  crema_d:
    folder: CREMA-D/AudioWAV
    pattern: '{speaker}_{sentence}_{acted}_{intensity}'  # 1001_DFA_ANG_XX.wav
    columns: {speaker: ActorID, file: clipName}
    join:
      - CREMA-D/VideoDemographics.csv  # each actor's age and sex
      - CREMA-D/finishedResponses.csv  # a row for each rating
    where: {queryType: 1}  # the ratings of the voice alone
    tasks:
      acted:
        map: {ANG: anger, DIS: disgust, FEA: fear, HAP: happiness, NEU: neutral, SAD: sadness}
      perceived:
        column: respEmo
        map: {A: anger, D: disgust, F: fear, H: happiness, N: neutral, S: sadness}
        raters: vote
    on_bad_clip: skip  # the report lists what is left out
results: results/crema_d
