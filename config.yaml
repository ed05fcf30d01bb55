# The demo. It is never merged into another config: copy it, or run `paraling init` on your data.
# docs/config.md lists every key.

corpora:
  demo:
    synthetic: true # for your own clips, give `manifest: PATH`, relative to this file
    tasks: [arousal, quality] # the label columns; a manifest also has `file` and `speaker`
    protocol: {folds: 4} # split | loso | {folds: 5} | {column: NAME}
    groups: [voice] # the report breaks the scores down by these columns

# These four are built in. Without `systems`, they run beside `whisper`, which needs a download.
systems:
  baseline: {type: svm, features: IS12, complexity: 0.01}
  pruned: {type: svm, pruning: auto}
  hmm: {type: hmm}
  fused: fused
