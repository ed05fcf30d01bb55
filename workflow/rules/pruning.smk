# A job is {corpus}/{task}/{phase}/{setting}/{fold}. Cheap rules hold all folds in one job.


rule fit_fisher:
    """Fisher's axes, and every frame's place on them."""
    input:
        flow.of("fit_fisher").inputs,
    output:
        "work/fit_fisher/{job}.state",
    log:
        "logs/fit_fisher/{job}.log",
    group:
        flow.of("fit_fisher").group
    conda:
        flow.environment
    resources:
        **flow.of("fit_fisher").resources,
    params:
        **flow.of("fit_fisher").params,
    run:
        flow.run(params, conda_env)


rule fit_kmeans:
    """Clusters of the training frames, and every frame's nearest."""
    input:
        flow.of("fit_kmeans").inputs,
    output:
        "work/fit_kmeans/{job}.state",
    log:
        "logs/fit_kmeans/{job}.log",
    group:
        flow.of("fit_kmeans").group
    conda:
        flow.environment
    resources:
        **flow.of("fit_kmeans").resources,
    params:
        **flow.of("fit_kmeans").params,
    run:
        flow.run(params, conda_env)


rule make_masks:
    """The homogeneous clusters, and the frames to keep."""
    input:
        flow.of("make_masks").inputs,
    output:
        "work/make_masks/{job}.parquet",
        "work/make_masks/{job}.state",
    log:
        "logs/make_masks/{job}.log",
    group:
        flow.of("make_masks").group
    conda:
        flow.environment
    resources:
        **flow.of("make_masks").resources,
    params:
        **flow.of("make_masks").params,
    run:
        flow.run(params, conda_env)


rule train_svm:
    """An SVM on the training clips, and its scores on devel."""
    input:
        flow.of("train_svm").inputs,
    output:
        "work/train_svm/{job}.parquet",
    log:
        "logs/train_svm/{job}.log",
    group:
        flow.of("train_svm").group
    conda:
        flow.environment
    resources:
        **flow.of("train_svm").resources,
    params:
        **flow.of("train_svm").params,
    run:
        flow.run(params, conda_env)
