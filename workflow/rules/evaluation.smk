# From scores on devel to a choice, the tables, the report and the saved models.


use rule job as train_classifier with:
    """A scikit-learn or an installed classifier, and its scores on devel."""
    input:
        frames=flow.reads("frames"),
        masks=flow.reads("masks"),
        vectors=flow.reads("vectors"),
    output:
        "work/train_classifier/{job}.parquet",
    log:
        "logs/train_classifier/{job}.log",


use rule job as choose with:
    """Each fold's best setting on devel, with its calibration or fusion weights."""
    input:
        scores=flow.reads("scores"),
        frames=flow.reads("frames"),
        masks=flow.reads("masks"),
        choices=flow.reads("choices"),
    output:
        "work/choose/{job}.state",
    log:
        "logs/choose/{job}.log",


use rule job as refit with:
    """The chosen setting, fitted on train and devel, and its scores on test."""
    input:
        choices=flow.reads("choices"),
        frames=flow.reads("frames"),
        masks=flow.reads("masks"),
        vectors=flow.reads("vectors"),
        models=flow.reads("models"),
        scores=flow.reads("scores"),
    output:
        "work/refit/{job}.parquet",
        "work/refit/{job}.state",
    log:
        "logs/refit/{job}.log",


use rule job as evaluate with:
    """The tables of scores."""
    input:
        choices=flow.reads("choices", "evaluate"),
        scores=flow.reads("scores", "evaluate"),
        vectors=flow.reads("vectors", "evaluate"),
    output:
        report("scores.csv", category="Scores"),
        report("fold_scores.csv", category="Scores"),
        report("comparisons.csv", category="Scores"),
        report("sweep.csv", category="Scores"),
        "predictions.csv",
        "summary.txt",
    log:
        "logs/evaluate/evaluate.log",


use rule job as write_report with:
    """The page, and the exports for a paper."""
    input:
        tables=flow.reads("tables"),
        choices=flow.reads("choices"),
        scores=flow.reads("scores"),
        vectors=flow.reads("vectors"),
    output:
        report("report.html", category="Report"),
    log:
        "logs/write_report/write_report.log",


use rule job as train_model with:
    """A system's best setting, fitted on all labelled clips."""
    input:
        choices=flow.reads("choices"),
        scores=flow.reads("scores"),
        frames=flow.reads("frames"),
        masks=flow.reads("masks"),
        vectors=flow.reads("vectors"),
        models=flow.reads("models"),
    output:
        "models/{model}.model",
    log:
        "logs/train_model/{model}.log",
