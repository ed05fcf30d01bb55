# RAVDESS as downloaded. Unpack Audio_Speech_Actors_01-24.zip, once, into a folder `ravdess`
# beside this file. Two of actor 07's files hold the same audio. That gives a note and no fault,
# since one speaker's clips are always in the same fold.
corpora:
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
    protocol: {folds: 6}
results: results/ravdess
