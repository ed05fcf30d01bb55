# A job is {corpus}/{task}/{system}, and for a refit also /{fold}.


rule choose:
    """Each fold's best setting on devel, with its calibration or fusion weights."""
    input:
        flow.of("choose").inputs,
    output:
        "work/choose/{job}.state",
    log:
        "logs/choose/{job}.log",
    group:
        flow.of("choose").group
    conda:
        flow.environment
    resources:
        **flow.of("choose").resources,
    params:
        **flow.of("choose").params,
    run:
        flow.run(params, conda_env)


rule refit:
    """The chosen setting, fitted on train and devel, and its scores on test."""
    input:
        flow.of("refit").inputs,
    output:
        "work/refit/{job}.parquet",
        "work/refit/{job}.state",
    log:
        "logs/refit/{job}.log",
    group:
        flow.of("refit").group
    conda:
        flow.environment
    resources:
        **flow.of("refit").resources,
    params:
        **flow.of("refit").params,
    run:
        flow.run(params, conda_env)


rule evaluate:
    """The tables of scores."""
    input:
        flow.of("evaluate").inputs,
    output:
        report("scores.csv", category="Scores"),
        report("fold_scores.csv", category="Scores"),
        report("comparisons.csv", category="Scores"),
        report("sweep.csv", category="Scores"),
        "predictions.csv",
        "summary.txt",
    log:
        "logs/evaluate/evaluate.log",
    conda:
        flow.environment
    resources:
        **flow.of("evaluate").resources,
    params:
        **flow.of("evaluate").params,
    run:
        flow.run(params, conda_env)


rule write_report:
    """The page, and the exports for a paper."""
    input:
        flow.of("write_report").inputs,
    output:
        report("report.html", category="Report"),
    log:
        "logs/write_report/write_report.log",
    conda:
        flow.environment
    resources:
        **flow.of("write_report").resources,
    params:
        **flow.of("write_report").params,
    run:
        flow.run(params, conda_env)


rule train_model:
    """A system's best setting, fitted on all labelled clips."""
    input:
        flow.of("train_model").inputs,
    output:
        "models/{job}.model",
    log:
        "logs/train_model/{job}.log",
    group:
        flow.of("train_model").group
    conda:
        flow.environment
    resources:
        **flow.of("train_model").resources,
    params:
        **flow.of("train_model").params,
    run:
        flow.run(params, conda_env)
