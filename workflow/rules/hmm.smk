# A job is {corpus}/{task}/{phase}/{setting}/{fold}.


rule fit_codebook:
    """A grown codebook: the first, or the second with every frame's codewords."""
    input:
        flow.of("fit_codebook").inputs,
    output:
        "work/fit_codebook/{job}.state",
    log:
        "logs/fit_codebook/{job}.log",
    group:
        flow.of("fit_codebook").group
    conda:
        flow.environment
    resources:
        **flow.of("fit_codebook").resources,
    params:
        **flow.of("fit_codebook").params,
    run:
        flow.run(params, conda_env)


rule fit_projection:
    """The LDA of stacked frames."""
    input:
        flow.of("fit_projection").inputs,
    output:
        "work/fit_projection/{job}.state",
    log:
        "logs/fit_projection/{job}.log",
    group:
        flow.of("fit_projection").group
    conda:
        flow.environment
    resources:
        **flow.of("fit_projection").resources,
    params:
        **flow.of("fit_projection").params,
    run:
        flow.run(params, conda_env)


rule train_ubm:
    """The universal background model."""
    input:
        flow.of("train_ubm").inputs,
    output:
        "work/train_ubm/{job}.state",
    log:
        "logs/train_ubm/{job}.log",
    group:
        flow.of("train_ubm").group
    conda:
        flow.environment
    resources:
        **flow.of("train_ubm").resources,
    params:
        **flow.of("train_ubm").params,
    run:
        flow.run(params, conda_env)


rule train_hmm:
    """The class models, and their scores and frame ratios on devel."""
    input:
        flow.of("train_hmm").inputs,
    output:
        "work/train_hmm/{job}.parquet",
    log:
        "logs/train_hmm/{job}.log",
    group:
        flow.of("train_hmm").group
    conda:
        flow.environment
    resources:
        **flow.of("train_hmm").resources,
    params:
        **flow.of("train_hmm").params,
    run:
        flow.run(params, conda_env)


rule fit_frame_ratios:
    """Frame ratios from HMMs that have not seen the speaker."""
    input:
        flow.of("fit_frame_ratios").inputs,
    output:
        "work/fit_frame_ratios/{job}.state",
    log:
        "logs/fit_frame_ratios/{job}.log",
    group:
        flow.of("fit_frame_ratios").group
    conda:
        flow.environment
    resources:
        **flow.of("fit_frame_ratios").resources,
    params:
        **flow.of("fit_frame_ratios").params,
    run:
        flow.run(params, conda_env)
