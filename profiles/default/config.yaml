cores: all
scheduler: greedy # the default solver costs more than most jobs
force-use-threads: true # jobs go to warm workers, and need no Snakemake of their own
nolock: true # paraling's own lock ends with its process, and so never needs unlocking
rerun-incomplete: true
max-checksum-file-size: 0 # paraling's stamps say what is stale
rerun-triggers: [mtime, software-env]
