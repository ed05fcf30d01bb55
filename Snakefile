from paraling.flow.binding import Flow

# Reads the config (config.yaml, the demo, if none is given), checks the corpora and plans the jobs.
flow = Flow(workflow, config)

if flow.workdir:

    workdir: flow.workdir


include: "workflow/rules/job.smk"
include: "workflow/rules/features.smk"
include: "workflow/rules/pruning.smk"
include: "workflow/rules/hmm.smk"
include: "workflow/rules/evaluation.smk"


rule all:
    """Evaluate every system, and write the scores and the report."""
    default_target: True
    input:
        flow.files("all"),
    log:
        ".paraling/all.log",
    localrule: True
    run:
        flow.print_ending("all")


rule train:
    """Write a model for every system and task."""
    input:
        flow.files("train"),
    log:
        ".paraling/train.log",
    localrule: True
    run:
        flow.print_ending("train")
