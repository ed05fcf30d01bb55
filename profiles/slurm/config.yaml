# Submits the jobs to SLURM. docs/cluster.md shows how to add an account and a partition.
__use_yte__: true
__definitions__:
  - from subprocess import getstatusoutput

executor: slurm
jobs: 50 # submissions in the queue at once
cores: 4 # for each submission of grouped jobs
retries: 2 # each with twice the memory and time
latency-wait: 60 # a node's files can be slow to appear on a shared disk
slurm-init-seconds-before-status-checks: 10 # every level of the DAG waits for a check
# sacct is installed even where no accounts are kept, and then never sees a job end.
slurm-status-command: '?"squeue" if getstatusoutput("sacct --jobs 1")[0] else "sacct"'

# As in profiles/default, which `snakemake --workflow-profile slurm` replaces with this one.
scheduler: greedy
force-use-threads: true
nolock: true
rerun-incomplete: true
max-checksum-file-size: 0
rerun-triggers: [mtime, software-env]
