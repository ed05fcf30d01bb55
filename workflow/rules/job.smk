# docs/architecture.md lists the forms that the wildcard `job` takes.


rule job:
    """What the rules below share. It makes nothing itself."""
    log:
        "logs/job.log",
    priority: flow.priority
    group:
        flow.group
    conda:
        flow.environment
    threads: flow.threads
    resources:
        **flow.resources,
    run:
        flow.run(log, conda_env)
