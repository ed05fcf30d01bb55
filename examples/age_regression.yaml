# Age in years, from a manifest with the columns file, speaker, split and age.
corpora:
  accents:
    manifest: accents/manifest.csv
    tasks:
      age: {kind: regression}
    protocol: split
systems: [baseline, pruned, fused]
results: results/age_regression
